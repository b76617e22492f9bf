"""The trials that were stored with a study's answers."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from explainee.errors import InputError
from explainee.files.names import folded
from explainee.files.tables import has_decimal_commas, number


def restore_trials(path: Path, annotations: Mapping[str, Mapping[str, str]]) -> pd.DataFrame:
    """Return them with the current table's `cluster` and `ai_confidence`, which nobody was shown.

    `annotations` has the cells of each of those columns that the table uses, by trial.
    """
    trials = pd.read_parquet(path)
    trials["location"] = trials.get("location", str(path))
    for column, cells_by_trial in annotations.items():
        cells = trials["trial"].map(cells_by_trial).fillna("")
        if column == "cluster":
            trials[column] = cells.map(folded)
            is_invalid = cells == ""
        else:
            decimal_commas = has_decimal_commas(cells.tolist())
            trials[column] = [number(cell, decimal_commas) for cell in cells]
            is_invalid = (trials[column] < 0) | (trials[column] > 1)
        if is_invalid.any():
            trial = trials["trial"][is_invalid].iloc[0]
            raise InputError(
                f"The table of trials has no valid {column} for trial {trial!r}. Add it."
            )
    return trials
