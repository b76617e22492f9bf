"""Every kind of shape as polygons, so that one rasterizer serves them all."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from explainee.errors import InputError
from explainee.stimuli.frame import Points, Size

MOST_POINTS = 100_000
MOST_MASK_EDGES = 1_000_000
MOST_PIXELS = 178_956_970  # as Pillow allows an image
FARTHEST_PIXEL = 1e6
ELLIPSE_POINTS = 360  # within 0.004% of its radius


def polygon(pairs: Any) -> Points:
    try:
        points = np.array(pairs)
    except ValueError:
        points = np.array(None)
    if points.shape == (0,):
        return np.empty((0, 2))
    if points.dtype.kind not in "if" or points.shape[1:] != (2,):
        raise InputError("points must be JSON like [[x, y], [x, y], ...], or [] for not visible")
    if len(points) > MOST_POINTS:
        raise InputError(f"a polygon has at most {MOST_POINTS:,} points. Simplify it")
    if not np.abs(points).max(initial=0) <= FARTHEST_PIXEL:
        raise InputError(f"points must be numbers within ±{FARTHEST_PIXEL:,.0f} pixels")
    return points.astype(float, copy=False)


def box(x0: float, y0: float, x1: float, y1: float, degrees: float = 0) -> Points:
    corners = polygon([[x0, y0], [x1, y0], [x1, y1], [x0, y1]])
    return turned(corners, corners.mean(axis=0), degrees)


def ellipse(x: float, y: float, radius_x: float, radius_y: float, degrees: float = 0) -> Points:
    centre, radii = polygon([[x, y], [radius_x, radius_y]])
    angles = np.linspace(0, 2 * np.pi, ELLIPSE_POINTS, endpoint=False)
    rim = centre + radii * np.column_stack([np.cos(angles), np.sin(angles)])
    return turned(rim, centre, degrees)


def turned(points: Points, about: ArrayLike, degrees: float) -> Points:
    """Clockwise on a screen, whose y runs down."""
    if not degrees:
        return points
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return polygon((points - np.asarray(about)) @ [[cos, sin], [-sin, cos]] + np.asarray(about))


def pixel_size(width: Any, height: Any) -> Size:
    size = int(width), int(height)
    if min(size) < 1 or size[0] * size[1] > MOST_PIXELS:
        raise InputError(f"its size must be from 1 to {MOST_PIXELS:,} pixels. Check {size}")
    return size


def alternating(runs: Any, pixels: int) -> NDArray[np.bool_]:
    """Runs of outside and inside in turn, as one row."""
    if min(runs, default=0) < 0 or sum(runs) != pixels:
        raise InputError(f"its runs do not add up to its {pixels:,} pixels. Export it again")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs)


def traced(mask: NDArray[np.bool_], corner: ArrayLike = (0, 0)) -> list[Points]:
    """Polygons along the pixels' borders that enclose exactly the mask, one for each piece."""
    from contourpy import contour_generator

    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if not len(rows):
        return [np.empty((0, 2))]
    part = np.pad(mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], 1)
    if np.count_nonzero(part[:, 1:] != part[:, :-1]) > MOST_MASK_EDGES:
        raise InputError(f"this mask has over {MOST_MASK_EDGES:,} edges. Remove its noise")
    # Its points lie halfway between pixel centres.
    found: Any = contour_generator(z=part, fill_type="OuterOffset").filled(0.5, 2)
    origin = np.add(corner, (columns[0], rows[0])) - 1
    pieces = []
    for points, starts in zip(*found, strict=True):
        outer, *holes = (_corners(loop + 0.5) for loop in np.split(points, starts[1:-1]))
        path = [outer]
        for hole in holes:  # there and back along the axes, which encloses nothing
            bend = np.array([[hole[0, 0], outer[0, 1]]])
            path += [outer[:1], bend, hole, hole[:1], bend]
        pieces.append(polygon(np.concatenate(path) + origin))
    return pieces


def _corners(loop: Points) -> Points:
    """A diagonal step cuts a pixel's corner, which has the whole coordinate of each of its ends."""
    starts, ends = loop[:-1], loop[1:]
    return np.asarray(np.where(starts % 1 == 0, starts, ends)[(starts != ends).all(axis=1)])
