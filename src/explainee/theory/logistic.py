"""Logistic regression of proportions, by iteratively reweighted least squares."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

Array = NDArray[np.float64]
Indices = NDArray[np.intp]

MAX_ITERATIONS = 50
MAX_LOG_ODDS = 25  # where separated rows stop, with negligible weight
CONVERGENCE_TOLERANCE = 1e-10


class LogisticFit(NamedTuple):
    coefficients: Array
    probability: Array
    weights: Array  # each row's binomial information
    design: Array  # centred within the groups, if there are any


def fit_logistic(
    proportion: Array, count: Array, design: Array, group: Indices | None = None
) -> LogisticFit:
    """Return the maximum-likelihood fit. Collinear columns share their effect.

    Each `group` gets an intercept, which is absorbed by weighted centring (Frisch-Waugh-Lovell),
    so the time is linear in the number of groups.
    """
    log_odds = logit((proportion * count + 0.5) / (count + 1))
    probability = expit(log_odds)
    for _ in range(MAX_ITERATIONS):
        variance = probability * (1 - probability)
        weights = count * variance
        target = log_odds + (proportion - probability) / variance
        columns = np.column_stack([design, target])
        if group is not None:
            columns = centre_within_groups(columns, weights, group)
        coefficients, residuals = regress_last_column(columns, weights)
        log_odds = (target - residuals).clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)
        previous, probability = probability, expit(log_odds)
        if np.abs(probability - previous).max() < CONVERGENCE_TOLERANCE:
            break
    return LogisticFit(coefficients, probability, weights, columns[:, :-1])


def regress_last_column(columns: Array, weights: Array) -> tuple[Array, Array]:
    """Return the coefficients and residuals of a weighted regression on the other columns."""
    scaled = columns * np.sqrt(weights)[:, None]
    coefficients = np.linalg.lstsq(scaled[:, :-1], scaled[:, -1], rcond=1e-9)[0]
    return coefficients, columns[:, -1] - columns[:, :-1] @ coefficients


def centre_within_groups(columns: Array, weights: Array, group: Indices) -> Array:
    sums = np.column_stack([np.bincount(group, weights * column) for column in columns.T])
    return np.asarray(columns - sums[group] / np.bincount(group, weights)[group, None])
