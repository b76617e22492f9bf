"""The tables that compare explainers."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from explainee.statistics.clustered import Estimate, clustered_mean
from explainee.statistics.intervals import holm
from explainee.statistics.readability import GROUPS, Readability
from explainee.statistics.validation import hold_out_explainers
from explainee.theory.clusters import get_cluster_indices, has_several_explainers

AGREEMENT = "agreement with "  # and an explainer's name
SIMILARITIES = ["similarity_ai", "similarity_other"]
SOURCES = {
    "measured": "fitted and measured",
    "fitted": "fitted",
    "even": "assumed",
}  # by the prior's
Estimator = Callable[..., Estimate]  # of an explainer, perhaps `less` another


class Comparison(NamedTuple):
    explainers: pd.DataFrame
    explainer_trials: pd.DataFrame
    differences: pd.DataFrame
    assumptions: pd.DataFrame
    disagreement: pd.DataFrame
    validation: pd.DataFrame


def compare_explainers(
    measured: pd.DataFrame,
    measures: Mapping[str, bool],
    controls: Collection[str],
    readability: Readability | None,
    shown_trials: pd.DataFrame,
    of_other_models: Collection[str] = (),
) -> Comparison:
    """`measured` has a row for each explainer and trial, and `shown_trials` for those answered.

    `measures` says of each whether it can be below 0. Without `readability`, the ranking is by
    the outlines, or else by faithfulness. That is compared only on the controls' own model.
    """
    names, trials = list(measured["explainer"].unique()), measured
    estimators: dict[str, Estimator] = {}
    ranked = ["pointing", "mass_inside", "faithfulness"]
    if readability:
        names = readability.names
        trials = readability.by_trial().merge(
            measured.drop(columns=["image", "cluster"], errors="ignore"), how="left"
        )
        trials["outside_fitted_range"] = _outside(trials, readability.trials)
        for group in GROUPS:
            estimators[f"predicted_fidelity{group}"] = partial(readability.estimate, group=group)
        ranked = [*estimators, "faithfulness"]
    estimators |= {
        n: _audited(measured, n, signed) for n, signed in measures.items() if n in measured
    }
    compared = [name for name in ranked if name in estimators]

    def comparable(measure: str, some: list[str]) -> list[str]:
        return [name for name in some if measure != "faithfulness" or name not in of_other_models]

    table = pd.DataFrame({"explainer": names}, index=names)
    for measure, estimator in estimators.items():
        table = table.join(_columns(measure, {name: estimator(name) for name in names}))
        if measure in compared and table[measure][list(controls)].notna().any():
            best = table[measure][list(controls)].idxmax()
            own = (name for name in comparable(measure, names) if name not in controls)
            gains = {name: estimator(name, less=best) for name in own}
            table = table.join(_columns(f"{measure}_gain", gains))
    table = table.assign(control=table.index.isin(controls), trials=trials["trial"].nunique())
    if readability:
        table = table.assign(
            share_first=readability.shares_first([n for n in names if n not in controls] or names),
            extrapolated=~table.index.isin(shown_trials.get("explainer", [])),
            outside_fitted_range=trials.groupby("explainer")["outside_fitted_range"].mean(),
            **{"lambda": readability.lambda_},
            lambda_and_prior=SOURCES[readability.prior_source],
        )
    table = table.sort_values(compared[:1], ascending=False, kind="stable")

    nothing = pd.DataFrame({"explainer": []}, dtype=str)
    order = table.index.tolist()
    agreement = (
        measured.groupby("explainer")[[AGREEMENT + name for name in order]].mean().loc[order]
    )
    return Comparison(
        table.reset_index(drop=True),
        trials.drop(columns=agreement.columns),
        pd.concat(
            [_differences(name, estimators[name], comparable(name, order)) for name in compared]
            or [nothing]
        ),
        readability.assumptions() if readability else nothing,
        agreement.set_axis(order, axis="columns").rename_axis(index="ρ with").reset_index(),
        hold_out_explainers(shown_trials) if has_several_explainers(shown_trials) else nothing,
    )


def _audited(measured: pd.DataFrame, measure: str, signed: bool) -> Estimator:
    keys = list(measured.filter(["trial", "image", "cluster"]))
    wide = measured.pivot(index=keys, columns="explainer", values=measure)
    clusters = pd.Series(get_cluster_indices(wide.index.to_frame()), wide.index)

    def estimate(name: str, less: str | None = None) -> Estimate:
        interval = clustered_mean(wide[name] - (wide[less] if less else 0), clusters)
        lowest = -np.inf if less or signed else 0
        highest = np.inf if less else 1
        return interval._replace(low=max(interval.low, lowest), high=min(interval.high, highest))

    return estimate


def _columns(measure: str, estimates: Mapping[str, Estimate]) -> pd.DataFrame:
    columns = [measure, f"{measure}_low", f"{measure}_high"]
    return pd.DataFrame([one[:3] for one in estimates.values()], [*estimates], columns, float)


def _differences(measure: str, estimator: Estimator, order: list[str]) -> pd.DataFrame:
    def rows() -> Iterator[tuple[Any, ...]]:
        for first, second in itertools.combinations(order, 2):
            yield measure, first, second, *estimator(first, less=second)

    columns = ["measure", "first", "second", "difference", "low", "high", "p_value"]
    table = pd.DataFrame(rows(), columns=columns)
    return table.assign(p_holm=holm(table["p_value"]))


def _outside(trials: pd.DataFrame, fitted: pd.DataFrame) -> pd.Series:
    """Whether a cosine, or the difference of the two, is beyond all that λ was fitted on."""
    if "observed" not in fitted:
        return pd.Series(np.nan, trials.index)

    def spans(table: pd.DataFrame) -> pd.DataFrame:
        ai, other = (table[column] for column in SIMILARITIES)
        return pd.DataFrame(
            {"low": np.fmin(ai, other), "high": np.fmax(ai, other), "lean": ai - other}
        )

    seen, own = spans(fitted).round(9), spans(trials).round(9)
    beyond = (own["low"] < seen["low"].min()) | (own["high"] > seen["high"].max())
    beyond |= (own["lean"] < seen["lean"].min()) | (own["lean"] > seen["lean"].max())
    return pd.Series(beyond)
