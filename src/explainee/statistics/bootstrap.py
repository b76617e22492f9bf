"""Intervals for the figures' means."""

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES, AT_ONCE = 2000, 100


def mean_interval(values: ArrayLike, seed: int) -> tuple[float, float]:
    """The 95% percentile interval of a mean, resampling trials."""
    sample, generator = np.asarray(values, float), np.random.default_rng(seed)
    shape = AT_ONCE, len(sample)
    means = [
        sample[generator.integers(len(sample), size=shape)].mean(axis=1)
        for _ in range(RESAMPLES // AT_ONCE)
    ]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)
