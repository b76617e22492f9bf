"""The model variants. Each moves the log-odds of the AI's class by `offset + λ · slope`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

Vector = NDArray[np.float64]
BETA_CLIP = 1e-6


class Shift(NamedTuple):
    slope: Vector | None  # None: the variant has no parameter
    offset: Vector | float = 0.0
    either_way: bool = False  # λ may be negative
    apart: NDArray[np.bool_] | None = None  # these trials have a λ of their own

    @property
    def slopes(self) -> list[Vector]:
        """One for each λ, and 0 on a trial that it does not move."""
        if self.slope is None:
            return []
        slope = np.nan_to_num(self.slope)
        return [slope] if self.apart is None else [slope * self.apart, slope * ~self.apart]

    def get_dense_terms(self, trial_count: int) -> tuple[Vector, Vector]:
        """Return the slope and the offset of a single λ, with 0 for each missing value."""
        zeros = np.zeros(trial_count)
        slope = zeros if self.slope is None else np.nan_to_num(self.slope)
        return slope, zeros + np.nan_to_num(self.offset)


def full(trials: pd.DataFrame) -> Shift:
    return Shift(trials["similarity_ai"].to_numpy() - trials["similarity_other"].to_numpy())


def l1(trials: pd.DataFrame) -> Shift:
    return Shift(trials["distance_other"].to_numpy() - trials["distance_ai"].to_numpy())


def beta(trials: pd.DataFrame) -> Shift:
    def log_kernel(column: str) -> Vector:
        similarity = np.clip(trials[column].to_numpy(float), BETA_CLIP, 1 - BETA_CLIP)
        return np.asarray(np.log(similarity * (1 - similarity)))

    slope = log_kernel("similarity_ai") - log_kernel("similarity_other")
    return Shift(slope, offset=-slope)


def prior_only(trials: pd.DataFrame) -> Shift:
    return Shift(None)


class Variant(NamedTuple):
    label: str
    shift: Callable[[pd.DataFrame], Shift]

    @property
    def entry(self) -> str:
        return f"{self.shift.__module__}:{self.shift.__name__}"


VARIANTS = {
    "full": Variant("Full model", full),
    "l1": Variant("L1 distance", l1),
    "beta": Variant("Beta likelihood", beta),
    "prior_only": Variant("Prior only", prior_only),
}
