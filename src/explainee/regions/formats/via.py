"""The VGG Image Annotator, versions 1 and 2: its JSON, its project file and its CSV."""

import json
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from explainee.errors import InputError
from explainee.files.tables import read_rows
from explainee.files.text import read_json
from explainee.regions.formats.region import (
    ENCLOSES_NOTHING,
    Reading,
    Region,
    Shape,
    close_polyline,
    describe_unknown_shape,
)
from explainee.regions.shapes import box, ellipse, polygon

Entry = tuple[str, str, dict[str, Any], dict[str, Any]]  # its place, image, shape and attributes


def read_via(path: Path, reading: Reading) -> Iterator[Region]:
    read = _rows if path.suffix.lower() == ".csv" else _entries
    entries = list(read(path, reading.encoding))
    names = sorted({name for *_, attributes in entries for name in attributes})
    if entries and (reading.attribute not in names if reading.attribute else len(names) != 1):
        raise InputError(
            f"its regions have the attributes {names}. Name the one with the class as `attribute`"
        )
    for entry, image, shape, attributes in entries:
        value = attributes.get(reading.attribute or names[0], "")
        ticked = [one for one in value if value[one]] if isinstance(value, dict) else [value]
        for label in ticked or [""]:
            yield Region(entry, image, str(label), partial(_shape, shape))


def _entries(path: Path, encoding: str) -> Iterator[Entry]:
    saved = read_json(path, encoding)
    for image in saved.get("_via_img_metadata", saved).values():
        name, regions = str(image["filename"]), image["regions"]
        for number, one in enumerate(regions.values() if type(regions) is dict else regions, 1):
            yield (
                f"{name}, region {number}",
                name,
                one["shape_attributes"],
                one["region_attributes"],
            )


def _rows(path: Path, encoding: str) -> Iterator[Entry]:
    columns = ["region_shape_attributes", "region_attributes"]
    for row, cells in read_rows(path, columns, ["filename", "#filename"], encoding):
        try:
            shape, attributes = (json.loads(cells[column]) for column in columns)
        except ValueError:
            raise InputError(f"{path}, row {row}: a cell is not JSON. Export it again.") from None
        if shape:
            yield f"row {row}", cells["filename"] or cells["#filename"], shape, attributes


def _shape(shape: dict[str, Any]) -> Shape:
    match shape["name"]:
        case "polygon" | "polyline":
            points = polygon([*zip(shape["all_points_x"], shape["all_points_y"], strict=True)])
            return [points] if shape["name"] == "polygon" else close_polyline(points)
        case "point":
            return ENCLOSES_NOTHING
        case "rect":
            x, y = shape["x"], shape["y"]
            return [box(x, y, x + shape["width"], y + shape["height"])]
        case "circle":
            return [ellipse(shape["cx"], shape["cy"], shape["r"], shape["r"])]
        case "ellipse":
            degrees = math.degrees(shape.get("theta", 0))
            return [ellipse(shape["cx"], shape["cy"], shape["rx"], shape["ry"], degrees)]
    return describe_unknown_shape(shape["name"])
