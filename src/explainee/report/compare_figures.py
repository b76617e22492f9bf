"""The comparison's charts."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from explainee.report.style import FAINT, INK, RIGHT, THEORY, WRONG

LABEL_PLACES = [(x * far, y * far) for far in (1, 2.5, 4) for y in (5, -5) for x in (6, -6)]


def draw_chart(explainers: pd.DataFrame) -> Figure:
    """Readability against faithfulness; without a network, against the mass in the outline."""
    figure = Figure(figsize=(9.5, max(4.6, 1.4 + 0.27 * len(explainers))), layout="constrained")
    chart, split = figure.subplots(1, 2, width_ratios=[5, 3])
    audited = "faithfulness" in explainers
    across, rows = "faithfulness" if audited else "mass_inside", explainers.to_dict("records")
    assumed = explainers["lambda_and_prior"].iloc[0] == "assumed"
    basis = f"λ = {explainers['lambda'].iloc[0]:.3g}, " + (
        "even prior; both assumed" if assumed else "fitted"
    )
    for row in rows:
        colour, hollow = FAINT if row["control"] else THEORY, row["extrapolated"] and not assumed
        bars = {"xerr": _bar(row, across), "yerr": _bar(row, "predicted_fidelity")}
        point = row[across], row["predicted_fidelity"]
        chart.errorbar(*point, **bars, color=colour, alpha=0.4, linewidth=0.9)
        chart.plot(
            *point, "s" if row["control"] else "o", color=colour, mfc="white" if hollow else colour
        )
    chart.set(
        xlabel="Faithfulness: insertion less deletion" if audited else "Mass in the outline",
        ylabel=f"Readability: predicted fidelity\n({basis})",
    )
    chart.set_title("A. Up and to the right is better", loc="left")
    chart.margins(0.12)

    for group, label, colour, shift in (
        ("right", "AI right", RIGHT, -0.14),
        ("wrong", "AI wrong", WRONG, 0.14),
    ):
        measure = f"predicted_fidelity_{group}"
        bars = {"xerr": np.hstack([_bar(row, measure) for row in rows])}
        places = np.arange(len(rows)) + shift
        split.errorbar(
            explainers[measure], places, **bars, fmt="o", ms=4, color=colour, label=label
        )
    split.set_yticks(range(len(rows)), explainers["explainer"])
    for tick, row in zip(split.get_yticklabels(), rows, strict=True):
        tick.set(color=FAINT if row["control"] else INK)
    split.set(xlabel="Predicted fidelity", ylim=(len(rows) - 0.4, -1.4))
    split.set_title("B. By the AI’s answer", loc="left")
    split.legend(loc="upper center", ncols=2, borderaxespad=0, handletextpad=0.2, columnspacing=1)
    _name_points(
        chart, [(row["explainer"], row[across], row["predicted_fidelity"]) for row in rows]
    )
    return figure


def _bar(row: dict[Any, Any], measure: str) -> np.ndarray:
    ends = np.array([[row[f"{measure}_low"]], [row[f"{measure}_high"]]])
    return np.asarray(np.nan_to_num(np.abs(ends - row[measure])))


def _name_points(axes: Axes, points: list[tuple[str, float, float]]) -> None:
    """Each name takes the nearest place that covers least of the others."""
    figure: Any = axes.figure
    figure.draw_without_rendering()
    centres = axes.transData.transform([point[1:] for point in points])
    taken = [Bbox([centre - 4, centre + 4]) for centre in centres if np.isfinite(centre).all()]
    for name, *point in points:
        label = axes.annotate(
            name, (point[0], point[1]), (0, 0), textcoords="offset points", fontsize=8
        )
        label.set_in_layout(False)

        def covered(place: tuple[float, float], label: Any = label) -> int:
            label.set(
                ha="left" if place[0] > 0 else "right", va="bottom" if place[1] > 0 else "top"
            )
            label.xyann = place
            box = label.get_window_extent()
            return int(box.count_overlaps(taken) + 4 - axes.bbox.count_contains(box.corners()))

        best = min(LABEL_PLACES, key=covered)
        covered(best)
        taken.append(label.get_window_extent())
        if best not in LABEL_PLACES[:4]:
            leader = {"arrowstyle": "-", "color": FAINT, "linewidth": 0.6, "shrinkA": 0}
            axes.annotate("", label.xy, best, textcoords="offset points", arrowprops=leader)


def draw_disagreement(disagreement: pd.DataFrame) -> Figure:
    names, rhos = disagreement.columns[1:], disagreement.iloc[:, 1:].to_numpy(float)
    side = 2 + 0.42 * len(names)
    figure = Figure(figsize=(side, 0.85 * side), layout="constrained")
    axes = figure.subplots()
    below = np.where(np.tri(len(names), k=-1, dtype=bool), rhos, np.nan)[1:, :-1]
    axes.imshow(below, cmap="RdBu", vmin=-1, vmax=1)
    for row, column in np.argwhere(np.isfinite(below)):
        rho = below[row, column]
        text = f"{rho:z.2f}".replace("0.", ".").replace("-", "−")
        axes.text(
            column, row, text, ha="center", va="center", size=8, c="w" if abs(rho) > 0.6 else INK
        )
    axes.set_xticks(
        range(len(names) - 1), names[:-1], rotation=40, ha="right", rotation_mode="anchor"
    )
    axes.set_yticks(range(len(names) - 1), names[1:])
    axes.tick_params(length=0)
    axes.set_frame_on(False)
    return figure
