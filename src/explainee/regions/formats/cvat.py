"""CVAT for images 1.1."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from explainee.errors import InputError
from explainee.files.text import read_text
from explainee.regions.formats.holes import subtract_holes
from explainee.regions.formats.region import (
    Reading,
    Region,
    Shape,
    close_polyline,
    describe_unknown_shape,
)
from explainee.regions.shapes import alternating, box, ellipse, pixel_size, polygon, traced


def read_cvat(path: Path, reading: Reading) -> Iterator[Region]:
    text = read_text(path, reading.encoding)
    if "<!DOCTYPE" in text:  # whose entities can expand without end
        raise InputError("CVAT writes no DOCTYPE. Remove it")
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(f"this is not whole XML ({error}). Export it again") from None
    if root.find("image") is None:
        raise InputError("it has no images. Export it as 'CVAT for images 1.1'")
    for image in root.iterfind("image"):
        name, size = image.attrib["name"], pixel_size(image.get("width"), image.get("height"))
        backgrounds = [element for element in image if element.get("label") == "background"]
        for number, element in enumerate(image, start=1):
            holes = [
                partial(_shape, other.tag, other.attrib)
                for other in backgrounds
                if element not in backgrounds and _get_z_order(other) > _get_z_order(element)
            ]
            shape = partial(
                subtract_holes, partial(_shape, element.tag, element.attrib), holes, size
            )
            yield Region(f"{name}, shape {number}", name, element.attrib["label"], shape, size)


def _get_z_order(element: ElementTree.Element) -> int:
    return int(element.get("z_order", 0))


def _shape(kind: str, given: dict[str, str]) -> Shape:
    def numbers(*names: str) -> list[float]:
        return [float(given[name]) for name in names]

    degrees = float(given.get("rotation", 0))
    match kind:
        case "polygon" | "polyline" | "points":
            points = polygon(
                [[*map(float, pair.split(","))] for pair in given["points"].split(";")]
            )
            return [points] if kind == "polygon" else close_polyline(points)
        case "tag":
            return "it labels the whole image, and has no shape"
        case "box":
            left, top, right, bottom = numbers("xtl", "ytl", "xbr", "ybr")
            return [box(left, top, right, bottom, degrees)]
        case "ellipse":
            x, y, across, down = numbers("cx", "cy", "rx", "ry")
            return [ellipse(x, y, across, down, degrees)]
        case "mask":
            width, height = pixel_size(*numbers("width", "height"))
            row = alternating([int(run) for run in given["rle"].split(",")], width * height)
            return traced(row.reshape(height, width), numbers("left", "top"))
    return describe_unknown_shape(kind)
