import pandas as pd

from explainee.jobs.job import Job
from explainee.responses.fidelity import Observations
from explainee.statistics.results import write_results
from explainee.statistics.summary import summarise


def main(job: Job) -> None:
    fits = {path.stem: pd.read_parquet(path) for path in job.inputs["fits"]}
    main_arm, all_arms = (
        Observations(*(pd.read_parquet(job.input[prefix + name]) for name in Observations._fields))
        for prefix in ("", "all_")
    )
    results = summarise(
        main_arm.trials,
        fits,
        main_arm.individual_responses,
        pd.read_parquet(job.input["drawers"]),
        job.settings["resamples"],
        job.settings["seed"],
        all_arms=all_arms,
    )
    write_results(results, job.output)
