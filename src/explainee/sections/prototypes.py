"""This looks like that: the prototypes that give most of a test image's logit."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.ndimage import label as connected
from torch import Tensor

from explainee.explainers.shown import shown_map
from explainee.report.gallery import short
from explainee.report.picture_grid import Cell, draw_grid
from explainee.sections.material import Made, Material
from explainee.stimuli.frame import Frame
from explainee.training.prototypes import similarity

IMAGES, SHOWN, TOP = 4, 3, 0.95


@torch.no_grad()
def prototypes(material: Material) -> Made:
    (name,), examples = material.names, material.examples
    model, classes = material.model(name), material.card(name).class_ids
    names, sources = examples.table["image"], model.sources.cpu().numpy()

    def likeness(place: int) -> Tensor:
        return similarity(model.distances(model.patches(examples.images(np.array([place])))))[0]

    def cell(place: int, number: int, caption: str) -> Cell:
        pixels = examples.pixels[place]
        return Cell(pixels, caption, _box(likeness(place)[number], len(pixels)))

    rows, tables = [], []
    each = max(1, IMAGES // len(classes))
    for place in np.hstack([material.test_places(each, n) for n in range(len(classes))])[:IMAGES]:
        scores = likeness(place).amax(dim=(1, 2))
        chosen = int(model.head(scores).argmax())
        table = pd.DataFrame(
            {"similarity": scores.cpu(), "weight": model.head.weight[chosen].cpu()}
        )
        table["evidence"] = table["similarity"] * table["weight"]
        table["share_of_logit"] = table["evidence"] / table["evidence"].sum()
        about = {"image": names[place], "predicted": classes[chosen], "prototype": table.index}
        about |= {
            "source": names[sources[:, 0]].tolist(),
            "row": sources[:, 1],
            "column": sources[:, 2],
        }
        tables.append(pd.concat([pd.DataFrame(about), table], axis=1))
        cells = []
        # Several prototypes can be pushed onto one patch. They then speak as one.
        same = tables[-1].groupby(["source", "row", "column"])
        summed = dict.fromkeys(["weight", "evidence", "share_of_logit"], "sum")
        merged: Any = same.agg(summed | {"prototype": "first", "similarity": "first"})
        for one in merged.nlargest(SHOWN, "evidence").itertuples():
            source = sources[one.prototype, 0]
            sums = f"{one.similarity:.1f} × {one.weight:.1f}: {one.share_of_logit:.0%} of the logit"
            cells += [cell(place, one.prototype, sums)]
            cells += [cell(source, one.prototype, short(examples.table["label"][source]))]
        truth = examples.table["label"][place]
        rows.append(
            (
                f"{short(classes[chosen])}, {'rightly' if classes[chosen] == truth else 'wrongly'}",
                cells,
            )
        )
    titles = dict(enumerate(["This", "looks like that"] * SHOWN))
    distinct = len(np.unique(sources, axis=0))
    return Made(
        pd.concat(tables), draw_grid(rows, titles), {"count": len(sources), "distinct": distinct}
    )


def _box(likeness: Tensor, side: int) -> tuple[int, int, int, int]:
    """Around the peak's part of the top twentieth of the upsampled likeness."""
    values = shown_map(likeness.cpu().numpy(), Frame(side, side))
    parts: Any = connected(values >= np.quantile(values, TOP))
    down, across = np.nonzero(parts[0] == parts[0].flat[values.argmax()])
    return int(across.min()), int(down.min()), int(np.ptp(across)) + 1, int(np.ptp(down)) + 1
