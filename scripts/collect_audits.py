import pandas as pd

from explainee.jobs.job import Job
from explainee.notes import distinct


def main(job: Job) -> None:
    shards = [pd.read_parquet(path) for path in job.inputs["shards"]]
    table = pd.concat(shards).groupby(["explainer", "trial"], as_index=False).first()
    table.attrs["runs"] = distinct(shard.attrs["about"] for shard in shards if shard.attrs)
    table.to_parquet(job.output["table"])
