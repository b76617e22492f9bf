"""Which pixels of a mask of one class are inside. An image that leaves this open is refused."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from explainee.errors import InputError

Mask = NDArray[np.bool_]

MAX_BLACK = 0.05  # of the brightest value
MIN_JPEG_CONTRAST = 32  # less than this is compression noise
MAX_LABEL_COUNT = 32  # more values than this are a gradient
MAX_VALUES_SHOWN = 5
VOID_INDEX = 255  # marks an unlabelled border in Pascal VOC's palettes


def find_inside_pixels(image: Image.Image, is_jpeg: bool) -> Mask:
    """Return what is opaque, or else what is not black. Soft edges are cut at half."""
    inside = _read_opacity_or_brightness(image, is_jpeg)
    if not inside.any() and image.mode in ("P", "LA", "RGBA"):
        stored = np.asarray(image)
        if (stored != stored[0, 0]).any():
            raise _build_error(image, "its palette or transparency hides all of its values")
    return inside


def _read_opacity_or_brightness(image: Image.Image, is_jpeg: bool) -> Mask:
    if image.mode in ("1", "L", "I", "F") or image.mode.startswith("I;16"):
        return _threshold_levels(image, np.asarray(image) * 1, is_jpeg, is_grey=True)
    pixels = np.asarray(image.convert("RGBA"))
    colours, opacity = pixels[..., :3], pixels[..., 3]
    if opacity.min() <= MAX_BLACK * opacity.max():
        opaque = opacity > opacity.max() / 2
        if set(np.flatnonzero(np.bincount(colours[opaque].sum(axis=1, dtype=int)))) == {0, 765}:
            raise _build_error(image, "it has transparent, black and white pixels")
        return np.asarray(opaque)
    levels, is_grey = colours.max(axis=2), bool((colours == colours[..., :1]).all())
    if image.mode == "P" and VOID_INDEX in (indices := np.unique(np.asarray(image))):
        if 2 < len(indices) <= MAX_LABEL_COUNT and not is_grey:
            raise _build_error(image, f"its palette has a class and the void index {VOID_INDEX}")
    elif not is_grey and _has_many_hues(image, colours[levels > levels.max() / 4]):
        raise _build_error(image, "it has the colours of a photograph or a heat map")
    return _threshold_levels(image, levels, is_jpeg, is_grey)


def find_pixels_with_value(image: Image.Image, value: str) -> Mask:
    """`value` is a colour, `r,g,b`, or else a palette's index or a grey level."""
    numbers = [int(part) for part in value.split(",")]
    if len(numbers) == 3 or image.mode in ("LA", "RGBA"):
        image = image.convert("RGB")
    return np.asarray((np.atleast_3d(np.asarray(image)) == numbers).all(axis=2))


def _threshold_levels(
    image: Image.Image, levels: NDArray[Any], is_jpeg: bool, is_grey: bool
) -> Mask:
    lowest, highest = levels.min(), levels.max()
    if not np.isfinite(highest) or lowest < 0:
        raise _build_error(image, "it has negative or undefined values")
    if lowest == highest and is_grey and highest in (0, 1, 255, 65535):
        return np.asarray(levels > 0)
    if lowest > MAX_BLACK * highest:
        raise _build_error(image, "it has no black background")
    if is_jpeg and highest < MIN_JPEG_CONTRAST:
        raise _build_error(image, "its values are too dark to survive JPEG's compression")

    is_bright = highest >= (128 if highest <= 255 else 32768)
    threshold = highest / 2 if is_bright or is_jpeg or image.mode == "F" else lowest
    if is_bright and not is_jpeg and (flat_levels := _list_intermediate_areas(levels)):
        if is_grey:  # a trimap, a void border or several instances
            raise _build_error(image, "it has areas of more than two grey levels")
        threshold = flat_levels[0] / 2
    inside: Mask = levels > threshold
    if all(edge.all() for edge in (inside[0], inside[-1], inside[:, 0], inside[:, -1])):
        raise _build_error(
            image, "its whole border is bright, as if the object were the black part"
        )
    return inside


def _list_intermediate_areas(levels: NDArray[Any]) -> list[Any]:
    """Return the values between the lowest and the highest that fill 3 × 3 pixels somewhere."""
    values = np.unique(levels)
    if len(values) > MAX_LABEL_COUNT or min(levels.shape) < 3:
        return []

    def fills_area(value: Any) -> bool:
        rows = sliding_window_view(levels == value, 3, axis=0).all(axis=-1)
        return bool(sliding_window_view(rows, 3, axis=1).all(axis=-1).any())

    return [value for value in values[1:-1] if fills_area(value)]


def _has_many_hues(image: Image.Image, bright_colours: NDArray[np.uint8]) -> bool:
    """Whether it is neither a few flat colours, nor one colour that fades to black."""
    if image.getcolors(MAX_LABEL_COUNT):
        return False
    directions = bright_colours / np.linalg.norm(bright_colours, axis=1, keepdims=True)
    mean_direction = directions.mean(axis=0)
    return bool(np.mean(directions @ mean_direction < 0.99) > 0.25)


def _build_error(image: Image.Image, cause: str) -> InputError:
    pixels = np.atleast_3d(
        np.asarray(image.convert("RGB") if image.mode in ("LA", "RGBA") else image)
    )
    values, counts = np.unique(pixels.reshape(-1, pixels.shape[2]), axis=0, return_counts=True)
    commonest = values[np.argsort(-counts, kind="stable")[:MAX_VALUES_SHOWN]] * 1
    shown = ", ".join(f'"{",".join(map(str, value))}"' for value in commonest)
    return InputError(
        f"this mask does not show what is inside, because {cause}. Its commonest values or colours "
        f"are {shown}. List those of the object under `inside`, or save it as white on black"
    )
