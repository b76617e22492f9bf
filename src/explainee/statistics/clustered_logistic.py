"""The slope of the similarity difference in a logistic regression, with a cluster-robust error."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from explainee.statistics.covariates import build_covariates, compute_difference
from explainee.statistics.requirements import (
    MAX_STANDARDISED_SLOPE,
    MIN_CLUSTERS,
    MIN_PARTICIPANTS,
    MIN_RESIDUAL_VARIANCE,
    NEEDS_VARIATION,
)
from explainee.statistics.resampling import ASSUMED_RESPONSES
from explainee.theory.clusters import get_cluster_indices
from explainee.theory.logistic import Array, Indices, fit_logistic, regress_last_column

MIN_STANDARD_ERROR = 1e-8


class SlopeEstimate(NamedTuple):
    slope: float = np.nan
    standard_error: float = np.nan
    df: float = np.nan
    fidelity_per_slope: float = np.nan  # for one SD of the similarity difference
    note: str = ""  # why there is no estimate


def fit_clustered_slope(
    trials: pd.DataFrame,
    responses: pd.DataFrame | None,
    extra_covariates: Array | None = None,
    stimulus: Indices | None = None,
) -> SlopeEstimate:
    """Regress the responses with a map on the similarity difference and the covariates.

    Each `stimulus` gets an intercept toward the truth. The variance is the largest of those
    clustered by image or cluster (a one-step jackknife; Bell and McCaffrey 2002), by participant,
    and by both (Cameron, Gelbach and Miller 2011). Without `responses` it is the first.
    """
    cluster = get_cluster_indices(trials)
    df = int(cluster.max())
    if df + 1 < MIN_CLUSTERS:
        return SlopeEstimate(note=f"needs {MIN_CLUSTERS} clusters, and has {df + 1}")
    if responses is not None:
        is_used = (responses["condition"] == "explanation") & responses["trial"].isin(
            trials["trial"]
        )
        responses = responses[is_used]
        participant_count = responses["participant"].nunique()
        if participant_count < MIN_PARTICIPANTS:
            note = f"needs {MIN_PARTICIPANTS} participants, and has {participant_count}"
            return SlopeEstimate(note=note)
        df = min(df, participant_count - 1)

    # In log-odds of the truth, because the AI can be right with one of an image's maps and wrong
    # with another.
    sign = np.where(trials["ai_correct"], 1.0, -1.0)
    columns = [build_covariates(trials), compute_difference(trials, "flat")]
    columns += [] if extra_covariates is None else [extra_covariates]
    design = sign[:, None] * np.column_stack([*columns, compute_difference(trials, "similarity")])
    chose_truth = 0.5 + sign * (trials["observed"].to_numpy(float) - 0.5)
    count = np.broadcast_to(trials.get("explanation_n", ASSUMED_RESPONSES), len(sign)).astype(float)
    fit = fit_logistic(chose_truth, count, design, stimulus)

    slope = float(fit.coefficients[-1])
    adjusted = regress_last_column(fit.design, fit.weights)[1]
    information = np.bincount(cluster, fit.weights * adjusted**2)
    informative_count = (information > MIN_RESIDUAL_VARIANCE * count.sum()).sum()
    deviation = fit.design[:, -1].std() if stimulus is not None else (sign * design[:, -1]).std()
    if informative_count < MIN_CLUSTERS or abs(slope) * deviation > MAX_STANDARDISED_SLOPE:
        return SlopeEstimate(note=NEEDS_VARIATION)

    residuals = count * (chose_truth - fit.probability)
    variance = _compute_jackknife_variance(fit.design, fit.weights, residuals, cluster)
    if responses is not None:
        row = pd.Index(trials["trial"]).get_indexer(responses["trial"])
        participant = pd.factorize(responses["participant"])[0]
        answers = responses["chose_ai"].to_numpy(bool) == (sign[row] > 0)
        influence = (answers - fit.probability[row]) * adjusted[row] / information.sum()
        by_participant = _compute_sandwich_variance(influence, participant)
        pair = pd.factorize(participant * (cluster.max() + 1) + cluster[row])[0]
        by_both = variance + by_participant - _compute_sandwich_variance(influence, pair)
        variance = max(variance, by_participant, by_both)
    if variance < MIN_STANDARD_ERROR**2:
        return SlopeEstimate(note=NEEDS_VARIATION)
    mean_variance = np.mean(fit.probability * (1 - fit.probability))
    return SlopeEstimate(slope, np.sqrt(variance), df, float(deviation * mean_variance))


def _compute_jackknife_variance(
    design: Array, weights: Array, residuals: Array, cluster: Indices
) -> float:
    """Of the last coefficient, from one Newton step without each cluster."""
    cluster_count, term_count = cluster.max() + 1, design.shape[1]
    scores = np.zeros((cluster_count, term_count))
    information = np.zeros((cluster_count, term_count, term_count))
    np.add.at(scores, cluster, design * residuals[:, None])
    np.add.at(information, cluster, (design * weights[:, None])[:, :, None] * design[:, None])
    inverse = np.linalg.pinv(information.sum(axis=0) - information, rtol=1e-10, hermitian=True)
    steps = np.vecdot(inverse[:, -1], scores)
    return float(steps @ steps * (cluster_count - 1) / cluster_count)


def _compute_sandwich_variance(influence: Array, group: Indices) -> float:
    sums = np.bincount(group, influence)
    return float(sums @ sums * len(sums) / (len(sums) - 1))
