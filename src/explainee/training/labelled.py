"""A table of labelled images, split so that no group is on two sides."""

from pathlib import Path

import pandas as pd

from explainee.errors import InputError, Problems, quoted
from explainee.files.digests import file_digest, file_digests
from explainee.files.tables import read_rows
from explainee.notes import Notes
from explainee.seeds import hash_rank
from explainee.stimuli.classes import plain
from explainee.stimuli.trial_table import image_namer
from explainee.training.splits import MOST_CLASSES, SPLITS, split_named

SHARES = {"train": 0.65, "dev": 0.8, "test": 1.0}  # up to which of the groups' ranks


def read_labelled(
    path: Path, images: Path, encoding: str, seed: int, marked: str | None = None
) -> tuple[pd.DataFrame, Notes]:
    """The table has image, label, target, split and group, and is sorted by image."""
    named, problems = image_namer(images), Problems()
    rows = read_rows(path, ["image", "label"], ["split", "group"], encoding, {"patient": "group"})
    table = pd.DataFrame(
        cells | {"row": row, "image": named(cells["image"])} for row, cells in rows
    )
    if table.empty:
        raise InputError(f"{path} lists no images. Add some.")
    digests = file_digests(images / name for name in table["image"])
    table["digest"] = [digests.get(images / name, "") for name in table["image"]]
    table["label"] = table["label"].groupby(table["label"].map(plain)).transform("min")
    table["group"] = table["group"].map(plain).mask(table["group"] == "", table["digest"])
    given = bool((table["split"] != "").any())
    for one in table.to_dict("records"):
        try:
            _check_row(one["image"], one["digest"], one["label"], given and one["split"], images)
        except InputError as error:
            problems.at(path, one["row"], error)
    problems.refuse()

    table["split"] = table["split"].map(split_named) if given else _by_rank(table["group"], seed)
    if given and not (table["split"] == "dev").any():
        fifth = table["group"].map(lambda group: hash_rank("dev", seed, group) % 5 == 0)
        table.loc[fifth & (table["split"] == "train"), "split"] = "dev"
    _check_leaks(table, path)
    classes = sorted(set(table["label"]))
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise InputError(f"{path} has {len(classes):,} labels. Give 2 to {MOST_CLASSES}.")
    if marked and plain(marked) not in map(plain, classes):
        raise InputError(f"{path} has no label {marked!r}. Correct `training.shortcut.marked`.")
    counts = pd.crosstab(table["split"], table["label"]).reindex(SPLITS, fill_value=0)
    for (split, label), count in counts.stack().items():  # type: ignore[misc]
        if not count:
            problems.add(
                f"{path}: its {split} split has no {label!r} image. Add some, or a `split`."
            )
    problems.refuse()
    facts = {"classes": classes, "images": counts.sum(axis=1).to_dict(), "split_given": given}
    facts["groups"] = table["group"].nunique()
    table = table.assign(target=table["label"].map(classes.index)).sort_values("image")
    notes = Notes(inputs={str(path): file_digest(path)}, facts={"training": facts})
    return table.drop(columns="row").reset_index(drop=True), notes


def _check_row(image: str, digest: str, label: str, split: str | bool, images: Path) -> None:
    if not digest:
        raise InputError(f"there is no image {images / image}. Add it, or remove the row")
    if not label:
        raise InputError("label is empty. Fill it in, or remove the row")
    if isinstance(split, str):
        split_named(split)


def _by_rank(groups: pd.Series, seed: int) -> pd.Series:
    ranks = groups.map(lambda group: hash_rank("split", seed, group) / 2**64)
    return ranks.map(lambda rank: next(name for name, most in SHARES.items() if rank <= most))


def _check_leaks(table: pd.DataFrame, path: Path) -> None:
    problems = Problems()
    for key, what in (("image", ""), ("digest", "the same picture"), ("group", "its group")):
        first = table.groupby(key)[["row", "split"]].transform("first")
        clash = first["split"] != table["split"] if what else first["row"] != table["row"]
        for one, (row, split) in zip(
            table[clash].to_dict("records"), first[clash].to_numpy(), strict=True
        ):
            fault = f"{what} is in the {split} split in row {row}. Put both in one split and group"
            repeat = f"{quoted(one['image'])} repeats row {row}. Remove one"
            problems.at(path, one["row"], fault if what else repeat)
        problems.refuse()
