"""An audit's maps and images, as cells of its table."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image


def packed(row: Mapping[str, Any]) -> dict[str, Any]:
    """Each array, with values from 0 to 1, becomes a PNG file."""
    return {key: _png(one) if isinstance(one, np.ndarray) else one for key, one in row.items()}


def unpacked(png: bytes) -> NDArray[np.uint8]:
    return np.asarray(Image.open(io.BytesIO(png)))


def _png(values: NDArray[np.floating]) -> bytes:
    file = io.BytesIO()
    Image.fromarray((255 * values).round().clip(0, 255).astype(np.uint8)).save(file, "PNG")
    return file.getvalue()
