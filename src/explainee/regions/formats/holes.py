"""Shapes of the background, which annotators draw over an object to cut a hole in it."""

from collections.abc import Callable, Sequence

from explainee.errors import InputError
from explainee.regions.formats.region import Shape
from explainee.regions.rasterize import union_mask
from explainee.regions.shapes import traced
from explainee.stimuli.frame import Size


def subtract_holes(
    get_shape: Callable[[], Shape], holes: Sequence[Callable[[], Shape]], size: Size
) -> Shape:
    """Return the shape without the pixels of `holes`. If they miss it, it is unchanged."""
    shape = get_shape()
    if isinstance(shape, str) or not holes:
        return shape
    outlines = [hole for get_hole in holes if not isinstance(hole := get_hole(), str)]
    mask = union_mask(shape, size)
    overlap = mask & union_mask((points for hole in outlines for points in hole), size)
    if not overlap.any():
        return shape
    if (overlap == mask).all():
        raise InputError("a later shape of the background covers all of it. Remove one of them")
    return traced(mask & ~overlap)
