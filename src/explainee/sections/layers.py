"""What each layer keeps of an image, and what each class would most like to see."""

import pandas as pd
import torch
from torch import Tensor

from explainee.inspection.activations import activations, stages
from explainee.inspection.options import Layers
from explainee.inspection.search import mismatch, search
from explainee.progress import progress
from explainee.report.gallery import short
from explainee.report.picture_grid import Cell, draw_grid
from explainee.sections.material import Made, Material, as_pixels
from explainee.theory.similarity import correlation

FIRST_SMOOTHING, LAST_SMOOTHING = 0.03, 3  # a later layer says less about each pixel
CLASS_SMOOTHING, CLASS_PIXEL_WEIGHT, JITTER, MOST_CLASSES = 30, 3, 4, 6


def layers(material: Material) -> Made:
    (name,), options = material.names, material.job.setting("options", Layers)
    network, card, trials = (
        material.network(name),
        material.card(name),
        material.trials[: options.images],
    )
    originals, names = material.images(name, trials), options.names or stages(network)

    def cell(image: Tensor, caption: str = "") -> Cell:
        return Cell(as_pixels(image, card.architecture.mean, card.architecture.std), caption)

    grid, rows = (
        [(short(t), [cell(item)]) for t, item in zip(trials["truth_name"], originals, strict=True)],
        [],
    )
    for depth, layer in enumerate(progress(names, "layers")):
        smoothing = FIRST_SMOOTHING * (LAST_SMOOTHING / FIRST_SMOOTHING) ** (
            depth / max(1, len(names) - 1)
        )
        error = mismatch(activations(network, layer), originals)
        inverted = search(error, originals, options.steps, smoothing, seed=material.seed)
        likeness = correlation(*(item.flatten(1).cpu().numpy() for item in (inverted, originals)))
        for n, left in enumerate(error(inverted).tolist()):
            grid[n][1].append(cell(inverted[n], f"r = {likeness[n]:z.2f}"))
            rows.append((layer, trials["image"][n], left, likeness[n]))

    classes = card.classes(material.job.settings["classes"])
    labels = material.trials["truth"].value_counts().index[:MOST_CLASSES]

    def lead(images: Tensor) -> Tensor:
        """Each image's logit for its class, above the mean logit, which no shift changes."""
        logits = network.logits(images)
        pairs = zip((logits - logits.mean(dim=1, keepdim=True)).split(1), labels, strict=True)
        return torch.cat(
            [network.compute_score(item, classes.outputs(label), "logit") for item, label in pairs]
        )

    like, weights = (
        originals[:1].expand(len(labels), -1, -1, -1),
        (CLASS_SMOOTHING, CLASS_PIXEL_WEIGHT, JITTER),
    )
    liked = search(lambda images: -lead(images), like, options.steps, *weights, seed=material.seed)
    grid.append(
        (
            "Best for a class",
            [cell(item, short(classes.name(n))) for item, n in zip(liked, labels, strict=True)],
        )
    )
    table = pd.DataFrame(rows, columns=["layer", "image", "feature_error", "correlation"])
    titles = dict(enumerate(["Image", *map(short, names)]))
    return Made(table, draw_grid(grid, titles), {"model": card.architecture.name})
