"""All that the analysis needs to know about one class's drawings and the shown map."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from explainee.explainers.controls import centre
from explainee.explainers.methods import Centre
from explainee.theory.similarity import MEASURES, Map, correlation, cosine

SPLITS = 8


def compare(shown: Map, shuffled: Map, human: Map) -> dict[str, Map]:
    """Each measure for (..., H, W) human maps; NaN for a map without content.

    `shuffled` is another image's map. It, a flat map and a centre blob stand in for the shown one.
    """
    stand_ins = {"flat": np.ones_like(shown), "centre": _blob(shown.shape), "shuffled": shuffled}
    human = human.reshape(*human.shape[:-2], -1)
    pairs = [(name, measure, shown) for name, measure in MEASURES.items()]
    pairs += [(name, cosine, stand_in) for name, stand_in in stand_ins.items()]
    return {
        name: measure(values.ravel().astype(human.dtype), human)
        if np.ptp(values) or name in ("flat", "centre")
        else np.full(human.shape[:-1], np.nan)
        for name, measure, values in pairs
    }


def without_each_drawer(masks: NDArray[np.bool_]) -> Map:
    """The human map of all the others. A lone drawer keeps their own."""
    own = masks.astype(np.float32)
    return (own.sum(axis=0) - own) / (len(own) - 1) if len(own) > 1 else own


def split_half_reliability(masks: NDArray[np.bool_]) -> float:
    """The mean correlation between random halves of the drawers, stepped up by Spearman-Brown."""
    count, generator = len(masks), np.random.default_rng(0)
    halves = generator.permuted(np.tile(np.arange(count) % 2, (SPLITS, 1)), axis=1)
    pixels = masks.reshape(count, -1).astype(np.float32)
    if count < 2 or not np.ptp(pixels, axis=1).any():
        return np.nan
    first, second = (np.float32(halves == half) @ pixels for half in (0, 1))
    agreement = max(0.0, float(correlation(first, second).mean()))
    return min(1.0, 2 * agreement / (1 + agreement))


def spread(shown: Map) -> float:
    """The share of the image that the map covers, in effect: 1 if it is flat."""
    return (
        float(shown.mean(dtype=float) ** 2 / np.mean(shown**2, dtype=float)) if shown.any() else 1
    )


def compute_centrality(shown: Map) -> float:
    """Return the map's cosine with the centre blob."""
    return float(cosine(shown.ravel().astype(float), _blob(shown.shape).ravel().astype(float)))


@cache
def _blob(shape: tuple[int, ...]) -> Map:
    return centre(np.zeros((3, *shape), np.float32), Centre())
