"""Fidelity: the proportion of a condition's responses that name the AI's class."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from explainee.theory.clusters import get_control_indices, has_several_explainers

SHARES = {"control": "prior", "explanation": "observed"}
REGRESSION_COLUMNS = [
    *("trial", "image", "ai_correct", "similarity_ai", "similarity_other"),
    *("flat_ai", "flat_other", "explainer", "cluster", "ai_confidence"),
]


class Observations(NamedTuple):
    trials: pd.DataFrame  # with their fidelity
    responses: pd.DataFrame  # one row a response, or counts

    @property
    def individual_responses(self) -> pd.DataFrame | None:
        return None if by_counts(self.responses) else self.responses


def join_responses(
    presentations: pd.DataFrame, responses: pd.DataFrame, planned_trials: pd.DataFrame
) -> tuple[Observations, Observations]:
    """Return the observations of the main analysis, and those of every arm that saw a map.

    `presentations` has a row for each trial and each `condition` in which it had a map. The main
    analysis is of `explanation`. In the second result, a further arm's trials have ids of their
    own, and all responses are in the condition `explanation`.
    """
    responses = _reassign_controls(responses, planned_trials, presentations["trial"])
    arms = {}
    for condition in dict.fromkeys(["explanation", *presentations["condition"]]):
        trials = presentations[presentations["condition"] == condition].drop(columns="condition")
        subset = responses[responses["condition"].isin(["control", condition])]
        tidy = tidy_responses(subset.replace({"condition": {condition: "explanation"}}), trials)
        arms[condition] = Observations(with_fidelity(trials, tidy), tidy)

    trial_tables, response_tables = [], []
    for condition, (trials, tidy) in arms.items():
        suffix = "" if condition == "explanation" else f"\n{condition}"
        tidy = tidy[(tidy["condition"] == "explanation") & tidy["trial"].isin(trials["trial"])]
        trial_tables.append(trials.assign(trial=trials["trial"] + suffix))
        response_tables.append(tidy.assign(trial=tidy["trial"] + suffix))
    tables = (pd.concat(parts, ignore_index=True) for parts in (trial_tables, response_tables))
    return arms["explanation"], Observations(*tables)


def _reassign_controls(
    responses: pd.DataFrame, planned_trials: pd.DataFrame, measured_ids: pd.Series
) -> pd.DataFrame:
    """Move an excluded trial's control responses to a remaining trial that shares them."""
    ids, is_control = planned_trials["trial"], responses["condition"] == "control"
    remains = ids.isin(measured_ids) & ids.isin(responses["trial"][~is_control].unique())
    sibling = ids.where(remains).groupby(get_control_indices(planned_trials)).transform("first")
    target = responses["trial"].map(ids.where(remains, sibling).set_axis(ids))
    responses = responses.assign(trial=responses["trial"].mask(is_control & target.notna(), target))
    return responses.drop_duplicates() if by_counts(responses) else responses


def tidy_responses(responses: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """The responses to these trials, with `chose_ai` and what a regression needs of the trial.

    With a column `n`, the two `chose_` columns are counts.
    """
    table = responses[responses["condition"].isin(SHARES)].merge(
        trials.filter(REGRESSION_COLUMNS), on="trial"
    )
    if "n" not in table:
        table.insert(4, "chose_ai", table["chose_truth"] == table["ai_correct"])
        return table
    for column, other in (("chose_ai", "chose_truth"), ("chose_truth", "chose_ai")):
        implied = table[other].where(table["ai_correct"], table["n"] - table[other])
        table[column] = table[column].fillna(implied).astype(int)
    return table


def with_fidelity(trials: pd.DataFrame, responses: pd.DataFrame) -> pd.DataFrame:
    """Return the trials that have responses in each condition, with counts and fidelity.

    Each response is to one of `trials`. Without any control response, the result has no `prior`.
    """
    is_counted = by_counts(responses)
    row = pd.Index(trials["trial"]).get_indexer(responses["trial"])
    response_counts = responses["n"].to_numpy(int) if is_counted else np.ones(len(row), int)
    ai_counts, ai_correct = responses["chose_ai"].to_numpy(int), trials["ai_correct"].to_numpy(bool)
    columns: dict[str, np.ndarray] = {}
    is_complete = np.ones(len(trials), bool)
    for condition, share in SHARES.items():
        in_condition = (responses["condition"] == condition).to_numpy()
        if condition == "control" and not in_condition.any():
            trials = trials.drop(columns=["control_truth", "control_n", share], errors="ignore")
            continue
        chose_ai, count = (
            np.bincount(row, values * in_condition, len(trials)).astype(int)
            for values in (ai_counts, response_counts)
        )
        chose_truth = np.where(ai_correct, chose_ai, count - chose_ai)
        if condition == "control" and has_several_explainers(trials):
            counts = pd.DataFrame({"chose_truth": chose_truth, "count": count})
            chose_truth, count = _pool_control_counts(counts, trials, is_counted).to_numpy().T
        fidelity = np.where(ai_correct, chose_truth, count - chose_truth) / count.clip(min=1)
        columns |= {f"{condition}_truth": chose_truth, f"{condition}_n": count, share: fidelity}
        is_complete &= count > 0
    return trials.assign(**columns)[is_complete].reset_index(drop=True)


def _pool_control_counts(
    counts: pd.DataFrame, trials: pd.DataFrame, is_counted: bool
) -> pd.DataFrame:
    counts = counts.assign(group=get_control_indices(trials))
    # A table of counts can repeat a stimulus's control count for each of its maps.
    totals = (counts.drop_duplicates() if is_counted else counts).groupby("group").sum()
    return totals.loc[counts["group"]]


def get_distinct_controls(trials: pd.DataFrame) -> pd.DataFrame:
    """Return the trials without those that repeat another's control responses."""
    if not has_several_explainers(trials):
        return trials
    control = trials.filter(["control_truth", "control_n"])
    return trials[~control.assign(group=get_control_indices(trials)).duplicated()]


def by_counts(responses: pd.DataFrame) -> bool:
    return "participant" not in responses
