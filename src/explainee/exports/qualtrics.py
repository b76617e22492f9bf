"""Qualtrics: one row a participant, under two or three rows of headers."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from explainee.files.headers import Line
from explainee.files.names import column_key
from explainee.files.sheets import Sheet, Wanted, open_sheet

# A response's channel or status can say that no participant gave it: as a code, or in words.
TRIAL_RUN, SYNTHETIC = (
    "a preview or test of the survey",
    "a synthetic response, which no person gave",
)
PREVIEWS = ("survey preview", "survey test", "survey preview spam", "offline survey preview")
NOT_PARTICIPANTS = {
    "distributionchannel": dict.fromkeys(["preview", "test"], TRIAL_RUN),
    "status": dict.fromkeys(["1", "2", "9", "17", *PREVIEWS], TRIAL_RUN)
    | dict.fromkeys(["256", "synthetic"], SYNTHETIC),
}
LATER_HEADERS = {"response id", "responseid"}


def read_qualtrics(path: Path, wanted: Wanted) -> Sheet:
    sheet = open_sheet(path, wanted)
    lines, keys = sheet.lines(), list(map(column_key, sheet.header))
    first = list(itertools.islice(lines, 2))
    headers = max((n for n, (_, cells) in enumerate(first, 1) if _is_header(cells)), default=0)
    if headers and keys[0] == "v1":  # a legacy file names its own columns in the second row
        keys = list(map(column_key, first[0][1]))
    marks = [(keys.index(key), values) for key, values in NOT_PARTICIPANTS.items() if key in keys]

    def participants() -> Iterator[Line]:
        for row, cells in itertools.chain(first[headers:], lines):
            reasons = (values.get(cells[place].strip().casefold()) for place, values in marks)
            if reason := next(filter(None, reasons), None):
                sheet.skipped[reason] += 1
            else:
                yield row, cells

    return replace(sheet, runs=[participants()])


def _is_header(cells: Sequence[str]) -> bool:
    texts = [cell.strip().casefold() for cell in cells]
    return any(text in LATER_HEADERS or text[2:].startswith("importid") for text in texts)
