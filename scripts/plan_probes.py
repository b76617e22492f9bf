import json

import pandas as pd

from explainee.jobs.job import Job
from explainee.seeds import hash_rank


def main(job: Job) -> None:
    """A shard has texts of about one length, since they are padded to the longest."""
    texts = pd.read_parquet(job.input["texts"]).query("split == 'test'")
    ranks = [hash_rank("probed", job.settings["about"]["seed"], *one) for one in texts["tokens"]]
    texts = texts.assign(rank=ranks, length=texts["tokens"].str.len()).sort_values(["rank", "row"])
    rows = texts[: job.settings["texts"]].sort_values(["length", "rank"])["row"].tolist()
    most = job.settings["shard_size"]
    shards = {f"shard-{n // most}": rows[n : n + most] for n in range(0, len(rows), most)}
    job.output["plan"].write_text(json.dumps(shards))
