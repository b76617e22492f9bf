"""Lassos from the strokes of jsPsych's sketchpad."""

import math
from typing import Any

import numpy as np

from explainee.errors import InputError
from explainee.regions.shapes import polygon
from explainee.stimuli.frame import Points, Size

NEAR = 0.05  # of the canvas's longer side
CLOSED = 0.2  # the gap between a stroke's ends, as a share of its extent


def lassos(strokes: Any, canvas: Size) -> list[Points]:
    """A stroke continues an open one if the pen was only lifted, or went outside and back."""
    try:
        drawn = [polygon([[at["x"], at["y"]] for at in one if "x" in at]) for one in strokes]
    except TypeError, KeyError:
        raise InputError("strokes must be lists of {x, y}, as the sketchpad saves them") from None
    near, joined = NEAR * max(canvas), list[Points]()
    for stroke in filter(len, drawn):
        bridge = _bridge(joined[-1], stroke[0], canvas, near) if joined else None
        if bridge is None:
            joined.append(stroke)
        else:
            joined[-1] = polygon(np.vstack([joined[-1], *bridge, stroke]))
    return joined or [np.empty((0, 2))]


def _bridge(last: Points, start: Points, canvas: Size, near: float) -> list[Points] | None:
    """The points between two strokes of one lasso, or None for two lassos."""
    if math.dist(last[0], last[-1]) <= CLOSED * np.ptp(last, axis=0).max():
        return None
    if math.dist(last[-1], start) <= near:
        return []
    left, entered = (_edge(point, canvas, near) for point in (last[-1], start))
    if left is None or entered is None:
        return None
    if left[0] == entered[0]:
        return []
    return [np.array([value for _, value in sorted([left, entered])], float)]  # round the corner


def _edge(point: Points, canvas: Size, near: float) -> tuple[int, int] | None:
    """The axis and the position of the nearest edge, if it is near."""
    edges = [(axis, at) for axis in (0, 1) for at in (0, canvas[axis])]
    axis, at = min(edges, key=lambda edge: abs(point[edge[0]] - edge[1]))
    return (axis, at) if abs(point[axis] - at) <= near else None
