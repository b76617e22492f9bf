"""Every explainer's maps at a glance, with the empty ones flagged."""

import math
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from explainee.report.gallery import Arrays, overlay, short
from explainee.report.style import WARNING

COLUMNS = 15
MOST_TRIALS = 90
CELL_PIXELS, GAP_PIXELS = 96, 3
WIDTH_INCHES = 9


def draw_contact_sheet(
    trials: pd.DataFrame, frames: Arrays, maps: Mapping[str, Arrays], empty: Collection[str]
) -> Figure:
    """The trials in order, or as many as fit. Those with an `empty` map always have a place."""
    by_priority = trials.iloc[(~trials["trial"].isin(empty)).argsort(kind="stable")]
    chosen = {
        name: by_priority[by_priority["trial"].isin(list(arrays))][:MOST_TRIALS].sort_index()
        for name, arrays in maps.items()
    }
    rows = math.ceil(max(map(len, chosen.values())) / COLUMNS)
    height = len(maps) * (0.35 + rows * WIDTH_INCHES / COLUMNS)
    figure = Figure(figsize=(WIDTH_INCHES, height), layout="constrained")
    for (axes,), name in zip(figure.subplots(len(maps), squeeze=False), maps, strict=True):
        listed = list(chosen[name][["trial", "image"]].itertuples(index=False))
        sheet = Image.new("RGB", (COLUMNS * CELL_PIXELS, rows * CELL_PIXELS), "white")
        for place, (trial, image) in enumerate(listed):
            values, (top, left) = (
                maps[name][trial],
                np.multiply(divmod(place, COLUMNS), CELL_PIXELS),
            )
            thumbnail = Image.fromarray(overlay(frames[image], values))
            thumbnail.thumbnail((CELL_PIXELS - GAP_PIXELS,) * 2)
            sheet.paste(thumbnail, (int(left), int(top)))
            if not values.any():
                centre = left + thumbnail.width / 2, top + thumbnail.height / 2
                flag = axes.text(*centre, f"EMPTY\n{short(trial)[-9:]}", ha="center", va="center")
                flag.set(color="white", fontsize=6, bbox={"color": WARNING, "pad": 1})
        axes.imshow(sheet, interpolation="none")
        axes.set_axis_off()
        axes.set_title(f"{name}: {len(listed)} of {len(trials):,} trials", loc="left", fontsize=9)
    return figure
