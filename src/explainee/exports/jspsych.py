"""jsPsych's CSV and JSON, also in the pieces that JATOS appends to a file."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from explainee.files.headers import Line
from explainee.files.names import column_key
from explainee.files.sheets import (
    SUFFIXES,
    MissingColumns,
    Sheet,
    Wanted,
    as_text,
    open_sheet,
)
from explainee.files.text import not_json, read_lines, read_text

BETWEEN_RECORDS = re.compile(r"[\s,\[\]]*")
WRAPPERS = ("trials", "data", "values")


def read_jspsych(path: Path, wanted: Wanted) -> Sheet:
    if path.suffix.lower() not in SUFFIXES and not _holds_csv(path, wanted.encoding):
        return _from_json(path, wanted)
    sheet = open_sheet(path, wanted)
    keys = list(map(column_key, sheet.header))
    if "trial_index" not in keys:
        return sheet
    index, started = keys.index("trial_index"), 0

    def run_of(line: Line) -> int:
        nonlocal started
        return (started := started + (line[1][index].strip() == "0"))

    return replace(sheet, runs=(run for _, run in groupby(sheet.lines(), run_of)))


def _holds_csv(path: Path, encoding: str) -> bool:
    """JATOS names a result `.txt`, whether the study submitted JSON or CSV."""
    lines = filter(None, map(str.strip, read_lines(path, encoding)))
    return path.suffix.lower() == ".txt" and next(lines, "[")[0] not in "[{"


def jspsych_cell(cell: str) -> str:
    """A survey plugin stores its one answer under the question's name."""
    if cell.startswith("{"):
        with suppress(ValueError, RecursionError):
            (only,) = json.loads(cell).values()
            return as_text(only).strip()
    return "" if cell == "null" else cell


def _from_json(path: Path, wanted: Wanted) -> Sheet:
    """A row is a record's number."""
    places: dict[str, int] = {}
    uses, runs = cache(wanted.uses), list[list[Line]]()
    for row, (starts_run, record) in enumerate(_runs(_records(path, wanted.encoding)), start=1):
        cells = [""] * len(places)
        for name, value in record.items():
            if name in places:
                cells[places[name]] = sys.intern(as_text(value))
            elif uses(name):
                places[name] = len(cells)
                cells.append(as_text(value))
        if starts_run or not runs:
            runs.append([])
        runs[-1].append((row, cells))
    if missing := wanted.lacks(list(places)):
        raise MissingColumns.of(path, 1, missing)
    for run in runs:
        for _, cells in run:
            cells += [""] * (len(places) - len(cells))
    return Sheet(1, list(places), runs)


def _runs(records: Iterable[tuple[bool, Any]]) -> Iterator[tuple[bool, dict[str, Any]]]:
    """Whether each record starts a run. An array whose trials count on continues the last."""
    last = None
    for opens_array, record in records:
        index = record.get("trial_index")
        index = index if isinstance(index, int) else None
        counts_on = last is not None and index is not None and index > last
        starts = (opens_array and not counts_on) or (index == 0 and last is not None)
        last = index if starts or index is not None else last
        yield starts, record


def _records(path: Path, encoding: str) -> Iterator[tuple[bool, dict[str, Any]]]:
    """The objects of any number of arrays, one at a time, and whether each opens an array."""
    text, decoder, position, depth = read_text(path, encoding), json.JSONDecoder(), 0, 0
    try:
        while gap := BETWEEN_RECORDS.match(text, position):
            depth += gap[0].count("[") - gap[0].count("]")
            if gap.end() == len(text) and not depth:
                return
            record, position = decoder.raw_decode(text, gap.end())
            if not isinstance(record, dict):
                raise json.JSONDecodeError("Expecting a trial's record", text, gap.end())
            inner = [] if "trial_type" in record else _wrapped(record)
            yield "[" in gap[0] or bool(inner), record
            yield from ((False, trial) for trial in inner)
    except (ValueError, RecursionError) as error:
        raise not_json(path, error) from None


def _wrapped(record: dict[str, Any]) -> list[dict[str, Any]]:
    lists = (record.get(key) for key in WRAPPERS)
    return [one for some in lists if isinstance(some, list) for one in some if type(one) is dict]
