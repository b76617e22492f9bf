"""Example trials: the image, the AI's maps, and the two human maps."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from explainee.report.style import RIGHT, WRONG
from explainee.stimuli.task import get_task

Arrays = Mapping[str, NDArray[Any]]
EXAMPLES_PER_OUTCOME = 3
CELL_INCHES = 1.45


def examples(trials: pd.DataFrame) -> pd.DataFrame:
    """Wrong and then right trials, evenly spaced from the most helpful map to the least."""
    order = (trials["similarity_other"] - trials["similarity_ai"]).fillna(0).argsort(kind="stable")
    picked = []
    for _, some in trials.iloc[order].groupby("ai_correct"):
        count = min(EXAMPLES_PER_OUTCOME, len(some))
        picked.append(some.iloc[np.linspace(0, len(some) - 1, count).round().astype(int)])
    return pd.concat(picked)


def draw_gallery(
    trials: pd.DataFrame, frames: Arrays, maps: Mapping[str, Arrays], human_maps: Arrays
) -> Figure:
    """The second row has each trial's shown map. Explainers that no trial showed follow it."""
    chosen, shown = examples(trials).to_dict("records"), set(trials["explainer"])
    others = [
        name for name in maps if name not in shown and all(t["trial"] in maps[name] for t in chosen)
    ]
    is_verification = get_task(trials) == "verification"
    rows = ["Image", "Shown map" if len(shown) > 1 else f"{min(shown)} (shown)", *others]
    rows += (
        ["The class’s region", "The rest"]
        if is_verification
        else ["Truth’s region", "Foil’s region"]
    )
    height, width = frames[chosen[0]["image"]].shape[:2]
    size = (
        0.5 + CELL_INCHES * max(len(chosen), 4),
        0.9 + (CELL_INCHES * height / width + 0.2) * len(rows),
    )
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(len(rows), len(chosen), squeeze=False)
    for column, trial in zip(grid.T, chosen, strict=True):
        pixels, correct = frames[trial["image"]], trial["ai_correct"]
        outcome, title = "right" if correct else "wrong", f"{short(trial['trial'])}\nAI "
        if is_verification:
            title += outcome
        else:
            title += f"{outcome}:\n{short(trial['truth_name' if correct else 'foil_name'])}"
        column[0].set_title(title, color=RIGHT if correct else WRONG, fontsize=8)
        prior = f"{trial['prior']:.2f} → " if "prior" in trial else ""
        _cell(column[0], pixels, None, f"fidelity {prior}{trial['observed']:.2f}")
        for axes, name in zip(column[1:-2], [trial["explainer"], *others], strict=True):
            values, caption = maps[name][trial["trial"]], ""
            if name in shown:
                source = short(name) if len(shown) > 1 else ""
                caption = f"{source} predicts {trial['predicted']:.2f}".strip()
            _cell(axes, pixels, values, caption if values.any() else "constant map")
        for axes, side in zip(column[-2:], ("truth", "foil"), strict=True):
            cosine = trial["similarity_ai" if (side == "truth") == correct else "similarity_other"]
            name = "" if is_verification and side == "foil" else trial[f"{side}_name"]
            caption = short(name) + ("" if np.isnan(cosine) else f"  {cosine:.2f}")
            _cell(axes, pixels, human_maps[f"{trial['trial']}/{side}"], caption)
    for axes, label in zip(grid[:, 0], rows, strict=True):
        axes.set_ylabel(textwrap.fill(label, 20), fontsize=8, fontweight="bold")
    return figure


def short(text: str) -> str:
    return text if len(text) <= 18 else f"{text[:8]}…{text[-9:]}"


def overlay(pixels: NDArray[np.uint8], values: NDArray[np.floating]) -> NDArray[np.uint8]:
    """A map in colour over its image in grey."""
    heat = colormaps["inferno"](values, bytes=True)[..., :3]
    return np.asarray(0.7 * heat + 0.3 * pixels.mean(axis=2, keepdims=True), np.uint8)


def _cell(axes: Axes, pixels: NDArray[Any], values: NDArray[Any] | None, caption: str) -> None:
    axes.imshow(pixels if values is None else overlay(pixels, values), interpolation="none")
    axes.set(xticks=[], yticks=[], frame_on=False)
    axes.set_xlabel(caption, fontsize=7.5, labelpad=2)
