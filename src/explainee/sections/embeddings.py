"""The trials' images, placed by what a layer makes of them."""

from typing import Any

import pandas as pd
import torch
from matplotlib import colormaps
from matplotlib.figure import Figure
from torch import Tensor

from explainee.explainers.layers import find_feature_layer
from explainee.inspection.activations import activations
from explainee.inspection.options import Activations, Embeddings
from explainee.inspection.projections import project
from explainee.jobs.section_stages import MAIN
from explainee.report.gallery import short
from explainee.report.style import FAINT, INK, RIGHT, WRONG
from explainee.sections.material import Made, Material

MOST_IMAGES, MOST_CLASSES, CELLS = 3000, 8, 4
LABELS = {"pca": "PCA", "tsne": "t-SNE", "umap": "UMAP"}


def embeddings(material: Material) -> Made:
    options, trials = material.job.setting("options", Embeddings), material.trials[:MOST_IMAGES]
    parts = []
    for source in dict.fromkeys(options.of):
        features, wrong = _features(material, source, trials)
        model = source.model or material.card(MAIN).architecture.name
        for method in dict.fromkeys(options.methods):
            places, trusted = project(features.double().numpy(), method, material.seed)
            about = {"model": model, "layer": source.layer or "last features", "method": method}
            found: dict[str, Any] = {
                "wrong": wrong,
                "x": places[:, 0],
                "y": places[:, 1],
                "trustworthiness": trusted,
            }
            parts.append(trials[["image", "truth_name"]].assign(**about, **found))
    table = pd.concat(parts, ignore_index=True).rename(columns={"truth_name": "label"})
    return Made(table, _draw(table), {"images": len(trials)})


@torch.no_grad()
def _features(
    material: Material, source: Activations, trials: pd.DataFrame
) -> tuple[Tensor, list[bool]]:
    """Also whether this model prefers each trial's foil."""
    name = source.model or MAIN
    network, classes = (
        material.network(name),
        material.card(name).classes(material.job.settings["classes"]),
    )
    layer, features, wrong = activations(network, source.layer), [], []
    for first in range(0, len(trials), network.batch_size):
        batch = trials[first : first + network.batch_size]
        images = material.images(name, batch)
        values = layer(images)
        if source.layer and values.ndim == 4 and values.shape[2:].numel() > 1:
            values = find_feature_layer(network, source.layer).layout.get_maps(values)
            values = torch.nn.functional.adaptive_avg_pool2d(values, min(CELLS, *values.shape[2:]))
        features.append((values.mean(dim=1) if values.ndim == 3 else values.flatten(1)).cpu())
        for logits, pair in zip(
            network.logits(images).split(1), batch[["truth", "foil"]].to_numpy(), strict=True
        ):
            truth, foil = (
                network.compute_score(logits, classes.outputs(label), "logit") for label in pair
            )
            wrong.append(bool(foil > truth))
    return torch.cat(features), wrong


def _draw(table: pd.DataFrame) -> Figure:
    sources, methods = list(table.groupby(["model", "layer"], sort=False)), table["method"].unique()
    figure = Figure(figsize=(9, 0.5 + 2.6 * len(sources)), layout="constrained")
    common = table["label"].value_counts().index[:MOST_CLASSES]
    palette = [RIGHT, WRONG, *(colormaps["Dark2"](n) for n in (0, 2, 3, 4, 5, 6))]
    colours = dict(zip(sorted(common), palette, strict=False))
    for row, (source, some) in zip(
        figure.subplots(len(sources), len(methods), squeeze=False), sources, strict=True
    ):
        for axes, method in zip(row, methods, strict=True):
            points = some[some["method"] == method]
            for label, own in points.groupby(
                points["label"].where(points["label"].isin(colours), "other classes")
            ):
                axes.scatter(
                    own["x"],
                    own["y"],
                    12,
                    color=colours.get(label, FAINT),
                    label=short(str(label)),
                    lw=0,
                )
            wrong = points[points["wrong"]]
            axes.scatter(
                wrong["x"],
                wrong["y"],
                40,
                facecolors="none",
                edgecolors=INK,
                lw=0.7,
                label="model wrong",
            )
            axes.set(xticks=[], yticks=[])
            axes.set_title(
                f"{LABELS[method]}: trustworthiness {points['trustworthiness'].iloc[0]:.2f}",
                fontsize=9,
            )
        row[0].set_ylabel(",\n".join(short(str(name)) for name in source), fontweight="bold")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure
