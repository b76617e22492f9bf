import json

import pandas as pd

from explainee.collect.plan_page import preregistration_draft
from explainee.collect.power import power_table
from explainee.collect.preregistration import frozen_plan, stimulus_digests
from explainee.config.study import Study
from explainee.files.arrays import Shards
from explainee.jobs.job import Job


def main(job: Job) -> None:
    study, trials = job.setting("study", Study), pd.read_parquet(job.input["trials"])
    maps = {folder.name: Shards(folder) for folder in job.inputs["maps"]}
    plan = frozen_plan(
        study,
        trials,
        stimulus_digests(trials, Shards(job.input["frames"]), maps),
        job.settings["had_data"],
    )
    power = power_table([pd.read_parquet(path) for path in job.inputs["outcomes"]])
    job.output["plan"].write_text(json.dumps(plan, indent=2), encoding="utf-8")
    draft = preregistration_draft(study, trials, power, plan)
    job.output["draft"].write_text(draft, encoding="utf-8")
