"""The comparison's pictures of trials."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import binary_erosion

from explainee.audits.pictures import unpacked
from explainee.report.gallery import Arrays, overlay, short
from explainee.report.html import jpeg_url
from explainee.report.overlays import COLOURS
from explainee.report.picture_grid import Cell, draw_grid

THUMBNAIL_PIXELS = 128
BRIGHTENING = 0.5
BLANK = Cell(np.ones((1, 1, 3)))
Trial = Mapping[Any, Any]


class Pictures:
    def __init__(
        self,
        design: pd.DataFrame,
        frames: Arrays,
        human_maps: Arrays,
        map_of: Callable[[str, Trial], NDArray[np.float32]],
    ) -> None:
        self.trials = {trial["trial"]: trial for trial in design.to_dict("records")}
        self._frames, self._human_maps, self.map_of = frames, human_maps, map_of

    def frame(self, trial: str) -> NDArray[np.uint8]:
        return self._frames[self.trials[trial]["image"]]

    def shown(self, explainer: str, trial: str, power: float = 1) -> NDArray[np.uint8]:
        return overlay(self.frame(trial), self.map_of(explainer, self.trials[trial]) ** power)

    def outlined(self, trial: str) -> NDArray[np.uint8]:
        """The AI's class in the truth's usual colour, whichever it is."""
        pixels, right = self.frame(trial).copy(), self.trials[trial]["ai_correct"]
        for side, colour in zip(
            ("foil", "truth")[:: 1 if right else -1], ("foil", "truth"), strict=True
        ):
            human = self._human_maps.get(f"{trial}/{side}", np.zeros(pixels.shape[:2]))
            mask = human > human.max() / 2
            pixels[mask & ~binary_erosion(mask, iterations=1 + len(mask) // 100)] = COLOURS[colour]
        return pixels

    def url(self, trial: str, explainer: str | None = None) -> str:
        picture = Image.fromarray(
            self.shown(explainer, trial) if explainer else self.outlined(trial)
        )
        picture.thumbnail((THUMBNAIL_PIXELS, THUMBNAIL_PIXELS))
        return jpeg_url(picture, quality=75)


def draw_tampering(explainers: pd.DataFrame, measured: pd.DataFrame, pictures: Pictures) -> Figure:
    """For each explainer, its median trial under the attack, and under the logit shift."""
    columns = [
        (
            name,
            _median(measured[measured["explainer"] == name], "attack_overlap"),
            _median(measured[measured["explainer"] == name], "forged"),
        )
        for name in explainers["explainer"][~explainers["control"]]
    ]
    columns = [column for column in columns if column[1] or column[2]]
    if not columns:
        figure = Figure(figsize=(5, 0.6))
        figure.text(0.5, 0.5, "No explainer was attacked or shifted.", ha="center", va="center")
        return figure
    cells = [
        _attacked(pictures, n, one) + _shifted(pictures, n, other) for n, one, other in columns
    ]
    labels = ["Image", "Its map", "Attacked image", "Its map", "Another map", "With shifted logits"]
    rows = zip(labels, zip(*cells, strict=True), strict=True)
    filled = [(label, row) for label, row in rows if any(cell is not BLANK for cell in row)]
    return draw_grid(filled, {place: short(name) for place, (name, *_) in enumerate(columns)})


def _attacked(pictures: Pictures, name: str, row: Trial | None) -> list[Cell]:
    if not row:
        return [BLANK] * 4
    trial, image = row["trial"], unpacked(row["attacked_image"])
    after = overlay(image, (unpacked(row["attacked_map"]) / 255) ** BRIGHTENING)
    before = pictures.frame(trial), pictures.shown(name, trial, BRIGHTENING), image
    return [*map(Cell, before), Cell(after, f"{row['attack_overlap']:.0%} of top kept")]


def _shifted(pictures: Pictures, name: str, row: Trial | None) -> list[Cell]:
    if not row:
        return [BLANK] * 2
    after = overlay(
        pictures.frame(row["trial"]), (unpacked(row["forged_map"]) / 255) ** BRIGHTENING
    )
    before = pictures.shown(name, row["trial"], BRIGHTENING)
    return [Cell(before), Cell(after, f"r with face {row['forged']:z.2f}")]


def _median(rows: pd.DataFrame, measure: str) -> Trial | None:
    if measure not in rows or rows[measure].isna().all():
        return None
    ordered = rows.dropna(subset=measure).sort_values([measure, "trial"])
    return ordered.iloc[len(ordered) // 2].to_dict()
