"""Detect a prior that was not measured, such as a constant in place of a control condition.

The test of map content controls for the mean of both conditions' log-odds. If the prior does not
vary by itself, that mean determines the change between the conditions, and the slope is an
artefact that often has the wrong sign.
"""

import numpy as np
import pandas as pd
from scipy.special import chdtr

from explainee.theory.logistic import Array, fit_logistic

# The probability of mistaking a measured prior for a degenerate one.
FALSE_ALARM_RATE = 1e-6
MIN_TRIALS, MIN_RESPONSES_PER_TRIAL = 15, 5
SEPARATION_TOLERANCE = 1e-6


def is_underdispersed(proportion: Array, count: Array, design: Array) -> bool:
    """Whether the proportions vary less around their regression than binomial sampling allows.

    This is the lower tail of Pearson's χ². Rows that the regression fits as 0 or 1 do not count.
    """
    probability = fit_logistic(proportion, count, design).probability
    variance = probability * (1 - probability)
    varies = variance > SEPARATION_TOLERANCE
    df = varies.sum() - np.linalg.matrix_rank(design * varies[:, None])
    if df < 1:
        return True
    statistic = (count * (proportion - probability) ** 2 / variance)[varies].sum()
    return bool(chdtr(df, statistic) < FALSE_ALARM_RATE)


def is_constant_prior(proportion: pd.Series, count: pd.Series, strata: pd.DataFrame) -> bool:
    """Whether the prior is nearly one value in each combination of the columns of `strata`."""
    stratum = strata.groupby(list(strata), dropna=False).ngroup().to_numpy()
    stratum_count = stratum.max(initial=0) + 1
    if len(count) < max(MIN_TRIALS, 2 * stratum_count) or count.median() < MIN_RESPONSES_PER_TRIAL:
        return False
    design = np.eye(stratum_count)[stratum]
    return is_underdispersed(proportion.to_numpy(float), count.to_numpy(float), design)
