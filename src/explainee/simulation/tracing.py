"""Drawings made from object outlines: the outlines themselves, or simulated lassos around them."""

import pandas as pd

from explainee.config.blocks import Drawers
from explainee.config.sources import Annotations
from explainee.errors import Problems
from explainee.notes import Notes
from explainee.regions.annotations import NOT_IN_THE_STUDY
from explainee.regions.drawings import Drawing
from explainee.regions.formats.masks import FITS_NO_IMAGE
from explainee.regions.formats.region import EVERY_CLASS
from explainee.regions.outlines import read_outlines
from explainee.simulation.lassos import simulate_drawings
from explainee.stimuli.classes import Classes, plain
from explainee.stimuli.sides import get_drawn_sides, pictures


def trace_outlines(
    source: Annotations,
    trials: pd.DataFrame,
    classes: Classes | None,
    drawers: Drawers | None,
    seed: int,
) -> tuple[list[Drawing], Notes]:
    def identity(label: str) -> str:
        return classes.id(label) if classes and label in classes else plain(label)

    notes, problems, known = Notes(), Problems(), pictures(trials)
    outlined = read_outlines(source, known, known.__getitem__, notes, problems)
    problems.refuse()
    # Outlines of a whole data set are expected to have more images than the study.
    expected = NOT_IN_THE_STUDY, FITS_NO_IMAGE
    notes.exclusions = [one for one in notes.exclusions if one.reason not in expected]
    drawings: list[Drawing] = []
    sides = get_drawn_sides(trials)
    for row in trials[trials["image"].isin(outlined)].to_dict("records"):
        trial, image = row["trial"], outlined[row["image"]]
        for side in sides:
            label = row[side]
            named = [n for n in image.polygons if identity(n) in (identity(label), EVERY_CLASS)]
            polygons = [points for name in named for points in image.polygons[name]]
            if not drawers:
                drawings += [("outline", trial, label, points) for points in polygons]
            else:
                drawings += simulate_drawings(trial, label, polygons, drawers, seed)
    return drawings, notes
