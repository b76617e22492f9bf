"""A header and rows of text, from delimited text, a workbook or Parquet."""

import csv
import itertools
import json
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from explainee.errors import InputError
from explainee.files.headers import SEPARATORS, Line, align_rows, resembles_header
from explainee.files.text import MOST_BYTES, UTF8, read_lines, within_size

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".parquet", *WORKBOOKS)
MOST_TITLE_LINES = 50
MOST_ROWS = 20_000_000
MOST_WORKBOOK_CELLS = 50_000_000
LONGEST_CELL = 10_000_000


class Wanted(NamedTuple):
    lacks: Callable[[Sequence[str]], list[str]]  # the needed columns that a header has not
    uses: Callable[[str], bool]  # whether a column of this name could be needed
    encoding: str = UTF8
    sheet: str | None = None
    names_trial: Callable[[str], bool] = lambda _: False  # of a wide table's column


@dataclass
class Sheet:
    header_row: int
    header: list[str]
    runs: Iterable[Iterable[Line]]  # a log can hold several runs of an experiment
    skipped: Counter[str] = field(default_factory=Counter)  # rows, by reason

    def lines(self) -> Iterator[Line]:
        return itertools.chain.from_iterable(self.runs)


class MissingColumns(InputError):
    @classmethod
    def of(cls, path: Path, row: int, missing: Sequence[str]) -> MissingColumns:
        return cls(
            f"{path}, row {row}: the header has no column {', '.join(missing)}. "
            "Add it, or correct its name."
        )


def open_sheet(path: Path, wanted: Wanted) -> Sheet:
    """The header is the first row that lacks nothing. Rows are as long as it, and never empty."""
    suffix = path.suffix.lower()
    reader = _parquet if suffix == ".parquet" else _workbook if suffix in WORKBOOKS else _delimited
    row, header, lines = reader(within_size(path), wanted)
    return Sheet(
        row,
        header,
        [align_rows(path, header, _limit_rows(path, lines), wanted.uses, wanted.names_trial)],
    )


def as_text(value: object) -> str:
    """A typed cell as the text that a CSV file would hold."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return json.dumps(value, default=str) if isinstance(value, list | dict | bool) else str(value)


def too_many_rows(path: Path) -> InputError:
    return InputError(f"{path} has over {MOST_ROWS:,} rows. Keep only those of this study.")


def _limit_rows(path: Path, lines: Iterable[Line]) -> Iterator[Line]:
    for line in lines:
        if line[0] > MOST_ROWS:
            raise too_many_rows(path)
        yield line


def _find_header(path: Path, candidates: Iterable[Line], wanted: Wanted) -> tuple[int, list[str]]:
    """The place among `candidates` of the first that lacks nothing, and its cells."""
    closest, missing = 1, wanted.lacks([])
    for place, (row, cells) in enumerate(candidates):
        if not (absent := wanted.lacks(cells)):
            return place, cells
        if len(absent) < len(missing):
            closest, missing = row, absent
    raise MissingColumns.of(path, closest, missing)


def _delimited(path: Path, wanted: Wanted) -> tuple[int, list[str], Iterator[Line]]:
    csv.field_size_limit(LONGEST_CELL)
    # Each of several appended files can start with a BOM.
    lines = (line.removeprefix("\ufeff") for line in read_lines(path, wanted.encoding))
    first_lines: list[str] = []

    def split_line(line: str, separator: str) -> list[str]:
        return next(csv.reader([line[:LONGEST_CELL]], delimiter=separator, skipinitialspace=True))

    def list_candidates() -> Iterator[Line]:
        for row, line in enumerate(itertools.islice(lines, MOST_TITLE_LINES), start=1):
            first_lines.append(line)
            yield from ((row, split_line(line, separator)) for separator in SEPARATORS)

    index, header = _find_header(path, list_candidates(), wanted)
    separator = SEPARATORS[index % len(SEPARATORS)]
    # An earlier header that lacks a column starts rows of data, which are no titles.
    title_count = next(
        (
            n
            for n, line in enumerate(first_lines[:-2])
            if resembles_header(split_line(line, separator), header)
        ),
        len(first_lines),
    )
    reader = csv.reader(
        itertools.chain(first_lines[title_count:], lines),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )

    def rows() -> Iterator[Line]:
        row = title_count + 1
        try:
            for cells in reader:
                yield row, cells
                row = title_count + 1 + reader.line_num
        except csv.Error as error:
            raise InputError(f"{path}, row {row}: {error}. Check this row's quotes.") from None

    return len(first_lines), header, rows()


def _workbook(path: Path, wanted: Wanted) -> tuple[int, list[str], Iterator[Line]]:
    from python_calamine import CalamineWorkbook

    try:
        _check_extent(path)
        book = CalamineWorkbook.from_path(path)
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        ]
    except InputError:
        raise
    except Exception as error:  # zipfile alone has six ways to fail
        raise InputError(f"{path} cannot be read as a workbook ({error}). Save it again.") from None
    found, faults = {}, []
    for sheet in sheets:
        if wanted.sheet in (None, sheet.name) and sheet.start:
            lines = enumerate((list(map(as_text, row)) for row in sheet.iter_rows()), start=1)
            try:
                place, header = _find_header(
                    path, itertools.islice(lines, MOST_TITLE_LINES), wanted
                )
                found[sheet.name] = place + 1, header, lines
            except MissingColumns as fault:
                faults.append(fault)
    if len(found) == 1:
        return next(iter(found.values()))
    if faults and not found:
        raise faults[0]
    raise InputError(
        f"{path}: {'several sheets hold' if found else 'no sheet holds'} this table. It has "
        f"{', '.join(found or book.sheet_names)}. Name one as `sheet`, or save it on its own."
    )


def _check_extent(path: Path) -> None:
    """A sheet is held whole, from A1 to its farthest cell."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as book:
        if sum(part.file_size for part in book.infolist()) > MOST_BYTES:
            raise InputError(f"{path} unpacks to over {MOST_BYTES // 10**9} GB. Save it as CSV.")
        for name in book.namelist():
            with book.open(name) as part:
                last = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', part.read(4096))
            if last:
                columns = sum((letter - 64) * 26**n for n, letter in enumerate(last[1][::-1]))
                if columns * int(last[2]) > MOST_WORKBOOK_CELLS:
                    raise InputError(
                        f"{path}, row {int(last[2])}: a sheet spans over {MOST_WORKBOOK_CELLS:,} "
                        "cells. Delete stray cells, or save it as CSV."
                    )


def _parquet(path: Path, wanted: Wanted) -> tuple[int, list[str], Iterator[Line]]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    faults = pa.ArrowException, OSError, ValueError
    damaged = InputError(f"{path} cannot be read as Parquet. Write it again.")
    try:
        file = ParquetFile(path)
    except faults:
        raise damaged from None
    if file.metadata.num_rows > MOST_ROWS:
        raise too_many_rows(path)
    _, header = _find_header(path, [(1, [*filter(wanted.uses, file.schema_arrow.names)])], wanted)

    def rows() -> Iterator[list[str]]:
        try:
            for batch in file.iter_batches(4096, columns=header):
                columns = (map(as_text, column.to_pylist()) for column in batch.columns)
                yield from map(list, zip(*columns, strict=True))
        except faults:
            raise damaged from None

    return 1, header, enumerate(rows(), start=1)
