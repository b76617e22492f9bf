"""A figure of small pictures in labelled rows."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

WIDTH_INCHES, FEWEST_COLUMNS = 9, 6


class Cell(NamedTuple):
    pixels: NDArray[Any]
    caption: str = ""
    box: tuple[int, int, int, int] | None = None  # left, top, width and height


def draw_grid(
    rows: Sequence[tuple[str, Sequence[Cell]]], titles: Mapping[int, str] | None = None
) -> Figure:
    columns = max(FEWEST_COLUMNS, *(len(cells) for _, cells in rows))
    lines = [max(len(cell.caption.splitlines()) for cell in cells) for _, cells in rows]
    height = (
        len(rows) * ((WIDTH_INCHES - 0.5) / columns + 0.03) + 0.13 * sum(lines) + 0.3 * bool(titles)
    )
    figure = Figure(figsize=(WIDTH_INCHES, height), layout="constrained")
    grid = figure.subplots(len(rows), columns, squeeze=False)
    for row, (label, cells) in zip(grid, rows, strict=True):
        for axes in row:
            axes.set(xticks=[], yticks=[], frame_on=False)
        for axes, cell in zip(row, cells, strict=False):
            axes.imshow(cell.pixels)
            axes.set_xlabel(cell.caption, fontsize=7.5, labelpad=2)
            if box := cell.box:
                axes.add_patch(
                    Rectangle((box[0] - 0.5, box[1] - 0.5), *box[2:], fill=False, ec="#ffe600")
                )
        row[0].set_ylabel(textwrap.fill(label, 16), fontsize=8, fontweight="bold")
    for column, title in (titles or {}).items():
        grid[0, column].set_title(title, fontsize=8)
    return figure
