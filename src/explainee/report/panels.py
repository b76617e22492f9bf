"""The paper's four panels."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from explainee.report.gallery import short
from explainee.report.style import FAINT, INK, MOST_VECTOR_TRIALS, OUTCOMES, THEORY, opacity
from explainee.statistics.bootstrap import mean_interval
from explainee.statistics.hypotheses import PAPER_RIVALS
from explainee.statistics.results import Results
from explainee.theory.variants import VARIANTS

STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"))


def draw_panels(results: Results, seed: int) -> Figure:
    figure = Figure(figsize=(9, 7.4), layout="constrained")
    axes = figure.subplots(2, 2).ravel()
    for panel, column, label in zip(
        axes, ("observed", "predicted"), ("Explanation", "Model"), strict=False
    ):
        if results.design.has_control:
            _change(panel, results.trials, column, label, seed)
        else:
            _draw_by_explainer(panel, results.trials, column, seed)
        is_verification = results.design.task == "verification"
        answer = "judge the AI rightly" if is_verification else "name the AI’s class"
        panel.set(ylim=(-0.03, 1.12), yticks=np.linspace(0, 1, 5), ylabel=f"Share who {answer}")
    _agreement(axes[2], results)
    _errors(axes[3], results)
    titles = ("Observed fidelity", "Predicted fidelity", "Trial by trial", "Held-out error")
    for panel, letter, title in zip(axes, "ABCD", titles, strict=True):
        panel.set_title(f"{letter}   {title}", loc="left", fontweight="bold")
    return figure


def _change(axes: Axes, trials: pd.DataFrame, column: str, label: str, seed: int) -> None:
    many, alpha = len(trials) > MOST_VECTOR_TRIALS, opacity(trials)
    for left, (correct, name, colour) in zip((0, 2), OUTCOMES, strict=True):
        values = trials.loc[trials["ai_correct"] == correct, ["prior", column]].to_numpy()
        axes.text(left + 0.5, 1.05, f"{name} ({len(values):,})", color=colour, ha="center")
        if not len(values):
            continue
        x = np.array([left, left + 1]) + np.random.default_rng(0).uniform(
            -0.07, 0.07, (len(values), 1)
        )
        lines = LineCollection(
            list(np.dstack([x, values])),
            color=colour,
            lw=0.6,
            alpha=0.25 * alpha,
            rasterized=many,
        )
        axes.add_collection(lines)
        axes.scatter(x, values, s=9, color=colour, alpha=0.55 * alpha, lw=0, rasterized=many)
        low, high = np.transpose([mean_interval(arm, seed) for arm in values.T])
        axes.vlines([left, left + 1], low, high, color=INK, lw=2, zorder=3)
        axes.plot([left, left + 1], values.mean(axis=0), "o-", color=INK, mfc="white", zorder=4)
    axes.set_xticks(range(4), ["Control", label] * 2)
    axes.set_xlim(-0.45, 3.45)


def _draw_by_explainer(axes: Axes, trials: pd.DataFrame, column: str, seed: int) -> None:
    """For a study without a control condition, which has no change to draw."""
    explainer = trials.get("explainer", pd.Series("", trials.index))
    names, generator = sorted(set(explainer)), np.random.default_rng(0)
    for stratum, (correct, label, colour) in enumerate(OUTCOMES):
        in_stratum, first = trials["ai_correct"] == correct, stratum * len(names)
        title = f"{label} ({in_stratum.sum():,})"
        axes.text(first + (len(names) - 1) / 2, 1.05, title, color=colour, ha="center")
        for position, name in enumerate(names, start=first):
            values = trials[column][in_stratum & (explainer == name)]
            if values.empty:
                continue
            x = position + generator.uniform(-0.15, 0.15, len(values))
            points = axes.scatter(x, values, s=12, color=colour, alpha=0.55 * opacity(trials), lw=0)
            points.set_rasterized(len(trials) > MOST_VECTOR_TRIALS)
            axes.vlines(position, *mean_interval(values, seed), color=INK, lw=2, zorder=3)
            axes.plot(position, values.mean(), "o", color=INK, mfc="white", zorder=4)
    is_slanted = len(names) > 2
    axes.set_xticks(
        range(2 * len(names)),
        [short(name) for name in names] * 2,
        rotation=40 if is_slanted else 0,
        ha="right" if is_slanted else "center",
    )
    axes.set_xlim(-0.5, 2 * len(names) - 0.5)


def _agreement(axes: Axes, results: Results) -> None:
    trials = results.trials
    axes.plot([0, 1], [0, 1], color=FAINT, lw=0.8, zorder=0)
    for correct, name, colour in OUTCOMES:
        some = trials[trials["ai_correct"] == correct]
        points = axes.scatter(some["predicted"], some["observed"], s=18, color=colour, lw=0)
        points.set(alpha=0.7 * opacity(trials), label=name)
        points.set_rasterized(len(trials) > MOST_VECTOR_TRIALS)
    for handle in axes.legend(loc="lower right").legend_handles:
        if handle:
            handle.set_alpha(1)
    rho = results.hypotheses.set_index("hypothesis")["statistic"]["spearman"]
    if not np.isnan(rho):
        axes.text(0.02, 0.97, f"Spearman’s ρ = {rho:.2f}")
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    axes.set(xlabel="Predicted fidelity", ylabel="Observed fidelity")


def _errors(axes: Axes, results: Results) -> None:
    models = results.models[results.models["model"].isin(VARIANTS)]
    tests = results.hypotheses.set_index("hypothesis")
    names = list(models["model"])
    labels = [VARIANTS[name].label.replace(" ", "\n") for name in names]
    axes.bar(
        labels,
        models["loo_mse"],
        0.6,
        color=[THEORY if n == "full" else "#c5cad3" for n in names],
    )
    axes.vlines(range(len(names)), models["loo_mse_low"], models["loo_mse_high"], color=INK)
    top = max(models["loo_mse_high"].max(), 1e-6)
    rivals = sorted(PAPER_RIVALS.items(), key=lambda test: names.index(test[1]))
    for level, (hypothesis, rival) in enumerate(rivals, start=1):
        ends, height = [names.index("full"), names.index(rival)], top * (1 + 0.1 * level)
        axes.plot(
            np.repeat(ends, 2), height - top * np.array([0.02, 0, 0, 0.02]), color=INK, lw=0.7
        )
        mark = _mark(tests["p_value"][hypothesis], tests["statistic"][hypothesis])
        axes.text(float(np.mean(ends)), height + 0.005 * top, mark, ha="center", va="bottom")
    axes.set(ylim=(0, top * (1.15 + 0.1 * len(rivals))), ylabel="Leave-one-out mean squared error")


def _mark(p_value: float, t: float) -> str:
    if np.isnan(p_value):
        return "no test"
    stars = next((stars for level, stars in STARS if p_value < level), "")
    return f"{stars} full is worse" if stars and t > 0 else stars or "n.s."
