"""How much data the analysis beside the paper's needs."""

import pandas as pd

from explainee.statistics.covariates import select_trials_with_content
from explainee.theory.clusters import get_cluster_indices

MIN_IMAGES = 15
MIN_CLUSTERS = 5
MIN_PARTICIPANTS = 5  # in each condition
MIN_CLUSTERS_PER_STRATUM = 5
MIN_RESIDUAL_VARIANCE = 1e-10  # of the similarity difference, given the covariates
MAX_STANDARDISED_SLOPE = 10  # in log-odds for one SD, which only separation exceeds
NEEDS_VARIATION = "needs more trials that differ in similarity and in responses"
NEEDS_CONTROL = "needs a control condition"


def find_missing_data(trials: pd.DataFrame, responses: pd.DataFrame | None) -> str:
    """Return what the study lacks, as the predicate of a sentence, or an empty string."""
    trials = select_trials_with_content(trials)
    image_count = trials["image"].nunique()
    if image_count < MIN_IMAGES:
        return f"needs {MIN_IMAGES} images whose map has content, and has {image_count}"
    cluster_count = get_cluster_indices(trials).max() + 1
    if cluster_count < MIN_CLUSTERS:
        return f"needs {MIN_CLUSTERS} clusters, and has {cluster_count}"
    if responses is not None:
        participant_count = responses.groupby("condition")["participant"].nunique().min()
        if participant_count < MIN_PARTICIPANTS:
            return (
                f"needs {MIN_PARTICIPANTS} participants a condition, and one has "
                f"{participant_count}"
            )
    return ""
