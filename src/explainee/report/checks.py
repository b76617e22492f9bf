"""The sound analysis in one figure: every model's error, and the test of map content."""

import textwrap

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from explainee.report.style import FAINT, INK, MOST_VECTOR_TRIALS, OUTCOMES, THEORY, opacity
from explainee.statistics.models import labels
from explainee.statistics.results import Results
from explainee.theory.rivals import BLIND

BLIND_COLOUR = "#8a5a9e"
FLOORS = {
    "mse": {"floor_mse": "noise floor", "floor_mse_from_prior": "with the prior’s noise"},
    "log_loss": {"floor_log_loss": "noise floor"},
}


def draw_checks(results: Results) -> Figure:
    if results.comparisons.empty:
        figure = Figure(figsize=(9, 1.2))
        figure.text(0.5, 0.4, f"The sound analysis {results.effects['note'][0]}.", ha="center")
        return figure
    figure = Figure(figsize=(10.5, 4.6), layout="constrained")
    mse, log_loss, change = figure.subplots(1, 3, width_ratios=[1, 1, 1.35])
    effects = results.effects.set_index("effect")["estimate"]
    order = results.comparisons.query("measure == 'mse'").sort_values("error")["model"]
    for axes, measure in ((mse, "mse"), (log_loss, "log_loss")):
        rows = results.comparisons[results.comparisons["measure"] == measure].set_index("model")
        _errors(
            axes, rows.loc[order], effects.filter(list(FLOORS[measure])).rename(FLOORS[measure])
        )
    mse.set_yticks(range(len(order)), order.map(labels()))
    for label, name in zip(mse.get_yticklabels(), order, strict=True):
        label.set_color(_colour(name))
    mse.set_xlabel("Mean squared error")
    log_loss.set(yticks=[], xlabel="Log loss")
    _draw_added_variable(change, results)
    titles = "A   Held-out error", "B   Held-out log loss", "C   Map content across trials"
    for axes, title in zip((mse, log_loss, change), titles, strict=True):
        axes.set_title(title, loc="left", fontweight="bold")
    return figure


def _colour(model: str) -> str:
    return THEORY if model == "full" else BLIND_COLOUR if model in (*BLIND, "prior_only") else INK


def _errors(axes: Axes, rows: pd.DataFrame, floors: pd.Series) -> None:
    full, heights, colours = rows["error"]["full"], range(len(rows)), list(map(_colour, rows.index))
    axes.axvline(full, color=THEORY, lw=0.8)
    axes.hlines(heights, full + rows["low"], full + rows["high"], colors=colours, lw=1.2)
    axes.scatter(rows["error"], heights, 22, colours, zorder=3)
    for (name, floor), style in zip(floors.items(), ("--", ":"), strict=False):
        axes.axvline(floor, color=FAINT, ls=style, lw=1.2, label=name)
    if len(floors):
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), fontsize=8)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.locator_params(axis="x", nbins=4)


def _draw_added_variable(axes: Axes, results: Results) -> None:
    trials, test = results.trials, results.effects.iloc[0]
    if test["note"]:
        axes.text(0.5, 0.5, textwrap.fill(f"The test {test['note']}.", 36), ha="center")
        axes.set_axis_off()
        return
    for correct, name, colour in OUTCOMES:
        subset = trials[trials["ai_correct"] == correct]
        points = axes.scatter(
            subset["adjusted_difference"], subset["adjusted_log_odds"], 18, colour
        )
        points.set(alpha=0.7 * opacity(trials), label=name, linewidth=0)
        points.set_rasterized(len(trials) > MOST_VECTOR_TRIALS)
    axes.axline((0, 0), slope=test["estimate"], color=INK, lw=1, zorder=0)
    axes.axhline(0, color=FAINT, lw=0.4, zorder=0)
    outcome = "Change in log-odds" if results.design.has_control else "Log-odds"
    axes.set(xlabel="Similarity difference, adjusted", ylabel=f"{outcome} of fidelity, adjusted")
    legend = axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2, fontsize=8)
    for handle in filter(None, legend.legend_handles):
        handle.set_alpha(1)
