"""How maps agree with each other, and with an outline. It needs no network."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from explainee.explainers.shown import shown_map
from explainee.stimuli.frame import Frame
from explainee.theory.similarity import Map, correlation

TOP_SHARE = 1000 / 224**2  # Ghorbani et al.'s thousand pixels
TIE_CELLS = 7


def pixel_order(values: Map) -> NDArray[np.intp]:
    """Flat indices, the most salient first."""
    start = _order_of_ties(*values.shape)
    return start[np.argsort(-values.ravel()[start], kind="stable")]


@cache
def _order_of_ties(height: int, width: int) -> NDArray[np.intp]:
    """By smooth noise. Row by row would favour the top, and speckle would ruin any image early."""
    noise = np.random.default_rng(0).random((TIE_CELLS, TIE_CELLS))
    return np.argsort(shown_map(noise, Frame(width, height)), axis=None, kind="stable")


def top_pixels(values: Map) -> NDArray[np.bool_]:
    top = np.zeros(values.size, bool)
    top[pixel_order(values)[: max(1, round(TOP_SHARE * values.size))]] = True
    return top.reshape(values.shape)


def top_overlap(first: Map, second: Map) -> float:
    """NaN if the first is constant, and so has no top."""
    return float(top_pixels(second)[top_pixels(first)].mean()) if first.any() else np.nan


def rank_correlations(maps: list[Map]) -> NDArray[np.float64]:
    """Spearman's ρ between each two. It is 0 with a constant map."""
    ranks = rankdata(np.reshape(maps, (len(maps), -1)), axis=1)
    return np.asarray(correlation(ranks[:, None], ranks[None]), float)


def within_outline(values: Map, human: Map) -> dict[str, float]:
    """`human` has the share of drawers who enclosed each pixel. A constant map scores its area."""
    weights = values if values.any() else np.ones_like(values)
    return {
        "pointing": float(human[values == values.max()].mean(dtype=float)),
        "mass_inside": float(np.average(human.astype(float), weights=weights)),
    }
