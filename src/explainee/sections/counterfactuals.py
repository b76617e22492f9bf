"""A generative model's counterfactuals, and whether other classifiers follow them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import torch
from matplotlib import colormaps
from torch import Tensor

from explainee.classifiers.network import Network
from explainee.progress import progress
from explainee.report.gallery import short
from explainee.report.picture_grid import Cell, draw_grid
from explainee.sections.material import Made, Material, as_pixels
from explainee.seeds import generator_for
from explainee.statistics.clustered import clustered_mean
from explainee.training.generative import resized

MOST_IMAGES, RANDOM_STEPS, SHOWN = 150, 3, 8
COLUMNS = ["judge", "independent", "agrees", "changed", "changed_by_random", "gain", "low", "high"]


@torch.no_grad()
def counterfactuals(material: Material) -> Made:
    (name, *judges), examples = material.names, material.examples
    model, classes = material.model(name), material.card(name).class_ids
    places = material.test_places(MOST_IMAGES)
    codes = examples.through(model.encode, places)
    answers, pictures = model.head(codes).argmax(dim=1), []
    for place, code, answer in zip(
        progress(places, "counterfactuals"), codes, answers, strict=True
    ):
        step = model.step(code[None], [int(answer)])
        draws = generator_for("direction", material.seed, examples.table["image"][place])
        random = torch.tensor(draws.standard_normal((RANDOM_STEPS, len(code)))).to(code)
        random *= step.norm() / random.norm(dim=1, keepdim=True)
        pictures.append(model.decoder(code + torch.cat([0 * step, step, random])))
    drawn = torch.stack(pictures)  # (image, version, 3, H, W): redrawn, counterfactual, random ones

    groups, teacher = (
        examples.table["group"][places].reset_index(drop=True),
        getattr(model.options, "follows", None),
    )
    rows = [
        (
            judge,
            judge != teacher,
            *_verdict(material.network(judge, "scores"), drawn, answers, groups),
        )
        for judge in judges
    ]
    sizes = (drawn[:, 1:] - drawn[:, :1]).flatten(2).norm(dim=2)
    words: dict[str, Any] = {
        "images": len(places),
        "size_ratio": float((sizes[:, 0] / sizes[:, 1:].mean(dim=1)).median()),
    }
    shown = [
        (examples.pixels[p], drawn[n], classes[answers[n]]) for n, p in enumerate(places[:SHOWN])
    ]
    grid = list(_rows(shown))
    if teacher:
        torch.manual_seed(material.seed)
        grid.append(
            (
                "From noise",
                [Cell(as_pixels(one)) for one in model.decoder(model.sampled(SHOWN))],
            )
        )
    words |= {"teacher": teacher, "random_steps": RANDOM_STEPS}
    return Made(pd.DataFrame(rows, columns=COLUMNS), draw_grid(grid), words)


def _verdict(
    judge: Network, drawn: Tensor, answers: Tensor, groups: pd.Series
) -> tuple[float, ...]:
    """Among the redrawn images on which the judge starts with the same answer."""
    said = torch.stack([judge.logits(resized(some, judge.size[0])).argmax(dim=1) for some in drawn])
    agrees = (said[:, 0] == answers).cpu().numpy()
    changed = pd.DataFrame((said[:, 1:] != said[:, :1]).cpu().numpy().astype(float))[agrees]
    own, random = changed[0], changed.iloc[:, 1:].mean(axis=1)
    gain, low, high, _ = clustered_mean(own - random, groups)
    return int(agrees.sum()), own.mean(), random.mean(), gain, max(low, -1), min(high, 1)


def _rows(shown: list[tuple[Any, Tensor, str]]) -> Iterator[tuple[str, list[Cell]]]:
    yield "Original", [Cell(pixels) for pixels, _, _ in shown]
    yield "Redrawn", [Cell(as_pixels(versions[0]), short(answer)) for _, versions, answer in shown]
    yield "Counterfactual", [Cell(as_pixels(versions[1])) for _, versions, _ in shown]
    differences = [(one[1] - one[0]).mean(dim=0).cpu().numpy() for _, one, _ in shown]
    scaled = [0.5 + one / (2 * np.abs(one).max() or 1) for one in differences]
    yield "Difference", [Cell(colormaps["RdBu_r"](one)) for one in scaled]
