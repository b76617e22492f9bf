"""A page of drawings over their images, on which a wrong frame is obvious."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw
from scipy.ndimage import binary_erosion

from explainee.origin import DataOrigin
from explainee.regions.rasterize import drawers_masks, unpacked
from explainee.report.html import jpeg_url, templates
from explainee.stimuli.frame import PADDING, Frame
from explainee.stimuli.images import load_image
from explainee.stimuli.task import get_task

MOST_TRIALS, MOST_DRAWERS = 120, 12
SIDE_PIXELS = 280
COLOURS = {"truth": (0, 200, 255), "foil": (255, 150, 0), "excluded": (255, 0, 90)}


def overlays_page(
    name: str,
    trials: pd.DataFrame,
    images: Path | None,
    frame: Frame,
    drawings: pd.DataFrame,
    origin: DataOrigin,
) -> str:
    drawn = trials[trials["trial"].isin(drawings["trial"].unique()) & (trials["width"] > 0)]
    # Turned and oblong images show a wrong frame best.
    telling = (drawn["orientation"] > 1) * 100 + np.abs(np.log(drawn["width"] / drawn["height"]))
    chosen = drawn.loc[telling.nlargest(MOST_TRIALS).index].sort_index()
    by_trial = drawings.groupby("trial")
    cells = [
        trial
        | {"picture": jpeg_url(_overlay(trial, images, frame, by_trial.get_group(trial["trial"])))}
        for trial in chosen.to_dict("records")
    ]
    about = {
        "total": len(drawn),
        "colours": COLOURS,
        "most_drawers": MOST_DRAWERS,
        "has_foil": get_task(trials) == "choice",
    }
    page = templates().get_template("check.html")
    return page.render(name=name, cells=cells, frame=frame, study=origin, **about)


def _overlay(
    trial: dict[Any, Any], images: Path | None, frame: Frame, drawings: pd.DataFrame
) -> Image.Image:
    """The whole image, with what the frame crops away dimmed."""
    size = trial["width"], trial["height"]
    width, height = (max(1, round(side * SIDE_PIXELS / max(size))) for side in size)
    small = Frame(width, height)
    picture = Image.new("RGB", small.size, PADDING)
    if images:
        picture = small.picture(load_image(images / trial["image"]))
    corners = frame.original_points(np.array([(0, 0), frame.size], float), size)
    light = Image.new("L", small.size, 90)
    ImageDraw.Draw(light).rectangle(small.points(corners, size).ravel().tolist(), 230)
    pixels = np.array(Image.composite(picture, Image.new("RGB", small.size), light))
    some = drawings.groupby(["side", "excluded"]).head(MOST_DRAWERS)
    masks = drawers_masks([unpacked(polygons) for polygons in some["polygons"]], size, small)
    for mask, side, excluded in zip(masks, some["side"], some["excluded"], strict=True):
        inner = binary_erosion(mask, iterations=2 if len(masks) < 6 else 1)
        pixels[mask & ~inner] = COLOURS["excluded" if excluded else side]
    return Image.fromarray(pixels)
