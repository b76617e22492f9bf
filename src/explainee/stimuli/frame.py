"""The one frame that the model, the participant, the map and the drawing share."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field

from explainee.settings import Settings

Size = tuple[int, int]  # width, height
Points = NDArray[np.float64]  # rows of x, y
ResizedSide = Annotated[int, Field(ge=8, le=8192)]

DEFAULT_SIZE = (224, 224)
PADDING = (128, 128, 128)
MAX_RESIZED_PIXELS = 8192**2


class ResizeCrop(Settings):
    """A resize, then a centre crop to the frame, as libraries evaluate their models."""

    resize: ResizedSide | tuple[ResizedSide, ResizedSide]
    """The shorter side in pixels, or the width and height."""
    interpolation: Literal["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos"] = (
        "bilinear"
    )
    rounding: Literal["nearest", "down"] = "nearest"
    """Of the crop's offset: `nearest` as in torchvision and timm, or `down` as in transformers."""

    def get_resized_size(self, original: Size) -> Size:
        if isinstance(self.resize, tuple):
            return self.resize
        width, height = (self.resize * side // min(original) for side in original)
        return width, height

    def covers(self, size: Size) -> bool:
        """Whether every resized image is at least `size`."""
        return bool(np.all(np.array(self.resize) >= size))


@dataclass(frozen=True)
class Frame:
    width: int
    height: int
    fit: Literal["stretch", "crop", "pad"] | ResizeCrop = "stretch"

    def __post_init__(self) -> None:
        if isinstance(self.fit, dict):  # from a manifest
            object.__setattr__(self, "fit", ResizeCrop.model_validate(self.fit))

    def describe_fit(self) -> str:
        """Complete the sentence "Images were ..."."""
        size = f"{self.width} × {self.height} pixels"
        if not isinstance(self.fit, ResizeCrop):
            return {
                "stretch": f"stretched to {size}",
                "crop": f"scaled and centre-cropped to {size}",
                "pad": f"scaled and padded with grey to {size}",
            }[self.fit]
        resize, interpolation = self.fit.resize, f"({self.fit.interpolation} interpolation)"
        if resize == self.size:
            return f"stretched to {size} {interpolation}"
        target = (
            f"{resize[0]} × {resize[1]}"
            if isinstance(resize, tuple)
            else f"a shorter side of {resize}"
        )
        return f"resized to {target} pixels {interpolation} and centre-cropped to {size}"

    @property
    def size(self) -> Size:
        return self.width, self.height

    def points(self, points: Points, original: Size) -> Points:
        """Move pixel coordinates of the original image, as displayed, into the frame."""
        corner, extent = self._placement(original)
        return corner + points * (extent / original)

    def original_points(self, points: Points, original: Size) -> Points:
        corner, extent = self._placement(original)
        return (points - corner) * original / extent

    def picture(
        self,
        picture: Image.Image,
        original: Size | None = None,
        padding: float | tuple[int, int, int] = PADDING,
    ) -> Image.Image:
        """Fit a picture of any resolution that covers an image of the `original` size."""
        corner, extent = self._placement(original or picture.size)
        if self.fit == "pad":
            canvas = Image.new(picture.mode, self.size, padding)
            inner = picture.resize((int(extent[0]), int(extent[1])), Image.Resampling.BILINEAR)
            canvas.paste(inner, (int(corner[0]), int(corner[1])))
            return canvas
        left, top = -corner / extent * picture.size
        if isinstance(self.fit, ResizeCrop):
            # A map is resized bilinearly whatever the fit, so that it stays within its range.
            interpolation = "bilinear" if picture.mode == "F" else self.fit.interpolation
            resample = Image.Resampling[interpolation.upper()]
            if extent.prod() > MAX_RESIZED_PIXELS:  # the same within rounding, in less memory
                right, bottom = (self.size - corner) / extent * picture.size
                return picture.resize(self.size, resample, (left, top, right, bottom))
            resized = picture.resize((int(extent[0]), int(extent[1])), resample)
            return resized.crop((*-corner, *(self.size - corner)))
        box = (left, top, picture.width - left, picture.height - top)
        return picture.resize(self.size, Image.Resampling.BILINEAR, box)

    def _placement(self, original: Size) -> tuple[Points, Points]:
        """Where the whole image lies in the frame: its top left corner, and its size."""
        frame, image = np.array(self.size, float), np.array(original, float)
        if self.fit == "stretch":
            return np.zeros(2), frame
        if isinstance(self.fit, ResizeCrop):
            extent = np.array(self.fit.get_resized_size(original), float)
            round_offset = np.floor if self.fit.rounding == "down" else np.round
            return -round_offset((extent - frame) / 2), extent
        if self.fit == "crop":
            extent = np.maximum(image * (frame / image).max(), frame)
            return (frame - extent) / 2, extent
        extent = np.maximum(np.round(image * (frame / image).min()), 1)
        return (frame - extent) // 2, extent
