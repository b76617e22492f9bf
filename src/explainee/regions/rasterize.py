"""Polygons to masks.

Pixel (row i, column j) covers [j, j + 1) × [i, i + 1). It is inside a polygon when its centre
has a nonzero winding number, so a lasso that circles twice is not hollow.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from explainee.stimuli.frame import Frame, Points, Size

MOST_CROSSINGS_AT_ONCE = 2_000_000


def polygon_mask(points: Points, size: Size) -> NDArray[np.bool_]:
    """An open lasso is closed, and what lies outside the frame is clipped."""
    width, height = size
    starts = points - 0.5  # now pixel centres lie on whole numbers
    ends = np.concatenate([starts[1:], starts[:1]])
    steps = np.zeros((height, width + 1), np.int32)
    edges_at_once = MOST_CROSSINGS_AT_ONCE // height
    for first in range(0, len(starts), edges_at_once):
        edges = slice(first, first + edges_at_once)
        _add_crossings(steps, starts[edges], ends[edges])
    mask = np.zeros((height, width), bool)
    if len(points):
        left, top = np.ceil(starts.min(axis=0)).clip(0, size).astype(int)
        right, bottom = np.ceil(starts.max(axis=0)).clip(0, size).astype(int)
        mask[top:bottom, left:right] = steps[top:bottom, left:right].cumsum(axis=1, dtype=np.int32)
    return mask


def _add_crossings(steps: NDArray[np.int32], starts: Points, ends: Points) -> None:
    """Mark where each edge crosses each row of centres: the winding number steps there."""
    height, width = steps.shape[0], steps.shape[1] - 1
    (x0, y0), (x1, y1) = starts.T, ends.T
    top = np.ceil(np.minimum(y0, y1)).clip(0, height).astype(int)
    rows_crossed = np.ceil(np.maximum(y0, y1)).clip(0, height).astype(int) - top
    edge = np.repeat(np.arange(len(starts)), rows_crossed)
    row = np.arange(len(edge)) + (top - rows_crossed.cumsum() + rows_crossed)[edge]
    x0, x1, y0, y1 = x0[edge], x1[edge], y0[edge], y1[edge]
    x = (x0 + (row - y0) * (x1 - x0) / (y1 - y0)).clip(np.minimum(x0, x1), np.maximum(x0, x1))
    column = np.ceil(x).clip(0, width).astype(int)
    np.add.at(steps.ravel(), row * (width + 1) + column, np.sign(y1 - y0).astype(np.int32))


def union_mask(polygons: Iterable[Points], size: Size) -> NDArray[np.bool_]:
    mask = np.zeros(size[::-1], bool)
    for points in polygons:
        mask |= polygon_mask(points, size)
    return mask


def unpacked(polygons: Iterable[bytes]) -> list[Points]:
    return [np.frombuffer(one).reshape(-1, 2) for one in polygons]


def drawers_masks(
    drawers: Sequence[Iterable[ArrayLike]], original: Size, frame: Frame
) -> NDArray[np.bool_]:
    """(drawer, H, W): what each enclosed, in the frame."""
    masks = np.zeros((len(drawers), *frame.size[::-1]), bool)
    for mask, polygons in zip(masks, drawers, strict=True):
        moved = (frame.points(np.reshape(points, (-1, 2)), original) for points in polygons)
        mask |= union_mask(moved, frame.size)
    return masks


def human_map(masks: NDArray[np.bool_]) -> NDArray[np.float32]:
    """The share of drawers who enclosed each pixel. One who drew nothing counts."""
    return np.asarray(masks.mean(axis=0, dtype=np.float32))
