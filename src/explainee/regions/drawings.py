"""A study's drawings: one row for each drawer of each class of each trial."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from explainee.config.sources import DRAWING_ROLES, FAILED, DrawingExport, Exclude
from explainee.errors import InputError, Problems
from explainee.files.tables import write_csv
from explainee.notes import Exclusion, Notes, tally_text
from explainee.regions.gathering import Gatherer
from explainee.regions.rasterize import drawers_masks, unpacked
from explainee.stimuli.classes import Classes
from explainee.stimuli.frame import Frame, Points
from explainee.stimuli.sides import Sides, get_drawn_sides

Drawing = tuple[str, str, str, Points]  # as DRAWING_ROLES


def read_drawings(
    sources: Sequence[DrawingExport],
    trials: pd.DataFrame,
    classes: Classes | None,
    frame: Frame,
    exclude: Exclude,
) -> tuple[pd.DataFrame, Notes]:
    """Trial, side, polygons (as bytes), a number for the drawer, and a reason if it is `excluded`.

    Neither the order nor the numbers depend on the drawers' names or the files' order.
    """
    sides, notes, problems = Sides(trials, classes), Notes(), Problems()
    gatherer = Gatherer(sides, frame, exclude, notes, problems)
    for source in sources:
        with problems.gathering():
            gatherer.read(source)
    problems.refuse()

    rows = []
    for (trial, side, drawer), polygons in gatherer.drawn.items():
        reason, failed = "", gatherer.failed_checks[drawer]
        if exclude.attention and failed > exclude.attention.most_failed:
            reason = f"its drawer {exclude.attention.reason}"
        elif exclude.of_drawings and any(polygons) and all(size := sides.picture(trial).size):
            reason = _degenerate(drawers_masks([unpacked(polygons)], size, frame).mean(), exclude)
        if reason:
            file, row = next(iter(polygons.values()))
            notes.exclusions.append(
                Exclusion(unit="drawing", item=trial, reason=reason, file=file.public, row=row)
            )
        rows.append((trial, side, sorted(polygons), drawer, reason, failed))
    columns = ["trial", "side", "polygons", "drawer", "excluded", FAILED]
    table = pd.DataFrame(sorted(rows), columns=columns)
    table["drawer"] = pd.factorize(table["drawer"])[0] + 1

    kept, named = (
        table[table["excluded"] == ""],
        ", ".join(source.public_name for source in sources),
    )
    drawn, whole = set(zip(kept["trial"], kept["side"], strict=True)), 0
    drawn_sides = get_drawn_sides(trials)
    for trial in trials["trial"]:
        missing = [side for side in drawn_sides if (trial, side) not in drawn]
        whole += not missing
        if missing:
            reason = f"no drawing for its {' or '.join(missing)} class"
            notes.exclusions.append(Exclusion(unit="trial", item=trial, reason=reason, file=named))
    if not whole:
        needed = "both of its classes" if len(drawn_sides) > 1 else "its class"
        raise InputError(
            f"{named}: no trial has drawings for {needed}. Left out: "
            f"{'; '.join(tally_text(notes.exclusions))}. Add them, or check `values.label`."
        )
    notes.facts["drawers"] = kept["drawer"].nunique()
    drawer_counts = kept.groupby(["trial", "side"]).size()
    notes.facts["drawers_per_class"] = [int(drawer_counts.min()), int(drawer_counts.max())]
    return table, notes


def _degenerate(share: float, exclude: Exclude) -> str:
    if share < (exclude.smallest_drawing or 0):
        return f"covers less than {100 * (exclude.smallest_drawing or 0):g}% of the frame"
    if share > (exclude.largest_drawing or 1):
        return f"covers more than {100 * (exclude.largest_drawing or 1):g}% of the frame"
    return ""


def write_drawings(drawings: Iterable[Drawing], simulated: bool, path: Path) -> None:
    rows = [(*who, json.dumps(points.tolist())) for *who, points in drawings]
    table = pd.DataFrame(rows, columns=list(DRAWING_ROLES)).drop_duplicates()
    write_csv(table.assign(simulated=simulated), path)
