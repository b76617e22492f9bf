import pandas as pd

from explainee.errors import InputError
from explainee.jobs.job import Job
from explainee.responses.fidelity import join_responses
from explainee.theory.clusters import get_cluster_indices


def main(job: Job) -> None:
    tables = (
        pd.read_parquet(job.input[name]) for name in ("trials", "responses", "planned_trials")
    )
    main_arm, all_arms = join_responses(*tables)
    if (image_count := main_arm.trials["image"].nunique()) < 2:
        raise InputError(
            "Cross-validation needs trials on two images, with each condition's responses and "
            f"each class's drawings. This study has {image_count}. Add the missing data."
        )
    if get_cluster_indices(main_arm.trials).max() == 0:
        raise InputError(
            f"{main_arm.trials['location'].iloc[0]}: all trials are in this trial's cluster, or "
            "share an image with it, so none can be held out. Correct or remove the column cluster."
        )
    for prefix, observations in (("", main_arm), ("all_", all_arms)):
        observations.trials.to_parquet(job.output[f"{prefix}trials"])
        observations.responses.to_parquet(job.output[f"{prefix}responses"])
