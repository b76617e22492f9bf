import pandas as pd

from explainee.jobs.job import Job
from explainee.responses.fidelity import Observations
from explainee.statistics.mixed_model import fit_mixed_model


def main(job: Job) -> None:
    observations = Observations(
        *(pd.read_parquet(job.input[name]) for name in Observations._fields)
    )
    table = fit_mixed_model(observations.trials, observations.individual_responses)
    table.to_parquet(job.output["table"])
