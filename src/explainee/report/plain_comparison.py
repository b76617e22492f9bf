"""The chart and the verdict of a comparison in which readability cannot be predicted."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from explainee.audits.listing import measures
from explainee.report.findings import Finding
from explainee.report.recommendation import failures, listed, with_interval
from explainee.report.style import FAINT, THEORY

CHARTED = ("pointing", "mass_inside", "faithfulness", "attack_overlap")


def draw_measures(explainers: pd.DataFrame) -> Figure:
    names = [name for name in CHARTED if name in explainers]
    figure = Figure(figsize=(9.5, 1 + 0.3 * len(explainers)), layout="constrained")
    colours, places = (
        [FAINT if one else THEORY for one in explainers["control"]],
        range(len(explainers)),
    )
    row = figure.subplots(1, max(1, len(names)), sharey=True, squeeze=False)[0]
    for axes, name in zip(row, names, strict=False):
        axes.hlines(
            places, explainers[f"{name}_low"], explainers[f"{name}_high"], colours, alpha=0.5
        )
        axes.scatter(explainers[name], places, color=colours, s=22)
        axes.set_title(measures()[name].label)
    row[0].set_yticks(places, explainers["explainer"])
    row[0].set_ylim(len(explainers) - 0.5, -0.5)
    return figure


def plain_verdict(explainers: pd.DataFrame) -> Finding:
    table: Any = explainers.set_index("explainer")
    own = table[~table["control"]]
    if own.empty or "pointing" not in own:
        return Finding("The maps were audited, but no outlines judge them.", " ".join(_trust(own)))
    control, best = table.index[table["control"]][0], own.iloc[0]
    better = list(own.index[own["pointing_gain_low"] > 0])
    headline = "No map clearly points at the outline more often than one that ignores the model."
    if better:
        verb = "point" if len(better) > 1 else "points"
        headline = (
            f"{listed(better)} {verb} at the outline more often than a map that ignores the model."
        )
    ours, theirs = (with_interval(one, "pointing", ".2f") for one in (best, table.loc[control]))
    detail = (
        f"The share of peaks inside it is {ours} for {own.index[0]}, and {theirs} for {control}."
    )
    return Finding(headline, " ".join([detail, *_trust(own)]))


def _trust(own: pd.DataFrame) -> Iterator[str]:
    if "faithfulness_gain_low" in own:
        faithful = listed(list(own.index[own["faithfulness_gain_low"] > 0]) or ["none"])
        yield f"Clearly more faithful to the study’s model than any control: {faithful}."
    for audit in ("randomisation", "attack"):
        if failing := [str(name) for name, row in own.iterrows() if failures(row).get(audit)]:
            yield f"Clearly failing under {audit}: {listed(failing)}."
