"""How alike a shown map and a human map are. Pixels run along the last axis."""

import numpy as np
from numpy.typing import NDArray

Map = NDArray[np.floating]


def _share(part: Map, whole: Map) -> Map:
    return np.asarray(part / np.where(whole > 0, whole, np.inf))


def cosine(shown: Map, human: Map) -> Map:
    """Sloman's similarity. It is 0 when every drawer found the class not visible."""
    squares = np.vecdot(shown, shown) * np.vecdot(human, human)
    return _share(np.vecdot(shown, human), np.sqrt(squares))


def mean_absolute_difference(shown: Map, human: Map) -> Map:
    return np.asarray(np.abs(shown - human).mean(axis=-1))


def compute_normalized_distance(shown: Map, human: Map) -> Map:
    """Return half the L1 distance between the maps, each scaled to sum to 1.

    That equals 1 minus their overlap, a form that gives an empty map the largest distance, 1.
    """
    shown, human = (_share(values, values.sum(axis=-1, keepdims=True)) for values in (shown, human))
    return np.asarray(1 - np.minimum(shown, human).sum(axis=-1))


def correlation(shown: Map, human: Map) -> Map:
    """The cosine of the centred maps, to which a larger drawing adds nothing."""
    return cosine(*(one - one.mean(axis=-1, keepdims=True) for one in (shown, human)))


def soft_iou(shown: Map, human: Map) -> Map:
    overlap = np.minimum(shown, human).sum(axis=-1)
    return _share(overlap, shown.sum(axis=-1) + human.sum(axis=-1) - overlap)


MEASURES = {
    "similarity": cosine,
    "distance": mean_absolute_difference,
    "normalized_distance": compute_normalized_distance,
    "correlation": correlation,
    "soft_iou": soft_iou,
}
