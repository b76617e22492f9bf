import logging
import shutil
from pathlib import Path

import pandas as pd

from explainee.collect.building import build_site
from explainee.collect.kit_updates import check_update
from explainee.collect.stimuli import StimuliDescription, write_stimuli
from explainee.collect.text import DEFAULT_TEXT
from explainee.config.study import Study
from explainee.files.arrays import Shards
from explainee.jobs.job import Job
from explainee.notes import Notes
from explainee.stimuli.frame import Frame


def main(job: Job) -> None:
    study = job.setting("study", Study)
    directories = {directory.name: directory for directory in job.inputs["maps"]}
    notes = Notes.merged(job.inputs["notes"])
    key = build_site(
        study,
        pd.read_parquet(job.input["trials"]),
        Shards(job.input["frames"]),
        {name: Shards(directory) for name, directory in directories.items()},
        job.input["jspsych"],
        job.output["site"],
        {task: job.output[task] for task in ("guessing", "drawing")},
        Frame(**notes.facts["frame"]),
    )
    if job.settings["data_directory"]:
        check_update(job.setting("data_directory", Path), key)
    if job.settings["stored"]:
        shutil.copytree(job.settings["stored"], job.output["stimuli"])
    else:
        description = StimuliDescription(
            digest=key.stimuli,
            frame=key.frame,
            explainers={
                name: study.explainers[name].model_dump(mode="json") for name in directories
            },
            sources=job.settings["sources"],
        )
        write_stimuli(
            job.output["stimuli"],
            description,
            job.input["trials"],
            notes,
            job.input["frames"],
            directories,
        )
    job.output["key"].write_text(key.model_dump_json(), encoding="utf-8")
    shutil.copyfile(DEFAULT_TEXT, job.output["text"])
    for warning in key.warnings:
        logging.getLogger("explainee").warning(warning)
