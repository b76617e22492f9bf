import pandas as pd

from explainee.files.arrays import Shards
from explainee.files.text import read_json
from explainee.jobs.job import Job
from explainee.report.archive import write_archive


def main(job: Job) -> None:
    names = "design", "everyone", "drawings"
    trials, everyone, drawings = (pd.read_parquet(job.input[name]) for name in names)
    write_archive(
        job.output["archive"],
        read_json(job.input["provenance"]),
        trials,
        everyone,
        drawings,
        {folder.name: Shards(folder) for folder in job.inputs["maps"]},
    )
