"""Label Studio's JSON, whose coordinates are percentages."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from explainee.errors import InputError, quoted
from explainee.files.text import read_json
from explainee.regions.formats.region import (
    ENCLOSES_NOTHING,
    Reading,
    Region,
    Shape,
    describe_unknown_shape,
)
from explainee.regions.shapes import box, ellipse, pixel_size, polygon, traced, turned
from explainee.stimuli.frame import Size
from explainee.stimuli.images import SUFFIXES

CHANNELS = 4


# A field of a task that names its image, where the displayed one is a signed or hashed address.
NAME_FIELD = re.compile(r"name|file|path|trial|id$", re.IGNORECASE)


def read_label_studio(path: Path, reading: Reading) -> Iterator[Region]:
    saved = read_json(path, reading.encoding)
    for number, task in enumerate(saved if isinstance(saved, list) else [saved], start=1):
        entry = f"task {number}"
        for annotation in task["annotations"]:
            if annotation.get("was_cancelled"):
                yield Region(entry, unusable="the annotation was cancelled")
                continue
            by = annotation.get("completed_by")
            drawer = by and str(by["id"] if isinstance(by, dict) else by)
            for result in _merge_results(annotation["result"]):
                image = _choose_image(task, result, entry, reading)
                size = pixel_size(result["original_width"], result["original_height"])
                labels, choices = _list_labels(result["value"])
                shape = partial(_shape, result, size)
                for label in labels or [""]:
                    yield Region(entry, image, label, shape, size, drawer, fallback_labels=choices)


def _merge_results(results: list[Any]) -> list[dict[str, Any]]:
    """A region's shape, labels and choices can be several results with one id."""
    merged: dict[Any, dict[str, Any]] = {}
    for number, result in enumerate(results):
        if "value" in result:  # a relation has none
            earlier = merged.get(key := result.get("id", number), {})
            merged[key] = result | earlier | {"value": earlier.get("value", {}) | result["value"]}
    return [result for result in merged.values() if "original_width" in result]


def _list_labels(value: dict[str, Any]) -> tuple[list[str], tuple[str, ...]]:
    """Return a region's labels, and the answers to its own questions, which may give its class."""
    labels = [str(label) for key in value if key.endswith("labels") for label in value[key]]
    choices = [*value.get("choices", ()), *value.get("text", ())]
    choices += [node for branch in value.get("taxonomy", ()) for node in reversed(branch)]
    return list(dict.fromkeys(labels)), tuple(map(str, choices))


def _choose_image(
    task: dict[str, Any], result: dict[str, Any], entry: str, reading: Reading
) -> str:
    """Return the task's image on which the region was drawn."""
    data, tag = task.get("data", {}), result.get("to_name")
    if "item_index" in result:  # a gallery of several images
        galleries = [value for value in data.values() if isinstance(value, list)]
        if isinstance(data.get(tag), list) or len(galleries) == 1:
            return str(data.get(tag, galleries[0])[result["item_index"]])
    fields = {
        key: value
        for key, value in (data | {"file_upload": task.get("file_upload")}).items()
        if isinstance(value, str)
    }
    images = [
        key
        for key in fields
        if _is_image_path(fields[key]) and (key == tag or not NAME_FIELD.search(key))
    ]
    if tag not in images and len({fields[key] for key in images}) > 1:
        raise InputError(
            f"{entry} has several images, and a region's `to_name`, {quoted(str(tag))}, is none of "
            f"its fields {', '.join(images)}. Rename the fields after their Image tags"
        )
    if tag in images and len(images) > 1:
        return str(fields[tag])
    others = [
        value
        for key, value in fields.items()
        if NAME_FIELD.search(key) or not _is_image_path(value)
    ]
    candidates = [
        *(fields[key] for key in images),
        *sorted(others, key=lambda name: "." not in name),
    ]
    # An ambiguous path is returned too, so that it is reported as such.
    return next(
        filter(reading.find_image, candidates), next(filter(_is_image_path, candidates), "")
    )


def _is_image_path(text: str) -> bool:
    return any(suffix in text.lower() for suffix in SUFFIXES)


def _shape(result: dict[str, Any], size: Size) -> Shape:
    value = result["value"]
    if "rle" in value:
        alpha = _brush(bytes(iter(value["rle"])), size)
        return traced(alpha > alpha.max() // 2)
    if "points" in value:
        return [polygon(value["points"]) * size / 100]
    if "radiusX" in value:
        given = [[value["x"], value["y"]], [value["radiusX"], value["radiusY"]]]
        (x, y), (across, down) = polygon(given) * size / 100
        return [ellipse(x, y, across, down, value.get("rotation", 0))]
    if "height" in value:
        given = [[value["x"], value["y"]], [value["width"], value["height"]]]
        corner, extent = polygon(given) * size / 100
        return [turned(box(*corner, *(corner + extent)), corner, value.get("rotation", 0))]
    return ENCLOSES_NOTHING if "x" in value else describe_unknown_shape(result.get("type"))


def _brush(packed: bytes, size: Size) -> NDArray[np.uint8]:
    """The opacity, from runs of RGBA bytes in a stream of bits.

    After a header of lengths, each run says whether it repeats one value, which of four widths
    its length has, and its length less one.
    """
    bits, position = f"{int.from_bytes(packed):0{8 * len(packed)}b}", 0

    def take(count: int) -> int:
        nonlocal position
        if (position := position + count) > len(bits):
            raise InputError("its brush stroke is cut short. Export it again")
        return int(bits[position - count : position], 2)

    total, word, widths = take(32), take(5) + 1, [take(4) + 1 for _ in range(4)]
    if total != CHANNELS * size[0] * size[1] or word > 8:
        raise InputError(f"its brush stroke is not for its {size} pixels. Export it again")
    values, ends = [], [0]
    while ends[-1] < total:
        repeats, length = take(1), take(widths[take(2)]) + 1
        for step in [length] if repeats else [1] * length:
            values.append(take(word))
            ends.append(ends[-1] + step)
    pixels = np.diff(np.minimum(ends, total) // CHANNELS)  # opacity is each pixel's last byte
    return np.repeat(np.array(values, np.uint8), pixels).reshape(size[::-1])
