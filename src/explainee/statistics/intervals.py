"""From resamples to intervals and p-values."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr, stdtrit

from explainee.statistics.resampling import Array

COLUMNS = ["estimate", "low", "high", "p_value", "note"]
LEAST_DEFINED = 0.95  # of the resamples
ROUNDING = 1e-12
Row = tuple[float, float, float, float, str]


def t_interval(estimate: float, resampled: Array, df: int) -> Row:
    """The estimate ± t times the resamples' SD, and the two-sided p of its being 0."""
    if np.isnan(estimate) or np.isfinite(resampled).mean() < LEAST_DEFINED:
        return estimate, np.nan, np.nan, np.nan, "needs more trials that differ in what it compares"
    error = float(np.nanstd(resampled, ddof=1))
    if error < ROUNDING:
        return estimate, np.nan, np.nan, np.nan, "needs data that differ between resamples"
    return compute_wald_interval(estimate, error, df)


def compute_wald_interval(estimate: float, error: float, df: float) -> Row:
    """Return the estimate ± t times its standard error, and the two-sided p of its being 0."""
    margin = float(stdtrit(df, 0.975)) * error
    p_value = float(2 * stdtr(df, -abs(estimate) / error))
    return estimate, estimate - margin, estimate + margin, p_value, ""


def percentile_interval(estimate: float, resampled: Array, df: int) -> Row:
    """For a λ that is bounded and skewed. It is widened as t is, and holds the estimate."""
    tail = float(ndtr(stdtrit(df, 0.025)))
    low, high = np.quantile(resampled, [tail, 1 - tail])
    return estimate, min(low, estimate), max(high, estimate), np.nan, ""


def holm(p_values: pd.Series) -> pd.Series:
    """Holm's correction, over the tests that could be made."""
    ordered = p_values.dropna().sort_values()
    adjusted = (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1)
    return adjusted.reindex(p_values.index)
