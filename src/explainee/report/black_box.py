"""Explained trees in one figure."""

import textwrap
from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from explainee.report.style import FAINT, INK, THEORY
from explainee.tabular.explaining import TableExplanation

MOST_FEATURES, CURVES, MOST_RULES = 9, 3, 10
Reference = Callable[[pd.DataFrame], np.ndarray]


def draw_explanation(
    found: TableExplanation, quantity: str, theory: Reference | None = None
) -> Figure:
    """`quantity` names the trees' output. `theory` predicts the same from the same features."""
    figure = Figure(figsize=(10, 9), layout="constrained")
    grid = figure.add_gridspec(3)
    top, middle, bottom = (figure.add_subfigure(grid[row]) for row in range(3))
    ranked = found.importance[:MOST_FEATURES][::-1]
    names = [textwrap.fill(str(name), 30, max_lines=2) for name in ranked["feature"]]
    first, *others = top.subplots(1, 3, sharey=True)
    first.barh(
        range(len(names)), ranked["importance"], 0.6, xerr=ranked["sd_between_folds"], color=FAINT
    )
    first.set_yticks(range(len(names)), names, fontsize=7.5, linespacing=0.9)
    first.set(xlabel="Rise in held-out squared error")
    first.locator_params(axis="x", nbins=4)
    _title(first, "Permutation importance")
    for axes, name, values in zip(
        others, ("Tree SHAP", "LIME"), (found.shap, found.lime), strict=True
    ):
        _attributions(axes, values[ranked["feature"]], found.features)
        axes.set(xlabel="Effect (red: a high value)")
        _title(axes, name)

    panels = middle.subplots(1, CURVES, sharey=True)
    for axes, feature in zip(panels, found.importance["feature"], strict=False):
        _dependence(axes, found, feature, theory)
    panels[0].set_ylabel(quantity)
    panels[0].legend()
    _title(panels[0], "Each row, and their mean")
    _rules(bottom.subplots(), found, theory)
    return figure


def _title(axes: Axes, text: str) -> None:
    axes.set_title(text, loc="left", fontweight="bold")


def _attributions(axes: Axes, values: pd.DataFrame, features: pd.DataFrame) -> None:
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(values))
    for height, name in enumerate(values):
        ranks = features[name].rank(method="dense")[values.index]
        axes.scatter(
            values[name], height + jitter, 7, ranks, cmap="coolwarm", lw=0, rasterized=True
        )
    axes.axvline(0, color=FAINT, lw=0.8, zorder=0)


def _dependence(
    axes: Axes, found: TableExplanation, feature: str, theory: Reference | None
) -> None:
    curves = found.curves[found.curves["feature"] == feature]
    lines = curves.pivot(index="value", columns="row", values="prediction")
    axes.plot(lines, color=FAINT, lw=0.4, alpha=0.35, rasterized=True)
    axes.plot(lines.mean(axis=1), color=INK, lw=2, label="Trees")
    if theory:
        means = [theory(found.features.assign(**{feature: value})).mean() for value in lines.index]
        axes.plot(lines.index, means, color=THEORY, lw=2, ls="--", label="Theory")
    axes.set_xlabel(feature)


def _rules(axes: Axes, found: TableExplanation, theory: Reference | None) -> None:
    table = found.rules[["outcome", "rows"]].assign(error=found.rules["error"].map("{:.0%}".format))
    if theory:
        predictions = {"trees": found.model.predict(found.features.to_numpy())}
        both = pd.DataFrame(predictions | {"theory": theory(found.features)})
        table = table.join(both.groupby(found.rule_of_row.to_numpy()).mean().map("{:+.3f}".format))
    rules = found.rules["rule"].map(lambda text: textwrap.shorten(text, 100, placeholder=" …"))
    table = pd.concat([rules, table], axis=1)[found.rules["rows"] > 0]
    shown, widths = table[:MOST_RULES], [0.62] + [0.075] * (table.shape[1] - 1)
    cells = shown.astype(str).to_numpy().tolist()
    drawn = axes.table(
        cells,
        colLabels=list(shown.columns),
        colWidths=widths,
        cellLoc="left",
        colLoc="left",
        loc="upper left",
        edges="B",
    )
    drawn.auto_set_font_size(False)
    for cell in drawn.get_celld().values():
        cell.set(edgecolor=FAINT, linewidth=0.4, height=1 / (MOST_RULES + 1.5))
        cell.PAD = 0.004 / cell.get_width()
        cell.set_fontsize(8)
    more = f": the first {MOST_RULES} of {len(table)}" if len(table) > MOST_RULES else ""
    _title(axes, f"Rules, tried in order{more}")
    axes.set_axis_off()
