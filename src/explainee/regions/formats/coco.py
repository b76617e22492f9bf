"""COCO's instances: polygons, both kinds of RLE, and bare boxes."""

import re
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from explainee.errors import InputError, quoted
from explainee.files.text import read_json
from explainee.regions.formats.region import Reading, Region, Shape
from explainee.regions.shapes import alternating, box, pixel_size, polygon, traced
from explainee.stimuli.frame import Points, Size

WHOLE_NUMBERS = re.compile(r"(?:[P-o]{0,5}+[0-O])++")  # in the compressed RLE's alphabet


def read_coco(path: Path, reading: Reading) -> Iterator[Region]:
    coco = read_json(path, reading.encoding)
    categories = _index_by_id(coco["categories"], "name")
    images = _index_by_id(coco["images"], "file_name")
    for number, annotation in enumerate(coco["annotations"], start=1):
        image_id, category_id = str(annotation["image_id"]), str(annotation["category_id"])
        if image_id not in images or category_id not in categories:
            raise InputError(
                f"annotation {number} has an `image_id` or `category_id` that the file does not "
                "list. Export it again"
            )
        image, label = images[image_id], str(categories[category_id]["name"])
        size = pixel_size(image["width"], image["height"])
        shape = partial(_shape, annotation, size)
        yield Region(f"annotation {number}", str(image["file_name"]), label, shape, size)


def _index_by_id(entries: list[dict[str, Any]], name_key: str) -> dict[str, dict[str, Any]]:
    """Merging two files by hand gives different entries one id."""
    by_id: dict[str, dict[str, Any]] = {}
    for entry in entries:
        first = by_id.setdefault(str(entry["id"]), entry)
        if first[name_key] != entry[name_key]:
            raise InputError(
                f"{quoted(str(first[name_key]))} and {quoted(str(entry[name_key]))} have the same "
                f"id, {quoted(str(entry['id']))}. Give each its own"
            )
    return by_id


def _shape(annotation: dict[str, Any], size: Size) -> Shape:
    polygons: list[Points] = []
    for part in _list_parts(annotation.get("segmentation")):
        if isinstance(part, dict):
            polygons += traced(_mask(part, size))
        else:
            polygons.append(polygon(np.reshape(part, (-1, 2))))
    if any(len(points) > 2 for points in polygons):
        return polygons
    x, y, width, height = annotation.get("bbox") or (0, 0, 0, 0)
    if width and height:
        degrees = (annotation.get("attributes") or {}).get("rotation", 0)
        return [box(x, y, x + width, y + height, degrees)]
    return polygons or "it has no segmentation, and no box with an area"


def _list_parts(segmentation: Any) -> list[Any]:
    """Return the polygons and RLEs that are not empty, however a tool nested them."""
    parts = segmentation or []
    is_one_part = isinstance(parts, dict) or all(
        isinstance(item, int | float) or (isinstance(item, list) and np.shape(item) == (2,))
        for item in parts
    )
    parts = [parts] if is_one_part else parts
    return [part for part in parts if (part.get("counts") if isinstance(part, dict) else part)]


def _mask(rle: dict[str, Any], size: Size) -> NDArray[np.bool_]:
    from pycocotools import mask as coco

    counts = rle["counts"]
    if tuple(rle["size"]) != size[::-1]:
        raise InputError(f"its mask's height and width are not the image's {size[::-1]}. Check it")
    if not isinstance(counts, str):
        return alternating(counts, size[0] * size[1]).reshape(size).T
    # The library trusts its input, and leaves the pixels after too few runs unset.
    encoded: Any = {"size": size[::-1], "counts": counts}
    if WHOLE_NUMBERS.fullmatch(counts):
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            mask = coco.decode(encoded)
        if coco.encode(mask)["counts"] == counts.encode():
            return np.asarray(mask, bool)
    raise InputError("its compressed RLE is damaged. Export it again")
