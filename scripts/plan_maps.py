from pathlib import Path

import pandas as pd

from explainee.explainers.kinds import Control
from explainee.explainers.methods import Imported, method_of
from explainee.files.text import read_json
from explainee.jobs.job import Job
from explainee.jobs.planning import (
    network_identity,
    plan_computed_maps,
    plan_control_maps,
    plan_imported_maps,
    plan_stored_maps,
)
from explainee.jobs.shards import Family, write_plan
from explainee.jobs.study_job import card_of, frame_of
from explainee.notes import Notes


def main(job: Job) -> None:
    card = card_of(job)
    frame = frame_of(job)
    method = method_of(job.settings["method"])
    family, most = job.setting("family", Family), job.settings["shard_size"]
    trials, notes = pd.read_parquet(job.input["trials"]), Notes()
    if job.settings["stored"]:
        stored, digest = job.setting("stored", Path), job.settings["stored_digest"]
        shards = list(plan_stored_maps(family, trials, most, stored, digest))
    elif isinstance(method, Imported):
        shards, digests = plan_imported_maps(
            family, trials, most, frame, method, family.manifests.name
        )
        notes.inputs = {str(path): digest for path, digest in digests.items()}
    elif isinstance(method, Control):
        frames = read_json(job.input["frames"])
        shards = list(plan_control_maps(family, trials, most, method, frames))
    else:
        assert card, "the configuration demands a model for this method"
        shards = plan_computed_maps(
            family,
            trials,
            most,
            network_identity(card.architecture, frame),
            card.classes(job.settings["classes"]),
            method,
            read_json(job.input["frames"]),
            weights=job.input["weights"],
        )
    notes.write(job.output["notes"])
    write_plan(shards, job.output["plan"])
