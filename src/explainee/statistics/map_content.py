"""The primary test: are the responses associated with what the map shows?"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from explainee.statistics.requirements import MIN_RESIDUAL_VARIANCE
from explainee.statistics.resampling import Array, Studies
from explainee.theory.logistic import regress_last_column
from explainee.theory.prior_check import is_underdispersed

TERMS = 5  # of the regression, without explainers or the AI's confidence


class ChangeRegression(NamedTuple):
    slope: Array  # (study,)
    partial_correlation: Array


def regress_change(studies: Studies) -> ChangeRegression:
    """Regress the change in log-odds between the conditions on the similarity difference.

    It controls for the covariates, a flat map's difference (larger drawings) and the conditions'
    pooled log-odds (shrinking). The prior alone would share its noise with the change. The slope
    is NaN where the difference is a function of the rest.
    """
    columns, weights = _build_regression(studies)
    moments = (columns * weights[..., None]).mT @ columns
    moments = _partial_out(moments, columns.shape[2] - 3)  # leaves level, difference and change

    # Noise in the level would leave part of a shrinking uncontrolled, so its variance is removed,
    # and so is its covariance with the change, which conditions of uneven precision give it.
    level, total_count = columns[..., -3], studies.get_counts().sum(axis=0)
    noise = (weights / (expit(level) * expit(-level) * (total_count + 4))).sum(axis=1)
    explained = moments[:, 0, 1] ** 2 / np.maximum(moments[:, 1, 1], 1e-300)
    moments[:, 0, 0] -= np.minimum(noise, (moments[:, 0, 0] - explained) / 2)
    covariance = np.diff(2 * np.cosh(studies.log_odds()), axis=0)[0] / (total_count + 4)
    for index in ((0, 2), (2, 0)):
        moments[:, *index] -= (weights * covariance).sum(axis=1)
    moments = _partial_out(moments, 1)

    varies = moments[:, 0, 0] > MIN_RESIDUAL_VARIANCE * weights.sum(axis=1)
    slope = moments[:, 0, 1] / np.where(varies, moments[:, 0, 0], np.nan)
    # The noise correction can take the change's variance below the part that the slope explains.
    change_variance = np.maximum(moments[:, 1, 1], np.maximum(slope * moments[:, 0, 1], 1e-300))
    return ChangeRegression(slope, slope * np.sqrt(np.abs(moments[:, 0, 0]) / change_variance))


def is_prior_degenerate(study: Studies) -> bool:
    """Whether the regression's other columns determine the prior and so the slope."""
    columns, weights = _build_regression(study)
    is_used = weights[0] > 0
    design = np.delete(columns[0], [-3, -1], axis=1)[is_used]
    return is_underdispersed(study["prior"][0, is_used], study.get_counts()[0, 0, is_used], design)


def compute_fidelity_per_slope(study: Studies) -> float:
    """Return the factor from the slope to a change in fidelity, for one SD of the difference."""
    difference, level = study["similarity_ai"] - study["similarity_other"], study.log_odds().mean(0)
    variance = expit(level) * expit(-level)
    return float(np.nanstd(difference) * variance[~np.isnan(difference)].mean())


def compute_partial_residuals(study: Studies, slope: float) -> pd.DataFrame:
    """Return the points of an added-variable plot, whose weighted slope is `slope`."""
    columns, weights = (values[0] for values in _build_regression(study))
    difference = regress_last_column(columns[:, :-1], weights)[1]
    log_odds = slope * difference + regress_last_column(columns, weights)[1]
    table = pd.DataFrame({"adjusted_difference": difference, "adjusted_log_odds": log_odds})
    return table.iloc[np.flatnonzero(weights)]


def _build_regression(studies: Studies) -> tuple[Array, Array]:
    """Return the (study, trial, column) variables, and the weights.

    The last columns are the pooled log-odds, the similarity difference and the change. Without a
    control condition they are the difference and the log-odds.
    """
    log_odds, counts = studies.log_odds(), studies.get_counts()
    level = (counts * log_odds).sum(axis=0) / counts.sum(axis=0)
    has_content = ~np.isnan(studies["similarity_ai"] - studies["similarity_other"])
    weights = (
        studies.weights * has_content * expit(level) * expit(-level) / (1 / counts).sum(axis=0)
    )
    difference = studies.difference("similarity")
    last = (
        [level, difference, log_odds[1] - log_odds[0]] if len(counts) == 2 else [difference, level]
    )
    covariates = np.broadcast_to(studies.covariates, (len(weights), *studies.covariates.shape))
    return np.dstack([covariates, studies.difference("flat"), *last]), weights


def _partial_out(moments: Array, column_count: int) -> Array:
    """Return the moments of the other columns' residuals, after regressing on the first ones."""
    inverse = np.linalg.pinv(moments[:, :column_count, :column_count], rtol=1e-12, hermitian=True)
    cross_moments = moments[:, column_count:, :column_count]
    explained = cross_moments @ inverse @ cross_moments.mT
    return np.asarray(moments[:, column_count:, column_count:] - explained)
