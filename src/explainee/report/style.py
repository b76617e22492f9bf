"""The look that all figures share, and the mark of simulated or model-labelled data."""

import math
from collections.abc import Iterable, Sized
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from explainee.origin import UNMARKED, DataOrigin

WRONG, RIGHT = "#d55e00", "#0072b2"  # Okabe and Ito's palette, safe for colour blindness
INK, FAINT, WARNING = "#1f2430", "#9aa1ad", "#a3260f"
THEORY = "#3d7a6b"
MOST_VECTOR_TRIALS = 1000
OUTCOMES = ((False, "AI wrong", WRONG), (True, "AI right", RIGHT))

mpl.rcParams.update(
    {
        "font.size": 9,
        "text.color": INK,
        "text.parse_math": False,  # a class called $x$ stays text
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": FAINT,
        "axes.titlesize": 10,
        "legend.frameon": False,
        "savefig.dpi": 170,
        "pdf.fonttype": 42,  # journals refuse Type 3 fonts
        "svg.hashsalt": "explainee",
    }
)
UNDATED = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}


def opacity(points: Sized) -> float:
    return min(1, max(0.05, math.sqrt(89 / len(points))))


def save(figure: Figure, paths: Iterable[Path], origin: DataOrigin = UNMARKED) -> None:
    if notices := origin.get_notices():
        figure.suptitle("\n".join(notices), color=WARNING, fontweight="bold", fontsize=10)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # the same layout in every format, worked out once
    for path in paths:
        figure.savefig(path, metadata=UNDATED.get(path.suffix))
