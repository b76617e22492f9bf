"""The figures of the tests of attention, with a row for each model."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from explainee.attention.options import PAIRS
from explainee.attention.summary import weight_bins
from explainee.report.style import FAINT, INK, RIGHT, THEORY, WRONG

MODELS = {"bilstm": "BiLSTM", "average": "Average", "transformer": "DistilBERT"}
PAIR_WORDS = {
    "attention_gradient": "Attention with gradient",
    "attention_loo": "Attention with leave-one-out",
    "gradient_loo": "Gradient with leave-one-out",
}
AGAINST_THE_LARGEST = {
    "permuted_tvd": ("Shuffled: median change in output", 1),
    "adversarial_jsd": ("Adversary: JSD within ε", np.log(2)),
    "seed_jsd": ("Another seed: JSD", np.log(2)),
}
CLASS_COLOURS = (WRONG, RIGHT, THEORY, "#cc79a7", "#e69f00")
FEWEST_IN_A_VIOLIN = 10


def _grid(sentences: pd.DataFrame, **shared: Any) -> tuple[Figure, list[tuple[pd.DataFrame, Any]]]:
    models = list(sentences.groupby("encoder", sort=False))
    figure = Figure(figsize=(9, 0.7 + 1.7 * len(models)), layout="constrained")
    grid = figure.subplots(len(models), 3, squeeze=False, **shared)
    for (name, _), row in zip(models, grid, strict=True):
        row[0].set_ylabel(MODELS[str(name)], fontweight="bold")
    return figure, [(rows, axes) for (_, rows), axes in zip(models, grid, strict=True)]


def draw_correlations(sentences: pd.DataFrame) -> Figure:
    figure, rows = _grid(sentences, sharex=True, sharey="row")
    for some, axes in rows:
        classes = list(some.groupby("predicted_class"))
        classes = classes if len(classes) <= len(CLASS_COLOURS) else [("any", some)]
        for one, pair in zip(axes, PAIRS, strict=True):
            for (name, own), colour in zip(classes, CLASS_COLOURS, strict=False):
                taus, look = own[f"tau_{pair}"].dropna(), {"color": colour, "alpha": 0.5}
                one.hist(taus, np.linspace(-1, 1, 31), label=f"predicted {str(name)[:20]}", **look)
            one.axvline(some[f"tau_{pair}"].mean(), color=INK, lw=1)
            one.set(yticks=[], xlim=(-1, 1), xticks=np.linspace(-1, 1, 5))
        axes[0].legend(loc="upper left", fontsize=8, handlelength=1)
    for top, bottom, pair in zip(rows[0][1], rows[-1][1], PAIRS, strict=True):
        top.set_title(PAIR_WORDS[pair])
        bottom.set_xlabel("Kendall’s τ of a sentence")
    return figure


def draw_counterfactuals(sentences: pd.DataFrame) -> Figure:
    figure, rows = _grid(sentences, sharex="col", sharey="row")
    for some, axes in rows:
        bins = list(some.groupby(weight_bins(some["largest_weight"]), observed=False))
        for one, (measure, (_, most)) in zip(axes, AGAINST_THE_LARGEST.items(), strict=True):
            for place, (_, own) in enumerate(bins):
                _violin(one, own[measure].dropna().to_numpy(), place)
            one.set(xlim=(-0.02, most + 0.02), ylim=(-0.6, len(bins) - 0.4))
            if most < 1:
                one.axvline(most, color=FAINT, ls=":", lw=1)
            if some[measure].isna().all():
                one.text(most / 2, 1.5, "one seed only", ha="center", color=FAINT)
        axes[0].set_yticks(range(len(bins)), [f"{name} ({len(own):,})" for name, own in bins])
    for top, (title, _) in zip(rows[0][1], AGAINST_THE_LARGEST.values(), strict=True):
        top.set_title(title)
    figure.supylabel("Largest weight (count)", fontsize=9)
    return figure


def _violin(axes: Axes, values: np.ndarray, place: int) -> None:
    if len(values) >= FEWEST_IN_A_VIOLIN and np.ptp(values) > 1e-9:
        shape = axes.violinplot(
            values, [place], orientation="horizontal", widths=0.9, showextrema=False
        )
        shape["bodies"][0].set(facecolor=RIGHT, alpha=0.45)  # type: ignore[index]
    else:
        axes.plot(values, np.full(len(values), place), ".", color=RIGHT, alpha=0.45)
    if len(values):
        axes.plot(np.median(values), place, "|", color=INK, ms=12, mew=1.5)
