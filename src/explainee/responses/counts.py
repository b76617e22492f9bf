"""Per-trial counts, as a paper publishes them. They have no participants."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from explainee.config.sources import ResponseExport
from explainee.errors import InputError, Problems
from explainee.exports.columns import Cells
from explainee.exports.records import read_records
from explainee.files.tables import has_decimal_commas, number, parse_quantity
from explainee.notes import Notes
from explainee.responses.reading import check_explainer, condition_of
from explainee.stimuli.classes import plain
from explainee.stimuli.sides import Sides

OUTCOMES = ("chose_ai", "chose_truth", "fidelity")
MOST_RESPONSES = 10**9


def read_counts(
    exports: Sequence[ResponseExport],
    sides: Sides,
    arms: Mapping[str, str],
    notes: Notes,
    problems: Problems,
) -> pd.DataFrame:
    """Condition, trial, n, location, and one of chose_ai and chose_truth; the other is NaN."""
    rows: dict[tuple[str, str], tuple[int, float, float, str]] = {}
    for export in exports:
        outcomes = [role for role in OUTCOMES if role in export.columns] or OUTCOMES
        roles = ["n", "condition", "trial"], [*outcomes, "simulated"]
        with problems.gathering():
            records = list(read_records(export, *roles, sides.knows, notes, problems, arms))
            commas = has_decimal_commas([cells.get("fidelity", "") for *_, cells in records])
            for file, row, cells in records:
                try:
                    key = condition_of(arms, cells["condition"]), sides.trial(cells["trial"])
                    check_explainer(sides, key[1], cells["condition"])
                    if key in rows:
                        raise InputError(f"trial {key[1]!r} has two {key[0]} counts. Keep one")
                    rows[key] = *_counts(cells, commas), f"{file.path}, row {row}"
                except InputError as error:
                    problems.at(file.path, row, error)
                if plain(cells["simulated"]) == "true":
                    notes.simulated = ["responses"]
    found = sorted((*key, *counts) for key, counts in rows.items() if counts[0])
    return pd.DataFrame(
        found, columns=["condition", "trial", "n", "chose_ai", "chose_truth", "location"]
    )


def _counts(cells: Cells, decimal_commas: bool) -> tuple[int, float, float]:
    asked = parse_quantity(cells["n"])
    if not (asked.is_integer() and 0 <= asked <= MOST_RESPONSES):
        raise InputError("n must be the number of responses. Correct it")
    outcome = next((role for role in OUTCOMES if cells.get(role)), None)
    if not outcome:
        raise InputError(f"it gives none of {', '.join(OUTCOMES)}. Add one, or name its column")
    cell = cells[outcome]
    if outcome == "fidelity":
        digits = cell.removesuffix("%").strip()
        scale = 1 if digits == cell else 100
        share = number(digits, decimal_commas) / scale
        if not 0 <= share <= 1:
            raise InputError("fidelity must be a share from 0 to 1, or end in %. Correct it")
        rounding = 0.5 / 10 ** min(len(digits.replace(",", ".").partition(".")[2]), 9) / scale
        chose = float(round(share * asked))
        if abs(chose - share * asked) > asked * (rounding + 1e-6):
            raise InputError(f"no count out of {asked:.0f} gives {cell}. Check fidelity and n")
    elif not ((chose := parse_quantity(cell)).is_integer() and 0 <= chose <= asked):
        raise InputError(f"{outcome} must be a count from 0 to n. Call a share `fidelity`")
    return (int(asked), np.nan, chose) if outcome == "chose_truth" else (int(asked), chose, np.nan)
