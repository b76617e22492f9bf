"""PsychoPy and Pavlovia, whose cells may hold a list of all the keys or clicks."""

import json
import re
from contextlib import suppress

from explainee.files.sheets import as_text

ITEM = re.compile(r""""([^"]*)"|'([^']*)'|([^\s,]+)""")


def listed(cell: str) -> list[str]:
    """The items of a flat list, as JSON or Python writes it."""
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(cell), list):
            return list(map(as_text, items))
    return ["".join(forms) for forms in ITEM.findall(cell.strip("[]"))]


def psychopy_cell(cell: str) -> str:
    """The last of a list, as PsychoPy itself stores by default."""
    if cell.startswith("["):
        cell = (listed(cell) or [""])[-1]
    return "" if cell in ("None", "null", "undefined") else cell
