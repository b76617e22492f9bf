import pandas as pd

from explainee.jobs.job import Job
from explainee.theory.fitting import fit


def main(job: Job) -> None:
    trials = pd.read_parquet(job.input["trials"])
    fit(trials, job.wildcards["variant"]).table(trials["trial"]).to_parquet(job.output["fit"])
