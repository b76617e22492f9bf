"""The mean of a measure whose trials can share an image."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from explainee.statistics.intervals import ROUNDING

FEWEST_IMAGES = 3


class Estimate(NamedTuple):
    value: float
    low: float = np.nan
    high: float = np.nan
    p_value: float = np.nan


def clustered_mean(values: pd.Series, images: pd.Series) -> Estimate:
    """With Student's interval and two-sided test, from the images' summed deviations."""
    values = values.dropna()
    mean = float(values.mean())
    sums = (values - mean).groupby(images).sum().to_numpy(float)
    if (df := len(sums) - 1) < FEWEST_IMAGES - 1:
        return Estimate(mean)
    error = float(np.sqrt(sums @ sums * len(sums) / df)) / len(values)
    margin = float(stdtrit(df, 0.975)) * error
    p_value = float(2 * stdtr(df, -abs(mean) / error)) if error > ROUNDING else np.nan
    return Estimate(mean, mean - margin, mean + margin, p_value)
