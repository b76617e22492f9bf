"""From the coordinates of whatever was drawn on to those of the image as it is displayed."""

from collections.abc import Callable

import numpy as np

from explainee.errors import InputError
from explainee.stimuli.frame import Frame, Points, Size
from explainee.stimuli.images import QUARTER_TURNS, Picture

# For each EXIF orientation, whether x and y run backward once a quarter turn has swapped them.
MIRRORED = {2: (1, 0), 3: (1, 1), 4: (0, 1), 6: (1, 0), 7: (1, 1), 8: (0, 1)}


def surface_of(picture: Picture, covers: str, frame: Frame | None) -> Size:
    if frame and covers == "frame":
        return frame.size
    swapped = covers == "stored" and picture.orientation in QUARTER_TURNS
    return (picture.size[1], picture.size[0]) if swapped else picture.size


def check_proportions(drawn: Size, picture: Picture, covers: str, frame: Frame | None) -> None:
    """A smaller or larger copy will do, to within its rounding."""
    width, height = surface = surface_of(picture, covers, frame)
    if width and abs(drawn[0] * height - drawn[1] * width) > max(*drawn, *surface):
        remedy = "Use the image that was drawn on"
        if drawn == surface[::-1] and picture.orientation in QUARTER_TURNS:
            other = "image" if covers == "stored" else "stored"
            remedy = f"Its EXIF tag turns it. If the drawing is that way, set `covers: {other}`"
        elif frame and drawn[0] * frame.height == drawn[1] * frame.width:
            remedy += ", or set `covers: frame` if that was the framed picture"
        raise InputError(
            f"it was drawn on {drawn[0]} × {drawn[1]} pixels, where {width} × {height} "
            f"are expected. {remedy}"
        )


def placer(
    drawn: Size | None, picture: Picture, covers: str, frame: Frame | None
) -> Callable[[Points], Points]:
    surface = surface_of(picture, covers, frame)

    def placed(points: Points) -> Points:
        if drawn and drawn != surface:
            points = points * surface / drawn
        if frame and covers == "frame":
            return frame.original_points(points, picture.size)
        if covers == "stored":
            points = points[:, ::-1] if picture.orientation in QUARTER_TURNS else points
            return np.where(MIRRORED.get(picture.orientation, 0), picture.size - points, points)
        return points

    return placed
