"""Which explainers show that a model has learnt a planted mark."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from explainee.audits.agreement import within_outline
from explainee.audits.subject import Classifier, Subject
from explainee.classifiers.network import IMAGENET_MEAN, IMAGENET_STD
from explainee.explainers.kinds import NetworkMethod
from explainee.explainers.running import computed_method
from explainee.jobs.network_job import with_background
from explainee.jobs.section_stages import MARKED
from explainee.progress import progress
from explainee.report.gallery import overlay, short
from explainee.report.picture_grid import Cell, draw_grid
from explainee.sections.material import Made, Material, as_pixels
from explainee.statistics.clustered import clustered_mean
from explainee.stimuli.frame import Frame
from explainee.training.mark import CORNER, marked

MOST_OTHERS = 200


@torch.no_grad()
def shortcut(material: Material) -> Made:
    options, examples = material.job.settings["options"], material.examples
    target, side = examples.target_of(options["shortcut"]["marked"]), examples.pixels.shape[1]
    places = material.test_places(options["shortcut"]["images"], target)
    images, groups = (
        marked(examples.images(places)),
        examples.table["group"][places].reset_index(drop=True),
    )
    corner = np.zeros((side, side))
    corner[: round(CORNER * side), : round(CORNER * side)] = 1
    models = {name: material.model(name) for name in material.names}
    others = np.setdiff1d(
        material.test_places(MOST_OTHERS), material.test_places(MOST_OTHERS, target)
    )

    def fooled(model: Any) -> float:
        said = examples.through(lambda some: model(marked(some)), others).argmax(dim=1)
        return float((said == target).double().mean())

    def maps(model: Any, method: Any) -> list[Any]:
        classifier = Classifier(model, (side, side), material.device, IMAGENET_MEAN, IMAGENET_STD)
        with torch.enable_grad():
            subject = Subject(classifier, method)
            return [subject.explain(image, [target]) for image in images]

    relies = {name: fooled(model) for name, model in models.items()}
    rows, cells, pixels = [], {}, as_pixels(images[0])
    for name, model, given in progress(options["explainers"], "explainers"):
        method = computed_method(given)
        if isinstance(method, NetworkMethod):
            method = with_background(method, Frame(side, side), IMAGENET_MEAN, IMAGENET_STD)
        both = [maps(models[model + end] if model else None, method) for end in (MARKED, "")]
        taught, clean = (pd.DataFrame(within_outline(one, corner) for one in some) for some in both)
        gain, low, high, _ = clustered_mean(taught["pointing"] - clean["pointing"], groups)
        rows.append(
            {
                "explainer": name,
                "model": model or "",
                "fooled": relies.get(f"{model}{MARKED}"),
                "fooled_clean": relies.get(model),
                "pointing": taught["pointing"].mean(),
                "pointing_clean": clean["pointing"].mean(),
                "mass_inside": taught["mass_inside"].mean(),
                "gain": gain,
                "low": max(low, -1),
                "high": min(high, 1),
                "exposes": bool(taught["pointing"].mean() > 0.5 and low > 0),
            }
        )
        if model:
            cells[short(name)] = [Cell(overlay(pixels, some[0])) for some in both]
    labels = "Trained with the mark", "Trained without"
    grid = [
        (label, [Cell(pixels), *(pair[n] for pair in cells.values())])
        for n, label in enumerate(labels)
    ]
    words = {"marked": options["shortcut"]["marked"], "images": len(places), "corner": CORNER**2}
    return Made(pd.DataFrame(rows), draw_grid(grid, dict(enumerate(["Image", *cells]))), words)
