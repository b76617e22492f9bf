"""LIME on a table's rows (Ribeiro et al. 2016)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
SAMPLES, KERNEL_WIDTH = 2000, 0.75


def lime(predict: Callable[[Array], Array], rows: Array, background: Array, seed: int) -> Array:
    """(row, column): what keeping a value adds, against one from a random background row."""
    generator, shape = np.random.default_rng(seed), (SAMPLES, rows.shape[1])
    kept = generator.random(shape) < 0.5
    others = np.take_along_axis(background, generator.integers(len(background), size=shape), 0)
    roots = np.exp(-(1 - kept.mean(axis=1)) / KERNEL_WIDTH**2 / 2)
    regress = (np.linalg.pinv(np.c_[np.ones(SAMPLES), kept] * roots[:, None]) * roots)[1:]
    return np.array([regress @ predict(np.where(kept, row, others)) for row in rows])
