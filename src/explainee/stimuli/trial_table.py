"""Trials that the user lists."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from explainee.errors import InputError, quoted
from explainee.files.names import folded
from explainee.files.tables import Row, read_rows
from explainee.stimuli.classes import Classes, plain
from explainee.stimuli.images import list_images
from explainee.stimuli.task import Task

REQUIRED_COLUMNS: dict[Task, tuple[str, ...]] = {
    "choice": ("trial", "image", "truth", "foil"),
    "verification": ("trial", "image", "truth"),
}
GROUP_COLUMNS = ("explainer", "cluster")
OPTIONAL_COLUMNS = ("foil", "ai_class", "ai_correct", "ai_confidence", *GROUP_COLUMNS)
WITHOUT_IMAGES = ("width", "height")
NAME_COLUMNS = ("truth_name", "foil_name")
BOOLEANS = {
    **dict.fromkeys(["true", "yes", "1", "1.0"], True),
    **dict.fromkeys(["false", "no", "0", "0.0"], False),
}


def image_namer(images: Path | None) -> Callable[[str], str]:
    """One spelling a file, since trials that share an image are held out together.

    Windows and macOS ignore letter case and the composition of accents, so tables do too.
    """

    @cache
    def by_folded_name() -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in list_images(images) if images else ():
            found.setdefault(folded(name), []).append(name)
        return found

    def named(cell: str) -> str:
        name = cell and Path(cell.replace("\\", "/")).as_posix()
        if images and os.path.isfile(images / name):  # noqa: PTH113 - a name can be too long
            return name
        alike = by_folded_name().get(folded(name), [])
        return alike[0] if len(alike) == 1 else name

    return named


def trial_rows(path: Path, images: Path | None, encoding: str, task: Task) -> Iterator[Row]:
    required = REQUIRED_COLUMNS[task] + (() if images else WITHOUT_IMAGES)
    optional = [*OPTIONAL_COLUMNS, *(() if images else NAME_COLUMNS)]
    get_image_name = image_namer(images)
    for row, cells in read_rows(path, required, optional, encoding):
        yield row, cells | {"image": get_image_name(cells["image"])}


def find_explainer(cell: str, names: Collection[str]) -> str | None:
    """Return the configured explainer that a cell names, whatever its letter case."""
    matches = [cell] if cell in names else [name for name in names if plain(name) == plain(cell)]
    return matches[0] if len(matches) == 1 else None


def parse_groups(
    cells: Mapping[str, str], used_columns: Collection[str], explainers: Sequence[str]
) -> dict[str, str]:
    """Return the row's explainer and cluster, where the table uses those columns."""
    for column in used_columns:
        if not cells[column]:
            raise InputError(f"{column} is empty, but other trials have one. Fill it in")
    groups = {}
    if "cluster" in used_columns:
        groups["cluster"] = folded(cells["cluster"])
    if "explainer" in used_columns:
        if not (explainer := find_explainer(cells["explainer"], explainers)):
            raise InputError(
                f"its explainer {quoted(cells['explainer'])} has no maps. Write "
                f"{' or '.join(explainers)}, or add it to `explainers` and to any `shown`"
            )
        groups["explainer"] = explainer
    return groups


def parse_classes(cells: Mapping[str, str], classes: Classes | None, task: Task) -> dict[str, Any]:
    """Return the row's foil, its classes' display names, and what it says of the AI's answer.

    `ai_correct` is None where the model must decide.
    """
    if empty := [column for column in REQUIRED_COLUMNS[task] if not cells[column]]:
        raise InputError(f"{', '.join(empty)} is empty. Fill it in, or remove the row")
    truth, foil, ai_class = cells["truth"], cells["foil"], cells["ai_class"]
    identify = classes.id if classes else plain
    ai_correct = identify(ai_class) == identify(truth) if ai_class else None
    if task == "verification":
        _check_verification_classes(cells, classes)
        foil = "" if ai_correct else ai_class
    if foil:
        shared_outputs = classes and set(classes.outputs(truth)) & set(classes.outputs(foil))
        if shared_outputs or identify(truth) == identify(foil):
            raise InputError(
                f"truth {truth!r} and foil {foil!r} overlap. Give two different classes"
            )
    if ai_correct is False and identify(ai_class) != identify(foil):
        raise InputError(f"ai_class is {ai_class!r}. It must be {truth!r} or {foil!r}")
    if cell := cells["ai_correct"]:
        if plain(cell) not in BOOLEANS:
            raise InputError(f"ai_correct is {quoted(cell)}. Write true or false")
        if ai_correct not in (None, BOOLEANS[plain(cell)]):
            raise InputError(f"ai_correct is {cell}, but ai_class is {ai_class!r}. Correct one")
        ai_correct = BOOLEANS[plain(cell)]
    if ai_correct is None and not classes:
        column = "ai_correct" if task == "verification" else "ai_class"
        raise InputError(
            f"{column} is not given. Fill it in, or add a `model` to the configuration"
        )
    get_name = classes.name if classes else str
    return {
        "foil": foil,
        "ai_class": "" if ai_correct is None else truth if ai_correct else foil,
        "ai_correct": ai_correct,
        "truth_name": get_name(truth),
        "foil_name": get_name(foil) if foil else "another class",
    }


def _check_verification_classes(cells: Mapping[str, str], classes: Classes | None) -> None:
    if cells["foil"]:
        raise InputError(
            "it has a foil, but `task: verification` has none. Remove the column foil, or that key "
            "if participants chose between two classes"
        )
    for label in filter(None, (cells["truth"], cells["ai_class"])):
        if classes and classes.id(label) and label not in classes:
            raise InputError(f"{label!r} is not among the configured `classes`. Add it there")
