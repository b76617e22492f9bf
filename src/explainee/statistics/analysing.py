"""The whole analysis from tables, for similarities from any source."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
import pandas as pd

from explainee.errors import InputError, require_type
from explainee.responses.fidelity import SHARES, get_distinct_controls, with_fidelity
from explainee.seeds import parse_seed
from explainee.statistics.mixed_model import fit_mixed_model
from explainee.statistics.models import labels
from explainee.statistics.resampling import ASSUMED_RESPONSES
from explainee.statistics.results import Results
from explainee.statistics.summary import summarise
from explainee.stimuli.task import Task, get_task
from explainee.theory.clusters import get_cluster_indices
from explainee.theory.fitting import fit_variants
from explainee.theory.prior_check import is_constant_prior

FEWEST_RESAMPLES, MOST_RESAMPLES = 100, 100_000


def analyse(
    trials: pd.DataFrame,
    responses: pd.DataFrame | None = None,
    drawers: pd.DataFrame | None = None,
    *,
    task: Task | None = None,
    models: Sequence[str] | None = None,
    mixed_model: bool = True,
    resamples: int = 2000,
    seed: int = 0,
) -> Results:
    """Run the paper's analysis and the sound one. docs/statistics.md describes the tables.

    Parameters
    ----------
    trials
        Has trial, ai_correct, similarity_ai and similarity_other, and optionally image, truth,
        foil, explainer, cluster, ai_confidence and further measures. Without `responses`, it has
        the proportion `observed`, and `prior` if there was a control condition.
    responses
        Has participant, condition, trial and chose_ai. Without control responses, the prior is
        fitted.
    drawers
        Has trial, drawer, and any measure's value without that drawer.
    task
        `choice` or `verification`. The default is `choice`, unless the column `task` of `trials`
        says `verification`, as in the workflow's tables.
    models
        The models to add to the paper's. The default is all.
    mixed_model
        Whether to fit the mixed model.
    resamples, seed
        Of the bootstrap.

    Returns
    -------
    Results
        The tables, and the `design` that was read from the input.

    Raises
    ------
    InputError
        If a table lacks a column or has an invalid row, or if the prior is constant.
    """
    require_type("trials", trials, pd.DataFrame, "a DataFrame")
    require_type("responses", responses, pd.DataFrame | None, "a DataFrame")
    require_type("drawers", drawers, pd.DataFrame | None, "a DataFrame")
    require_type("task", task, str | None, "a string")
    require_type("models", models, list | tuple | set | None, "a list of names")
    require_type("resamples", resamples, int | np.integer, "an integer")
    seed = parse_seed(seed)
    if unknown := set(models or ()) - set(labels()):
        raise InputError(f"There is no model {unknown.pop()!r}. Choose from {', '.join(labels())}.")
    if not FEWEST_RESAMPLES <= resamples <= MOST_RESAMPLES:
        raise InputError(f"`resamples` must be from {FEWEST_RESAMPLES} to {MOST_RESAMPLES:,}.")
    if task not in (None, *get_args(Task)):
        raise InputError(f"`task` is {task!r}. Write 'choice' or 'verification'.")
    if task == "verification":
        trials = trials.assign(task=task)
    elif task:
        trials = trials.drop(columns="task", errors="ignore")
    trials = _checked_trials(trials)
    first_row = trials.index[0]
    if responses is not None:
        responses = _checked_responses(responses, trials)
        trials = _add_fidelity(trials, responses)
    trials = _with_counts(trials)
    _refuse_constant_prior(trials, first_row)
    if drawers is not None:
        _require("drawers", drawers, ["trial", "drawer"])
        if extra := set(drawers) - {"trial", "drawer", *trials.select_dtypes("float")}:
            raise InputError(f"`drawers` has the column {extra.pop()!r}, which is no measure.")
        _refuse("drawers", ~drawers["trial"].isin(trials["trial"]), "its trial is not in `trials`")
    fits = fit_variants(trials)
    cosines = trials[["similarity_ai", "similarity_other"]]
    if ((cosines < 0) | (cosines > 1)).any(axis=None):  # Beta is a density on [0, 1]
        del fits["beta"]
        models = [name for name in (labels() if models is None else models) if name != "beta"]
    results = summarise(trials, fits, responses, drawers, resamples, seed, models)
    if mixed_model:
        return results._replace(mixed_model=fit_mixed_model(trials, responses))
    return results


def _require(name: str, table: pd.DataFrame, columns: Sequence[str]) -> None:
    if missing := [column for column in columns if column not in table]:
        raise InputError(f"`{name}` lacks the columns {', '.join(missing)}. Add them.")


def _refuse(name: str, faulty: pd.Series, fault: str) -> None:
    if faulty.any():
        raise InputError(f"`{name}`, row {faulty.idxmax()}: {fault}. Correct or remove the row.")


def _checked_trials(trials: pd.DataFrame) -> pd.DataFrame:
    _require("trials", trials, ["trial", "ai_correct", "similarity_ai", "similarity_other"])
    trials = trials.assign(image=trials.get("image", trials["trial"]))
    _refuse("trials", trials[["trial", "image"]].isna().any(axis=1), "its trial or image is empty")
    _refuse("trials", trials["trial"].duplicated(), "its trial repeats an earlier one")
    _refuse("trials", ~trials["ai_correct"].isin([0, 1, False, True]), "ai_correct is not 0 or 1")
    for column in trials.filter(["explainer", "cluster"]):
        _refuse("trials", trials[column].isna(), f"its {column} is empty")
        trials[column] = trials[column].astype(str)
    if get_task(trials) == "verification" and "foil" in trials:
        _refuse("trials", trials["foil"].fillna("") != "", "a verification trial has no foil")
    for column in trials.filter(regex=r"_(ai|other)$|^(ai_confidence|map_spread|map_centrality)$"):
        numbers = pd.to_numeric(trials[column], errors="coerce").astype(float)
        _refuse("trials", trials[column].notna() & ~np.isfinite(numbers), f"{column} is no number")
        trials[column] = numbers
    if "ai_confidence" in trials:
        is_outside = (trials["ai_confidence"] < 0) | (trials["ai_confidence"] > 1)
        _refuse("trials", is_outside, "ai_confidence is not a probability from 0 to 1")
    if trials.empty or get_cluster_indices(trials).max() < 1:
        raise InputError("Cross-validation needs trials on two images, in different clusters.")
    return trials.astype({"ai_correct": bool})


def _checked_responses(responses: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    keys = ["participant", "condition", "trial"]
    _require("responses", responses, [*keys, "chose_ai"])
    faults = {
        "its participant is empty": responses["participant"].isna(),
        "its condition is not control or explanation": ~responses["condition"].isin(SHARES),
        "its trial is not in `trials`": ~responses["trial"].isin(trials["trial"]),
        "chose_ai is not 0 or 1": ~responses["chose_ai"].isin([0, 1, False, True]),
        "it repeats an earlier one": responses.duplicated(keys),
    }
    for fault, rows in faults.items():
        _refuse("responses", rows, fault)
    return responses.astype({"chose_ai": bool})


def _add_fidelity(trials: pd.DataFrame, responses: pd.DataFrame) -> pd.DataFrame:
    is_control = responses["condition"] == "control"
    if "prior" in trials and not is_control.any():
        raise InputError(
            "`trials` has a column prior, but `responses` has no control responses. Add them, or "
            "remove the column so that the prior is fitted."
        )
    with_responses = with_fidelity(trials, responses)
    is_incomplete = ~trials["trial"].isin(with_responses["trial"])
    if is_incomplete.any():
        if is_control.any():
            has_control = trials["trial"].isin(responses["trial"][is_control].unique())
            _refuse("trials", is_incomplete & ~has_control, "it has no control responses")
        _refuse("trials", is_incomplete, "it has no explanation responses")
    return with_responses


def _refuse_constant_prior(trials: pd.DataFrame, first_row: object) -> None:
    if "prior" not in trials:
        return
    controls = get_distinct_controls(trials)
    count = controls.get("control_n", pd.Series(ASSUMED_RESPONSES, controls.index))
    if is_constant_prior(controls["prior"], count, controls.filter(["ai_correct", "explainer"])):
        raise InputError(
            f"`trials`, row {first_row}: the prior of this and the other trials varies "
            "less than that of real responses would, which invalidates the test of map content. "
            "Without a control condition, give no prior and no control responses, so that the "
            "prior is fitted. If it was measured, give its counts as control_n."
        )


def _with_counts(trials: pd.DataFrame) -> pd.DataFrame:
    _require("trials", trials, ["observed"])
    for condition, share in SHARES.items():
        if share not in trials:
            trials = trials.drop(columns=[f"{condition}_n", f"{condition}_truth"], errors="ignore")
            continue
        trials[share] = pd.to_numeric(trials[share], errors="coerce").astype(float)
        _refuse("trials", ~trials[share].between(0, 1), f"{share} is not a share from 0 to 1")
        if (asked := f"{condition}_n") in trials:
            trials[asked] = pd.to_numeric(trials[asked], errors="coerce")
            _refuse("trials", ~(trials[asked] >= 1), f"{asked} is not a count")
            truth = trials[share].where(trials["ai_correct"], 1 - trials[share])
            trials[f"{condition}_truth"] = (truth * trials[asked]).round().astype(int)
    return trials.reset_index(drop=True)
