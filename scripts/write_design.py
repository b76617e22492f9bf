import pandas as pd

from explainee.files.tables import write_csv
from explainee.jobs.job import Job
from explainee.stimuli.task import INTERNAL_COLUMNS, drop_unshown_foil


def main(job: Job) -> None:
    trials = pd.read_parquet(job.input["trials"])
    write_csv(drop_unshown_foil(trials).drop(columns=INTERNAL_COLUMNS), job.output["design"])
