"""The trials that a study may use: the user's own, or a pool for the model to sort."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import pandas as pd

from explainee.config.blocks import Selection
from explainee.config.sources import Annotations
from explainee.errors import InputError, Problems
from explainee.files.digests import file_digest, file_digests
from explainee.files.names import folded
from explainee.files.tables import has_decimal_commas, number, parse_quantity, read_rows
from explainee.notes import Exclusion, Notes
from explainee.progress import progress
from explainee.regions.outlines import OutlinedImage, read_outlines
from explainee.regions.shapes import pixel_size
from explainee.stimuli.classes import Classes
from explainee.stimuli.images import Picture, checked_picture, list_images, picture_of
from explainee.stimuli.task import Task
from explainee.stimuli.trial_table import (
    GROUP_COLUMNS,
    image_namer,
    parse_classes,
    parse_groups,
    trial_rows,
)
from explainee.trials.pairs import LEAST_UNSHARED_AREA, object_pair
from explainee.trials.selection import pooled


@dataclass
class Candidate:
    location: str  # the file and row that define it
    trial: str
    image: str
    truth: str
    truth_name: str
    foil: str = ""  # empty until the model supplies it
    foil_name: str = ""
    ai_class: str = ""
    ai_correct: bool | None = None  # None until the model decides
    ai_confidence: float = math.nan
    explainer: str | None = None
    cluster: str | None = None
    width: int = 0
    height: int = 0
    orientation: int = 1
    digest: str = ""


def list_candidates(
    source: Path | Selection,
    images: Path | None,
    outlines: Annotations | None,
    classes: Classes | None,
    seed: int,
    encoding: str,
    problems: Problems,
    task: Task = "choice",
    explainers: Sequence[str] = (),
) -> tuple[pd.DataFrame, Notes]:
    """A trial with a problem stays in the table, so that its responses can still be checked.

    `explainers` are those that the column `explainer` may name.
    """
    for key, path in (("images", images), ("outlines", outlines and outlines.file)):
        if path and not path.exists():
            raise InputError(f"The download has no {path}. Correct `{key}.path`.")
    notes = Notes()
    if isinstance(source, Path):
        candidates = _from_table(source, images, classes, encoding, problems, task, explainers)
    else:
        assert classes and images, "the configuration demands both for choosing trials"
        if outlines:
            names = list_images(images)
            outlined = read_outlines(
                outlines, names, lambda name: picture_of(images / name), notes, problems
            )
            candidates, unpaired = _from_outlines(outlines.file, outlined, source, classes, seed)
            notes.exclusions += unpaired
        else:
            candidates = _from_labels(images, source, classes, seed, encoding, problems)
    if table := source if isinstance(source, Path) else source.labels:
        notes.inputs[str(table)] = file_digest(table)
    candidates = _distinct(candidates, problems)
    if images:
        _add_images(candidates, images, problems)
    if not (candidates or problems):
        problems.add("No trials were found. Check `trials` and `images`.")
    columns = [field.name for field in fields(Candidate)]
    trials = pd.DataFrame(map(vars, candidates), columns=columns).astype({"ai_correct": "boolean"})
    if task == "verification":
        trials["task"] = task
    return trials.dropna(axis="columns", how="all") if candidates else trials, notes


def _from_table(
    path: Path,
    images: Path | None,
    classes: Classes | None,
    encoding: str,
    problems: Problems,
    task: Task,
    explainers: Sequence[str],
) -> list[Candidate]:
    rows, candidates = list(trial_rows(path, images, encoding, task)), []
    group_columns = [name for name in GROUP_COLUMNS if any(cells[name] for _, cells in rows)]
    decimal_commas = has_decimal_commas([cells["ai_confidence"] for _, cells in rows])
    for row, cells in rows:
        trial, image, truth, foil = (cells[name] for name in ("trial", "image", "truth", "foil"))
        candidate = Candidate(f"{path}, row {row}", trial, image, truth, truth, foil, foil)
        try:
            vars(candidate).update(parse_classes(cells, classes, task))
            vars(candidate).update(parse_groups(cells, group_columns, explainers))
            candidate.ai_confidence = number(cells["ai_confidence"], decimal_commas)
            if candidate.ai_confidence < 0 or candidate.ai_confidence > 1:
                raise InputError("ai_confidence is outside 0 to 1. Give it as a probability")
            if not images:
                candidate = _as_described(candidate, cells)
        except InputError as error:
            problems.at(path, row, error)
        candidates += [candidate] * bool(trial and image)
    return candidates


def _as_described(candidate: Candidate, cells: dict[str, str]) -> Candidate:
    width, height = (parse_quantity(cells[name]) for name in ("width", "height"))
    if not (width.is_integer() and height.is_integer()):
        raise InputError("give width and height in whole pixels")
    width, height = pixel_size(width, height)
    candidate.truth_name = cells["truth_name"] or candidate.truth
    candidate.foil_name = cells["foil_name"] or candidate.foil_name
    return replace(candidate, width=width, height=height)


def _from_labels(
    images: Path,
    selection: Selection,
    classes: Classes,
    seed: int,
    encoding: str,
    problems: Problems,
) -> list[Candidate]:
    """Images with one label each, from the `labels` table or from their folders' names."""
    if selection.labels:
        named = image_namer(images)
        labelled = [
            (f"{selection.labels}, row {row}", named(cells["image"]), cells["label"])
            for row, cells in read_rows(selection.labels, ["image", "label"], encoding=encoding)
        ]
    else:
        folders = {stratum.folder for stratum in selection.strata.values()}
        names = sorted({name for folder in folders for name in list_images(images, folder)})
        labelled = [(str((images / n).parent), n, (images / n).parent.name) for n in names]

    pool = pooled([name for _, name, _ in labelled], selection, seed)
    candidates, faults = [], {}
    for place, name, label in labelled:
        if name not in pool or place in faults:
            continue
        try:
            truth = classes.id(label)
            if label not in classes:
                raise InputError(f"{label!r} is not among the configured `classes`. Add it there")
            # The id of a chosen trial is its path: file names repeat between class folders.
            candidates.append(Candidate(place, _stem(name), name, truth, classes.name(label)))
        except InputError as error:
            faults[place] = f"{place}: {error}."
    problems.add(*faults.values())
    return candidates


