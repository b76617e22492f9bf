import pandas as pd

from explainee.config.sources import Exclude, ResponseExport
from explainee.jobs.job import Job
from explainee.jobs.study_job import classes_of
from explainee.responses.preparing import read_responses


def main(job: Job) -> None:
    responses = read_responses(
        job.setting("exports", list[ResponseExport]),
        pd.read_parquet(job.input["trials"]),
        classes_of(job),
        job.setting("exclude", Exclude),
        job.settings["shown"],
    )
    responses.analysed.to_parquet(job.output["responses"])
    responses.everyone.to_parquet(job.output["everyone"])
    responses.notes.write(job.output["notes"])
