"""How well each trained model classifies the test images."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from explainee.report.style import FAINT, THEORY
from explainee.sections.material import Made, Material
from explainee.statistics.classification import auc_table


def classifiers(material: Material) -> Made:
    scores = {name: np.load(folder / "scores.npy") for name, folder in material.folders.items()}
    examples = material.examples.table
    table = auc_table(examples, scores, material.seed)
    table.insert(1, "kind", [material.card(name).architecture.recipe["kind"] for name in scores])
    counts = examples.groupby("split")[["image", "group"]].nunique().to_dict("index")
    return Made(table, _draw(table), {"counts": counts})


def _draw(table: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(6, 0.8 + 0.3 * len(table)), layout="constrained")
    axes = figure.subplots()
    axes.hlines(table["classifier"], table["low"], table["high"], color=THEORY, alpha=0.5)
    axes.plot(table["test_auc"], table["classifier"], "o", color=THEORY)
    axes.axvline(0.5, color=FAINT, ls=":")
    axes.set(xlabel="Test AUC, with its 95% interval", ylim=(len(table) - 0.5, -0.5))
    return figure
