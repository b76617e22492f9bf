"""Which explainers participants saw: those of the trials' column `explainer`, or `shown`."""

from pathlib import Path
from typing import NamedTuple

from explainee.config.study import Study
from explainee.files.tables import read_rows
from explainee.stimuli.trial_table import REQUIRED_COLUMNS, find_explainer


class ShownExplainers(NamedTuple):
    names: list[str]
    allowed_in_trials: list[str]  # empty if the trials have no column `explainer`


def read_shown_explainers(study: Study) -> ShownExplainers:
    """A cell that names no explainer is skipped here, and reported when the trials are listed."""
    cells = set()
    if isinstance(study.trials, Path):
        rows = read_rows(study.trials, REQUIRED_COLUMNS[study.task], ["explainer"], study.encoding)
        cells = {row["explainer"] for _, row in rows} - {""}
    if not cells:
        return ShownExplainers(study.shown_explainers, [])
    allowed = study.shown_explainers or list(study.explainers)
    named = {find_explainer(cell, allowed) for cell in cells}
    return ShownExplainers([name for name in allowed if name in named] or allowed, allowed)
