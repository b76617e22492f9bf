"""Images as a viewer displays them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from explainee.errors import InputError
from explainee.stimuli.frame import Frame, Size

SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
TURNS, QUARTER_TURNS = range(2, 9), range(5, 9)  # EXIF orientations


class Picture(NamedTuple):
    size: Size  # as displayed
    orientation: int = 1


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    try:
        # Given a path, Pillow maps an uncompressed TIFF into memory, and garbles a turned one.
        with path.open("rb") as file, Image.open(file) as image:
            yield image
    except UnidentifiedImageError:
        raise InputError(f"{path} is not an image in a known format. Replace it.") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read as an image ({error}). Replace it.") from None


def picture_of(path: Path) -> Picture:
    """From its header alone."""
    with opened(path) as image:
        return _picture(image)


def checked_picture(path: Path) -> Picture:
    """From decoding all of it, a JPEG at an eighth of its size."""
    with opened(path) as image:
        picture = _picture(image)
        image.draft(None, (1, 1))
        image.load()
    _check_depth(image, path)
    return picture


def _picture(image: Image.Image) -> Picture:
    tag = image.getexif().get(ExifTags.Base.Orientation, 1)
    # Pillow has already turned a TIFF's size.
    swap = tag in QUARTER_TURNS and image.format != "TIFF"
    return Picture(
        (image.height, image.width) if swap else image.size, int(tag) if tag in TURNS else 1
    )


def _check_depth(image: Image.Image, path: Path | str) -> None:
    if image.mode in ("I", "F"):
        raise InputError(f"{path} has 32-bit pixels, with no fixed white. Save it as 8 or 16-bit.")


def load_image(path: Path) -> Image.Image:
    with opened(path) as stored:
        upright = ImageOps.exif_transpose(stored)
    return convert_to_rgb(upright, path)


def convert_to_rgb(image: Image.Image, source: Path | str) -> Image.Image:
    """Return 8-bit RGB, with anything transparent shown on white."""
    _check_depth(image, source)
    if image.mode.startswith("I;16"):
        image = Image.fromarray(np.round(np.asarray(image) / 257).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def framed(path: Path, frame: Frame) -> NDArray[np.uint8]:
    return np.asarray(frame.picture(load_image(path)))


def list_images(root: Path, folder: Path = Path()) -> list[str]:
    """Paths from `root` of the images in and below its `folder`, hidden ones aside."""
    names, visited = [], set()
    for parent, children, files in os.walk(root / folder, followlinks=True):
        real = Path(parent).resolve()
        children[:] = [] if real in visited else sorted(c for c in children if c[0] != ".")
        if real not in visited:
            prefix = Path(parent).relative_to(root)
            names += [
                (prefix / file).as_posix()
                for file in files
                if file[0] != "." and Path(file).suffix.lower() in SUFFIXES
            ]
        visited.add(real)
    return sorted(names)
