"""Rows under one header, where appended files repeat it, perhaps with other columns or order."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from explainee.errors import InputError, quoted
from explainee.files.names import column_key

Line = tuple[int, list[str]]  # its row in the file, and its cells

SEPARATORS = ",;\t|"


def resembles_header(cells: Sequence[str], header: Sequence[str]) -> bool:
    """Whether most of the cells, or most of the header's names, are names that the two share."""
    keys, header_keys = ({*map(column_key, row)} - {""} for row in (cells, header))
    shared_count = len(keys & header_keys)
    return shared_count > 1 and 2 * shared_count > min(len(keys), len(header_keys))


def align_rows(
    path: Path,
    header: list[str],
    lines: Iterable[Line],
    is_used: Callable[[str], bool],
    names_trial: Callable[[str], bool],
) -> Iterator[Line]:
    """Yield the rows that are not empty, each with its cells in the order of `header`.

    A column that a later header lacks reads as empty.
    """
    # In a wide table, a trial's id can also be a class, and so a response.
    names = {
        spelling
        for name in header
        if name and not names_trial(name)
        for spelling in (name, name.lower(), name.title(), name.upper())
    }
    width, indices = len(header), None
    for row, cells in lines:
        if not names.isdisjoint(cells) and _is_later_header(cells, header):
            width, indices = len(cells), _match_columns(path, row, cells, header, is_used)
            continue
        if len(cells) != width:
            _check_row_width(path, row, cells, width, header)
            cells = (cells + [""] * width)[:width]
        if any(map(str.strip, cells)):
            yield row, ["" if n is None else cells[n] for n in indices] if indices else cells


def _is_later_header(cells: list[str], header: list[str]) -> bool:
    if len(header) == 1:
        return cells == header
    if not resembles_header(cells, header):
        return False
    keys, header_keys = (list(map(column_key, row)) for row in (cells, header))
    if keys == header_keys or len(keys) != len(header_keys):
        return True
    # A row of descriptions, as Qualtrics writes, repeats some names under themselves only.
    return any(
        key and key != own and key in header_keys
        for key, own in zip(keys, header_keys, strict=True)
    )


def _match_columns(
    path: Path, row: int, cells: list[str], header: list[str], is_used: Callable[[str], bool]
) -> list[int | None] | None:
    """Return where each column of `header` is among a later header's `cells`, if any has moved."""
    expected, actual = _number_repeats(header), _number_repeats(cells)
    if actual == expected:
        return None
    for name, key in zip(cells, actual, strict=True):
        if key not in expected and name.strip() and is_used(name):
            raise InputError(
                f"{path}, row {row}: this header has a column {quoted(name)} that the first header "
                "lacks. Save each part as its own file, and name their directory."
            )
    return [actual.index(key) if key in actual else None for key in expected]


def _number_repeats(names: list[str]) -> list[tuple[str, int]]:
    counts, numbered = Counter[str](), []
    for key in map(column_key, names):
        numbered.append((key, counts[key]))
        counts[key] += 1
    return numbered


def _check_row_width(path: Path, row: int, cells: list[str], width: int, header: list[str]) -> None:
    if any(cell.strip() for cell in cells[width:]):
        raise InputError(
            f"{path}, row {row}: more cells than the header has. "
            "Put double quotes around cells that hold the separator."
        )
    if len(cells) == 1 and resembles_header(re.split(f"[{SEPARATORS}]", cells[0]), header):
        raise InputError(
            f"{path}, row {row}: this header has another separator than the first. Save each part "
            "as its own file, and name their directory."
        )
