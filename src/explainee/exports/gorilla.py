"""Gorilla: one row an event, of which few are responses."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from explainee.files.headers import Line
from explainee.files.names import column_key
from explainee.files.sheets import Sheet, Wanted, open_sheet


def read_gorilla(path: Path, wanted: Wanted) -> Sheet:
    sheet = open_sheet(path, wanted)
    keys = list(map(column_key, sheet.header))
    kind = next((keys.index(key) for key in ("zone_type", "response_type") if key in keys), None)

    def responses() -> Iterator[Line]:
        for row, cells in sheet.lines():
            if cells[0].strip().upper() == "END OF FILE":
                continue
            if kind is None or cells[kind].strip().lower().startswith("response"):
                yield row, cells
            else:
                sheet.skipped["not a response"] += 1

    return replace(sheet, runs=[responses()])
