"""From a raw attribution to the map that people see."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from explainee.explainers.kinds import Sign
from explainee.stimuli.frame import Frame, Size

# Of the raw map's range. Less than this is what resizing leaves of a constant.
LEAST_CONTRAST = 1e-6


def unsigned(attribution: ArrayLike, sign: Sign) -> NDArray[np.float64]:
    """Sum a (3, H, W) attribution over its colours, then apply the rule for signs."""
    values = np.asarray(attribution, float)
    values = values.sum(axis=0) if values.ndim == 3 else values
    if sign == "both":
        return values
    return np.asarray(values.clip(min=0) if sign == "positive" else np.abs(values))


def shown_map(raw: ArrayLike, frame: Frame, covers: Size | None = None) -> NDArray[np.float32]:
    """Resize to the frame (bilinear, antialiased), then scale to [0, 1]. A constant map is all 0.

    `covers` is the size of the original image, if the map spans that and not the frame.
    """
    values = np.asarray(raw, float)
    spread = np.ptp(values)
    # Scaled first as well, because Pillow resizes in float32.
    picture = Image.fromarray(((values - values.min()) / (spread or 1)).astype(np.float32))
    frame = frame if covers else Frame(*frame.size)
    resized = np.asarray(frame.picture(picture, covers, padding=0))
    if np.ptp(resized) < LEAST_CONTRAST:
        return np.zeros_like(resized)
    return np.asarray((resized - resized.min()) / np.ptp(resized))
