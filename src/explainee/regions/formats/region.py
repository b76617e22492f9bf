"""What a reader of annotations is given, and what it yields."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from explainee.errors import quoted
from explainee.stimuli.frame import Points, Size

EVERY_CLASS = "*"  # the label of a region that is of no one class
ENCLOSES_NOTHING = "a line or a point encloses nothing"
Shape = list[Points] | str  # polygons, or the reason that there are none


class Reading(NamedTuple):
    root: Path
    encoding: str
    pattern: str
    attribute: str | None
    labels: Mapping[str, str]  # by a mask's pixel value
    inside: Sequence[str]  # the pixel values that are inside a mask of one class
    find_image: Callable[[str], str | None]  # the study's name for an image; None if not just one


class Region(NamedTuple):
    entry: str  # where it is in its file
    image: str = ""
    label: str = ""
    shape: Callable[[], Shape] = lambda: ENCLOSES_NOTHING  # decoded only if the study needs it
    size: Size | None = None  # of the picture that it was drawn on
    drawer: str | None = None  # None if each file is one
    trial: str = ""  # in place of the image
    unusable: str = ""  # the reason
    fallback_labels: tuple[str, ...] = ()  # tried in turn if `label` is no class of its trials


def describe_unknown_shape(kind: object) -> str:
    return f"its kind of shape, {quoted(str(kind))}, is not read"


def close_polyline(points: Points) -> Shape:
    """A line that returns to its start outlines a region."""
    return [points] if len(points) > 3 and (points[0] == points[-1]).all() else ENCLOSES_NOTHING
