"""Folders of pictures: one for each class, or one whose values stand for classes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from PIL import Image, ImageOps

from explainee.errors import InputError
from explainee.files.names import fillings
from explainee.files.text import read_text
from explainee.regions.formats.mask_values import find_inside_pixels, find_pixels_with_value
from explainee.regions.formats.region import EVERY_CLASS, Reading, Region, Shape
from explainee.regions.shapes import traced
from explainee.stimuli.images import opened, picture_of

FITS_NO_IMAGE = "its name fits `pattern` for no image of the study"
LEGEND = "labelmap.txt"  # as CVAT writes it: `name:r,g,b:...`


def read_mask(path: Path, reading: Reading) -> Iterator[Region]:
    if path.suffix.lower() == ".txt":
        return
    name = path.relative_to(reading.root).with_suffix("").as_posix()
    ways = [
        {role: unquote(text) for role, text in way.items()}
        for way in fillings(reading.pattern, name)
        if "/" not in way.get("label", "") + way.get("participant", "")
    ]
    known = [way for way in ways if reading.find_image(way.get("image") or way["trial"])]
    if not known:
        yield Region("", unusable=FITS_NO_IMAGE)
        return
    said = max(known, key=lambda way: len(way.get("image") or way["trial"]))
    region = Region(
        "",
        said.get("image", ""),
        size=picture_of(path).size,
        drawer=said.get("participant", str(reading.root)),
        trial=said.get("trial", ""),
    )
    if label := said.get("label") or reading.labels.get(EVERY_CLASS):
        yield region._replace(label=label, shape=partial(_trace_class, path, reading.inside))
        return
    if _is_jpeg(path):
        raise InputError("JPEG's compression alters the values that stand for classes. Use PNG")
    legend, image = reading.labels or _legend(reading), _upright(path)
    is_listed = find_pixels_with_value(image, "0")
    for value, label in legend.items():
        mask = find_pixels_with_value(image, value)
        is_listed |= mask
        if mask.any() and (reading.labels or label != "background"):
            yield region._replace(label=label, shape=partial(traced, mask))
    if not is_listed.all():
        yield region._replace(unusable="its pixel value is not listed as a class")


def _is_jpeg(path: Path) -> bool:
    return path.suffix.lower() in (".jpg", ".jpeg")


def _upright(path: Path) -> Image.Image:
    with opened(path) as stored:
        return ImageOps.exif_transpose(stored)


def _trace_class(path: Path, inside_values: Sequence[str]) -> Shape:
    image = _upright(path)
    if not inside_values:
        return traced(find_inside_pixels(image, _is_jpeg(path)))
    if _is_jpeg(path):
        raise InputError("JPEG's compression alters the values that `inside` lists. Use PNG")
    masks = [find_pixels_with_value(image, value) for value in inside_values]
    return traced(np.logical_or.reduce(masks))


def _legend(reading: Reading) -> Mapping[str, str]:
    if not (reading.root / LEGEND).is_file():
        raise InputError(
            f"nothing says which class a pixel has. Put `{{label}}` in `pattern`, list the values "
            f"under `values.label`, or copy {LEGEND} into {reading.root}"
        )
    lines = read_text(reading.root / LEGEND, reading.encoding).splitlines()
    entries = [line.split(":") for line in lines if line.strip() and not line.startswith("#")]
    return {colour: name for name, colour, *_ in entries}
