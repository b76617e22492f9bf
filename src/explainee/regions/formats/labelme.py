"""LabelMe: one file an image, and so one folder a drawer."""

import base64
import io
import math
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from PIL import Image

from explainee.errors import InputError
from explainee.files.text import read_json
from explainee.regions.formats.holes import subtract_holes
from explainee.regions.formats.region import (
    Reading,
    Region,
    Shape,
    close_polyline,
    describe_unknown_shape,
)
from explainee.regions.shapes import box, ellipse, pixel_size, polygon, traced
from explainee.stimuli.images import SUFFIXES

HOLE_LABELS = ("_background_", "__ignore__")  # LabelMe's own masks paint these over earlier shapes


def read_labelme(path: Path, reading: Reading) -> Iterator[Region]:
    saved = read_json(path, reading.encoding)
    image = _choose_image(path, saved["imagePath"].replace("\\", "/"), reading)
    size = pixel_size(saved["imageWidth"], saved["imageHeight"])
    shapes = [(str(shape["label"]), partial(_shape, shape)) for shape in saved["shapes"]]
    holes = {index: shape for index, (label, shape) in enumerate(shapes) if label in HOLE_LABELS}
    for index, (label, get_shape) in enumerate(shapes):
        if index not in holes:
            later_holes = [hole for hole_index, hole in holes.items() if hole_index > index]
            shape = partial(subtract_holes, get_shape, later_holes, size)
            yield Region(f"shape {index + 1}", image, label, shape, size, str(path.parent))


def _choose_image(path: Path, stated: str, reading: Reading) -> str:
    """LabelMe names a file after its image. `imagePath` goes stale when both are renamed."""
    beside = path.parent / stated
    if "/" not in stated and not reading.find_image(stated):  # it was saved beside its image
        stated = beside.as_posix()
    own_name = path.with_suffix("").as_posix()
    stated_image, named_image = reading.find_image(stated), reading.find_image(own_name)
    if stated_image and named_image and PurePath(stated_image).stem != PurePath(named_image).stem:
        raise InputError(
            f"its `imagePath` names {stated_image}, but it is named after {named_image}. Correct "
            "one of them"
        )
    is_stale = not (beside.suffix.lower() in SUFFIXES and os.path.isfile(beside))  # noqa: PTH113 - a name can be too long
    return own_name if named_image and not stated_image and is_stale else stated


def _shape(shape: dict[str, Any]) -> Shape:
    points = polygon(shape["points"])
    match kind := shape.get("shape_type") or "polygon":
        case "rectangle" if len(points) == 2:
            return [box(*points.ravel())]
        case "polygon" | "rectangle" | "oriented_rectangle" | "rotation" | "quadrilateral":
            return [points]
        case "circle":
            centre, rim = points
            return [ellipse(*centre, *[math.dist(centre, rim)] * 2)]
        case "mask":
            picture = Image.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"])
            return traced(np.asarray(picture.convert("L")) > 0, points[0].astype(int))
        case "line" | "linestrip" | "point" | "points":
            return close_polyline(points)
    return describe_unknown_shape(kind)
