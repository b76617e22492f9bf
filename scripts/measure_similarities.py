import pandas as pd

from explainee.files.arrays import Shards
from explainee.jobs.job import Job
from explainee.regions.measuring import measure_presentations


def main(job: Job) -> None:
    trials, drawers = measure_presentations(
        pd.read_parquet(job.input["trials"]),
        {directory.name: Shards(directory) for directory in job.inputs["maps"]},
        Shards(job.input["human_maps"]),
        pd.read_parquet(job.input["drawings"], columns=["trial", "side", "drawer", "excluded"]),
        job.settings["seed"],
    )
    trials.to_parquet(job.output["trials"])
    drawers.to_parquet(job.output["drawers"])
