"""Every answer in a study's exports, before any exclusion."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from explainee.config.sources import CONDITIONS, FAILED, ORDER_ROLES, Exclude, ResponseExport
from explainee.errors import InputError, Problems, quoted
from explainee.exports.columns import Cells
from explainee.exports.formats import EXPORTS
from explainee.exports.psychopy import listed
from explainee.exports.records import File, read_records
from explainee.files.names import ImageNames, folded
from explainee.files.tables import (
    THOUSANDS_POINT,
    has_decimal_commas,
    number,
    parse_quantity,
    whole_number,
)
from explainee.notes import Notes
from explainee.stimuli.classes import plain
from explainee.stimuli.images import SUFFIXES
from explainee.stimuli.sides import Sides

ROLES = ("participant", "condition", "trial", "response")
COLUMNS = ["participant", "condition", "trial", "answer", "time", FAILED, "file", "row"]
# What Qualtrics, R, SPSS, SAS and spreadsheets write for a question that has no answer.
MISSING_CODES = {"-99", "-999", "na", "n/a", "#n/a", "nan", "null", "."}
DECIMALS = re.compile(r"[.,]\d")
PLAUSIBLE_MEDIAN_MS = 50, 200_000


class Answers(NamedTuple):
    # `answer` is truth or foil; for an attention check, passed or failed; or else empty.
    table: pd.DataFrame  # COLUMNS, in the order of reading; `file` is a place in `files`
    files: list[File]


def condition_of(arms: Mapping[str, str], cell: str) -> str:
    if plain(cell) not in arms:
        raise InputError(
            f"condition is {quoted(cell)}. Write {' or '.join(sorted({*arms.values()}))}, or "
            "translate it under `values.condition`"
        )
    return arms[plain(cell)]


def check_explainer(sides: Sides, trial: str, condition: str) -> None:
    """A condition that is named after an explainer must agree with the trial's."""
    explainer = sides.get_explainer(trial)
    if isinstance(explainer, str) and plain(condition) not in (*CONDITIONS, plain(explainer)):
        raise InputError(
            f"condition is {quoted(condition)}, but the explainer of trial {trial!r} is "
            f"{explainer}. Correct one of them"
        )


def read_answers(
    exports: Sequence[ResponseExport],
    sides: Sides,
    arms: Mapping[str, str],
    exclude: Exclude,
    notes: Notes,
    problems: Problems,
) -> Answers:
    files: dict[File, int] = {}
    judge, parts = _Judge(sides, arms, exclude), []
    for export in exports:
        rows, usual = [], EXPORTS[export.format].columns
        required = [*ROLES, *["time"] * exclude.needs_times, *[FAILED] * exclude.counts_failures]
        optional = [role for role in ORDER_ROLES if role in export.columns]
        optional += ["simulated", *(role for role in ("plugin", "buttons") if role in usual)]
        with problems.gathering():
            for file, row, cells in read_records(
                export, required, optional, judge.knows, notes, problems, arms
            ):
                try:
                    found = judge.answer(cells, "response" in export.values)
                    failed = whole_number(cells[FAILED]) if FAILED in cells else 0
                except InputError as error:
                    problems.at(file.path, row, error)
                    continue
                place = files.setdefault(file, len(files)), row
                rows.append((*found, cells.get("time", ""), failed, *place))
                if cells["simulated"] and plain(cells["simulated"]) == "true":
                    notes.simulated = ["responses"]
        part = pd.DataFrame(rows, columns=COLUMNS)
        parts.append(part.assign(time=_milliseconds(part, export, list(files), problems)))
        untimed = parts[-1]["time"][part["answer"] != ""].isna().groupby(part["condition"]).mean()
        if exclude.needs_times and (untimed > 0.5).any():
            problems.add(
                f"{export.file}: most {untimed.idxmax()} responses have no time, which `exclude` "
                "needs. Correct `columns.time`."
            )
    return Answers(pd.concat(parts, ignore_index=True), list(files))


