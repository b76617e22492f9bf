"""The picture of a circle and a square, so that practice and checks spend no trial."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from explainee.stimuli.frame import Size

RADIUS = 0.16  # of the shorter side
GROUND = (226, 222, 212)


class Shape(NamedTuple):
    centre: tuple[float, float]  # as shares of the width and the height
    colour: tuple[int, int, int]
    norm: float


FIGURES = {
    "circle": Shape((0.28, 0.3), (0, 114, 178), 2),
    "square": Shape((0.72, 0.7), (213, 94, 0), np.inf),
}


def _distance(shape: Shape, size: Size, norm: float) -> NDArray[np.float64]:
    """Of each pixel from the shape's centre, in radii."""
    points = np.dstack(np.meshgrid(*map(np.arange, size))) + 0.5
    offsets = (points - np.multiply(shape.centre, size)) / (RADIUS * min(size))
    return np.asarray(np.linalg.norm(offsets, norm, axis=2))


def shape_mask(name: str, size: Size) -> NDArray[np.bool_]:
    return _distance(FIGURES[name], size, FIGURES[name].norm) <= 1


def shapes_picture(size: Size) -> NDArray[np.uint8]:
    pixels = np.full((*size[::-1], 3), GROUND, float)
    for shape in FIGURES.values():
        depth = (1 - _distance(shape, size, shape.norm)) * RADIUS * min(size)
        pixels += (depth[..., None] + 0.5).clip(0, 1) * np.subtract(shape.colour, GROUND)
    return pixels.round().astype(np.uint8)


def shape_map(name: str, size: Size) -> NDArray[np.float64]:
    return np.exp(-(_distance(FIGURES[name], size, 2) ** 2) / 3)


def encloses_only(name: str, drawn: NDArray[np.bool_]) -> bool:
    """More than half of that shape, and less than half of the other."""
    size = drawn.shape[1], drawn.shape[0]
    return all((drawn[shape_mask(one, size)].mean() > 0.5) == (one == name) for one in FIGURES)
