"""Whether a study has a control condition, and whether its responses can be real."""

from collections.abc import Sequence

import pandas as pd

from explainee.config.sources import ResponseExport
from explainee.errors import InputError
from explainee.stimuli.classes import plain
from explainee.theory.prior_check import is_constant_prior


def declares_control(exports: Sequence[ResponseExport]) -> bool:
    """Whether the configuration names the control condition, so that its absence is an error."""
    return any(
        plain(condition or "") == "control"
        for export in exports
        for condition in (export.condition, *export.values.get("condition", {}).values())
    )


def refuse_constant_prior(counts: pd.DataFrame, trials: pd.DataFrame, location: str) -> None:
    """`counts` has trial, n, and chose_truth or chose_ai. `location` is its first row's."""
    strata = ["ai_correct", "explainer"]
    table = counts.merge(trials.filter(["trial", *strata]), on="trial")
    # Before the model has run, the two kinds of count cannot be converted into each other.
    table["counts_truth"] = table["chose_truth"].notna()
    proportion = table["chose_truth"].fillna(table.get("chose_ai", 0)) / table["n"]
    if is_constant_prior(proportion, table["n"], table.filter([*strata, "counts_truth"])):
        raise InputError(
            f"{location}: the control responses give this and the other trials nearly the same "
            "prior, with less variation than real responses have. That invalidates the test of map "
            "content. Remove the control rows, so that the prior is fitted."
        )
