import pandas as pd

from explainee.attention.summary import summarise_attention
from explainee.jobs.job import Job
from explainee.notes import Exclusion, Notes, distinct


def main(job: Job) -> None:
    probed, predictions = (
        [pd.read_parquet(path) for path in job.inputs[name]] for name in ("probed", "predictions")
    )
    reason = "too long or short for the transformer"
    Notes(
        facts={"runs": distinct(shard.attrs["about"] for shard in probed)},
        exclusions=[
            Exclusion(unit="text", item="test", reason=reason, row=row)
            for shard in probed
            for row in shard.attrs["unfit"]
        ],
    ).write(job.output["notes"])
    found = summarise_attention(pd.concat(probed), pd.concat(predictions), job.settings["seed"])
    for name, table in found._asdict().items():
        table.to_parquet(job.output[name])