def _from_outlines(
    path: Path,
    outlined: dict[str, OutlinedImage],
    selection: Selection,
    classes: Classes,
    seed: int,
) -> tuple[list[Candidate], list[Exclusion]]:
    """Pictures of two classes that the model knows."""
    candidates, exclusions = {}, []
    for name in progress(outlined, "outlined images"):
        image = outlined[name]
        known = {label: classes.outputs(label) for label in image.polygons if label in classes}
        if pair := object_pair(image, known):
            truth, foil = ((classes.id(label), classes.name(label)) for label in pair)
            candidates[name] = Candidate(f"{path}, image {name}", _stem(name), name, *truth, *foil)
        else:
            reason = f"no two known classes that each have {LEAST_UNSHARED_AREA:.0%} to themselves"
            exclusions.append(Exclusion(unit="image", item=name, reason=reason, file=str(path)))
    pool = pooled(candidates, selection, seed)
    return [candidate for name, candidate in candidates.items() if name in pool], exclusions


def _stem(name: str) -> str:
    return Path(name).with_suffix("").as_posix()


def _distinct(candidates: Iterable[Candidate], problems: Problems) -> list[Candidate]:
    first: dict[str, Candidate] = {}
    for candidate in candidates:
        if (earlier := first.setdefault(candidate.trial, candidate)) is not candidate:
            problem = f"trial {candidate.trial!r} repeats {earlier.location}"
            problems.add(f"{candidate.location}: {problem}. Remove or rename one.")
    return list(first.values())


def _add_images(candidates: list[Candidate], images: Path, problems: Problems) -> None:
    digests = file_digests(images / candidate.image for candidate in candidates)
    _name_missing(
        [one for one in candidates if images / one.image not in digests], images, problems
    )
    pictures: dict[Path, Picture] = {}
    for one in progress([one for one in candidates if images / one.image in digests], "images"):
        path = images / one.image
        try:
            pictures[path] = pictures.get(path) or checked_picture(path)
        except InputError as error:
            problems.add(f"{one.location}: {error}")
        else:
            (one.width, one.height), one.orientation = pictures[path]
            one.digest = digests[path]


def _name_missing(missing: list[Candidate], images: Path, problems: Problems) -> None:
    present = {folded(Path(name).stem): name for name in list_images(images)} if missing else {}
    for one in missing:
        similar = present.get(folded(Path(one.image).stem))
        remedy = f"Did you mean {images / similar}?" if similar else "Add it, or remove the trial."
        problems.add(f"{one.location}: there is no image {images / one.image}. {remedy}")
