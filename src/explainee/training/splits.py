"""The names of the three parts of a data set."""

from explainee.errors import InputError, quoted
from explainee.stimuli.classes import plain

SPLITS = ("train", "dev", "test")
MOST_CLASSES = 100
SPELLINGS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPELLINGS |= dict.fromkeys(["dev", "development", "val", "valid", "validation"], "dev")


def split_named(cell: str) -> str:
    if plain(cell) not in SPELLINGS:
        raise InputError(f"split is {quoted(cell)}. Write train, dev (or val) or test")
    return SPELLINGS[plain(cell)]
