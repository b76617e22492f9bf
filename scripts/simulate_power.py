import pandas as pd

from explainee.collect.options import Assumptions, Sample
from explainee.collect.power import simulate_outcomes
from explainee.files.arrays import Shards
from explainee.jobs.job import Job


def main(job: Job) -> None:
    simulate_outcomes(
        pd.read_parquet(job.input["trials"]),
        Shards(job.input["maps"]),
        job.setting("sample", Sample),
        job.setting("assumed", Assumptions),
        job.settings["seed"],
        slice(int(job.wildcards["part"]), None, job.settings["parts"]),
    ).to_parquet(job.output["outcomes"])