class _Judge:
    def __init__(self, sides: Sides, arms: Mapping[str, str], exclude: Exclude) -> None:
        self._condition = cache(partial(condition_of, arms))
        self._sides, self._checks = sides, exclude.attention.answers if exclude.attention else {}
        self._check = cache(ImageNames(self._checks, SUFFIXES).find)
        spellings: dict[str, str] = {}
        self._person = cache(lambda cell: spellings.setdefault(folded(cell), cell))
        if shared := [check for check in self._checks if sides.knows(check)]:
            raise InputError(
                f"The configuration, `exclude.attention`: {shared[0]!r} is a trial of the study. "
                "Excluding by its answer would select on the outcome. Remove it from one of them."
            )

    def knows(self, cell: str) -> bool:
        return self._sides.knows(cell) or bool(self._checks and self._check(cell))

    def answer(self, cells: Cells, translated: bool) -> tuple[str, str, str, str]:
        if not cells["participant"]:
            raise InputError("participant is empty. Fill it in")
        who = self._person(cells["participant"]), self._condition(cells["condition"])
        response = cells["response"]
        if response.isdecimal():
            response = _button(cells, translated)
        if self._checks and not self._sides.knows(cells["trial"]):
            check = str(self._check(cells["trial"]))
            if plain(response) == plain(self._checks[check]):
                return *who, check, response and "passed"
            return *who, check, "" if plain(response) in {"", *MISSING_CODES} else "failed"
        trial = self._sides.trial(cells["trial"])
        check_explainer(self._sides, trial, cells["condition"])
        try:
            return *who, trial, response and self._sides.parse_response(trial, response)
        except InputError as error:
            if plain(response) in MISSING_CODES:
                return *who, trial, ""
            hint = (
                "" if self._sides.is_verification else ", or translate it under `values.response`"
            )
            raise InputError(f'{error}{hint}, where "" means no answer') from None


def _button(cells: Cells, translated: bool) -> str:
    """A number is a position, from 0, wherever the order of the choices is known."""
    response, pressed = cells["response"], "button" in cells.get("plugin", "")
    if "left" in cells:
        order = [cells["left"], cells["right"]]
    elif "choices" in cells or (pressed and cells["buttons"]):
        order = listed(cells.get("choices") or cells.get("buttons", ""))
    elif pressed and not translated:
        raise InputError(
            "the response is a button's position, and nothing gives the buttons' order. Name "
            "`columns.choices`, or `left` and `right`, or give a fixed order as `values.response`"
        )
    else:
        return response
    if len(response) > 3 or int(response) >= len(order):
        raise InputError(
            f"there is no choice {quoted(response)} among {len(order)}, counted from 0. "
            "Translate it under `values.response`"
        )
    return order[int(response)]


def _milliseconds(
    answers: pd.DataFrame, export: ResponseExport, files: list[File], problems: Problems
) -> np.ndarray:
    codes, cells = pd.factorize(answers["time"])
    commas, values = has_decimal_commas(cells.tolist()), np.full(len(cells), np.nan)
    unit = export.time_unit or ("s" if EXPORTS[export.format].in_seconds else "ms")
    # Whole milliseconds such as 850 beside 1.200 suggest that its point separates thousands.
    others = [cell for cell in cells.tolist() if not THOUSANDS_POINT.fullmatch(cell)]
    is_whole = any(map(str.isdecimal, others)) and not any(map(DECIMALS.search, others))
    faults = {}
    for code, cell in enumerate(cells.tolist()):
        try:
            if cell.casefold() not in MISSING_CODES:
                values[code] = (
                    parse_quantity(cell) if is_whole and unit == "ms" else number(cell, commas)
                )
        except InputError as error:
            faults[code] = error
    for place in np.flatnonzero(np.isin(codes, list(faults))):
        file, row = answers["file"].iloc[place], answers["row"].iloc[place]
        problems.at(files[file].path, int(row), faults[codes[place]])
    times = (values[codes] * (1000 if unit == "s" else 1)).round(6)
    known, (low, high) = times[~np.isnan(times)], PLAUSIBLE_MEDIAN_MS
    if len(known) and not export.time_unit and not low <= np.median(known) <= high:
        problems.add(
            f"{export.file}: read in {unit}, the median response took {np.median(known):,.1f} ms. "
            "Give the `time_unit`."
        )
    return np.asarray(times)
