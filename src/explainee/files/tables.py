"""Tables that people write and read."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING

from explainee.errors import InputError, quoted
from explainee.files.names import INVISIBLE, column_key
from explainee.files.sheets import Wanted, open_sheet
from explainee.files.text import UTF8
from explainee.origin import UNMARKED, DataOrigin

if TYPE_CHECKING:
    import pandas as pd

Row = tuple[int, dict[str, str]]  # its line in the file, and its cells by column

FORMULA = r"[=+\-@\t\r]"
QUOTED_FORMULA = re.compile(f"^'(?={FORMULA})")
# Only at the ends, because a zero-width joiner inside a word can be part of its spelling.
OUTER_SPACES = re.compile(rf"^[\s{INVISIBLE}]++|(?<![\s{INVISIBLE}])[\s{INVISIBLE}]++$")
THOUSANDS_POINT = re.compile(r"[1-9]\d{0,2}\.\d{3}")
THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
GROUPED = re.compile(r"(\d{1,3}([.,\s'])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d+)?")
NO_NUMBER = {"", "na", "n/a", "nan", "null", "none"}


def cell_text(cell: str) -> str:
    cell = cell.strip() if cell.isascii() else OUTER_SPACES.sub("", cell)
    return QUOTED_FORMULA.sub("", cell) if cell[:1] == "'" else cell


def read_rows(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    encoding: str = UTF8,
    other_names: Mapping[str, str] | None = None,
) -> Iterator[Row]:
    """The named columns as stripped text, so that `007` and `NA` survive.

    An optional column that is missing reads as empty.
    """

    def key_of(name: str) -> str:
        return (other_names or {}).get(column_key(name), column_key(name))

    def lacks(header: Sequence[str]) -> list[str]:
        keys = set(map(key_of, header))
        return [name for name in required if name not in keys]

    names = [*required, *optional]
    sheet = open_sheet(path, Wanted(lacks, lambda name: key_of(name) in names, encoding))
    keys = list(map(key_of, sheet.header))
    indices = {name: [n for n, key in enumerate(keys) if key == name] for name in names}
    for row, cells in sheet.lines():
        check_repeated_columns(path, row, cells, sheet.header, indices.values())
        yield row, {name: cell_text(cells[at[0]]) if at else "" for name, at in indices.items()}


def check_repeated_columns(
    path: Path, row: int, cells: list[str], header: list[str], groups: Iterable[list[int]]
) -> None:
    """Each group lists the columns with one name. They are one column if their cells are equal."""
    for indices in groups:
        if len(indices) > 1 and len({cell_text(cells[index]) for index in indices}) > 1:
            raise InputError(
                f"{path}, row {row}: two columns are called {header[indices[0]].strip()!r}, and "
                "their cells differ. Rename one."
            )


def has_decimal_commas(column: Collection[str]) -> bool:
    """Whether some cell, such as `0,25`, shows that the commas separate no thousands."""
    return any("," in c and "." not in c and not THOUSANDS.fullmatch(c) for c in column)


def number(cell: str, decimal_commas: bool = False) -> float:
    """NaN for a missing value."""
    if cell.casefold() in NO_NUMBER:
        return math.nan
    if not decimal_commas and THOUSANDS.fullmatch(cell):
        raise InputError(
            f"the comma in {cell} could mark decimals or thousands. Write a point, or no separator"
        )
    text, grouped = cell, GROUPED.fullmatch(cell)
    has_thousands_point = decimal_commas and THOUSANDS_POINT.fullmatch(cell)
    if grouped and (grouped[3] or grouped[2] not in ".," or has_thousands_point):
        text = cell.replace(grouped[2], "")
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{quoted(cell)} is no number. Correct it")
    return value


def parse_quantity(cell: str) -> float:
    """Parse a count or a size that can exceed 999, so that `1.200` is ambiguous."""
    if THOUSANDS_POINT.fullmatch(cell):
        raise InputError(
            f"the point in {cell} could mark decimals or thousands. Write the number without it"
        )
    return number(cell)


def whole_number(cell: str) -> int:
    if not (value := number(cell)) >= 0 or value % 1:
        raise InputError(f"{quoted(cell)} is no count. Write 0, 1, 2 or so")
    return int(value)


def write_csv(table: pd.DataFrame, path: Path | IO[bytes], origin: DataOrigin = UNMARKED) -> None:
    """Text that a spreadsheet would run as a formula gets a leading `'`, which reading removes."""
    table = table.assign(**origin.get_columns())
    text = table.select_dtypes(include=["str", "object"]).columns
    guarded = {name: table[name].replace(f"^({FORMULA})", r"'\1", regex=True) for name in text}
    table.assign(**guarded).to_csv(path, index=False, lineterminator="\n")
