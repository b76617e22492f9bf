"""A table of text, label and split, as the rows that the models use."""

from pathlib import Path

import pandas as pd

from explainee.attention.words import UNKNOWN, tokens_of, vocabulary
from explainee.config.texts import Attention
from explainee.errors import InputError, Problems, quoted
from explainee.files.digests import file_digest
from explainee.files.tables import read_rows
from explainee.notes import Exclusion, Notes, tally_text
from explainee.seeds import hash_rank
from explainee.stimuli.classes import plain
from explainee.training.splits import MOST_CLASSES, SPLITS, split_named

OTHER_NAMES = {"exp_split": "split", "sentence": "text"}
RARE = 0.01  # of a split


def read_texts(
    path: Path, options: Attention, encoding: str
) -> tuple[pd.DataFrame, list[str], Notes]:
    """The table has row, split, target, tokens and their numbers as `words`; then the words."""
    table = _rows(path, encoding)
    lengths = table["tokens"].str.len()
    reasons = pd.Series("", table.index).case_when(
        [
            (lengths == 0, "empty"),
            (lengths < options.fewest_tokens, f"under {options.fewest_tokens} tokens"),
            (lengths > options.most_tokens, f"over {options.most_tokens:,} tokens"),
        ]
    )
    longest = lengths == lengths.groupby(table["split"]).transform("max")
    longest &= longest.groupby(table["split"]).transform("mean") <= RARE
    reasons = reasons.mask(longest & options.drop_longest & (reasons == ""), "its split's longest")
    notes = Notes(inputs={str(path): file_digest(path)})
    notes.exclusions = [
        Exclusion(unit="text", item=split, reason=reason, file=str(path), row=row)
        for row, split, reason in zip(table["row"], table["split"], reasons, strict=True)
        if reason
    ]
    table = table[reasons == ""].reset_index(drop=True)

    if carved := not (table["split"] == "dev").any():
        tenth = table["tokens"].map(lambda tokens: hash_rank("dev", *tokens) % 10 == 0).astype(bool)
        table.loc[tenth & (table["split"] == "train"), "split"] = "dev"
    counts = {name: int((table["split"] == name).sum()) for name in SPLITS}
    if empty := [name for name, count in counts.items() if not count]:
        left_out = "; ".join(tally_text(notes.exclusions)) or "nothing"
        raise InputError(
            f"{path} has no {empty[0]} texts. Left out: {left_out}. Add some, or change "
            "`attention.fewest_tokens` and `most_tokens`."
        )
    classes, training = _classes(path, table), table["tokens"][table["split"] == "train"]
    numbers = {word: number for number, word in enumerate(vocabulary(training))}
    table["target"] = table.pop("label").map(classes.index)
    table["words"] = table["tokens"].map(lambda some: [numbers.get(one, UNKNOWN) for one in some])
    tested = table[table["split"] == "test"]
    notes.facts = {
        "texts": counts,
        "dev_from_train": carved,
        "classes": classes,
        "unknown_share": float((tested["words"].explode() == UNKNOWN).mean()),
        "also_in_train": int(tested["tokens"].map(tuple).isin(set(map(tuple, training))).sum()),
    }
    return table, list(numbers), notes


def _rows(path: Path, encoding: str) -> pd.DataFrame:
    rows, problems = [], Problems()
    for row, cells in read_rows(path, ["text", "label", "split"], [], encoding, OTHER_NAMES):
        try:
            if not cells["label"]:
                raise InputError("label is empty. Fill it in, or remove the row")
            split, label = split_named(cells["split"]), plain(cells["label"])
            rows.append((row, split, label, tokens_of(cells["text"])))
        except InputError as error:
            problems.at(path, row, error)
    problems.refuse()
    if not rows:
        raise InputError(f"{path} has no texts. Add some.")
    return pd.DataFrame(rows, columns=["row", "split", "label", "tokens"])


def _classes(path: Path, table: pd.DataFrame) -> list[str]:
    classes = sorted(
        set(table["label"][table["split"] == "train"]),
        key=lambda one: (len(one) * one.isdigit(), one),
    )
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise InputError(
            f"{path}: the training texts have {len(classes):,} labels. Give 2 to {MOST_CLASSES}."
        )
    problems = Problems()
    for row, label in table.loc[~table["label"].isin(classes), ["row", "label"]].to_numpy():
        problems.at(path, row, f"no training text has the label {quoted(label)}. Correct it")
    problems.refuse()
    return classes
