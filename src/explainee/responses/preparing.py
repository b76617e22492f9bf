"""From exports to the responses that are analysed, under numbers that say nothing of anyone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from explainee.config.sources import CONDITIONS, FAILED, Exclude, ResponseExport, conditions
from explainee.errors import InputError, Problems
from explainee.exports.records import File
from explainee.notes import Exclusion, Notes, tally_text
from explainee.responses.controls import declares_control, refuse_constant_prior
from explainee.responses.counts import read_counts
from explainee.responses.excluding import ARM, EMPTY, KEYS, REPEAT, flow, marked
from explainee.responses.reading import read_answers
from explainee.stimuli.classes import Classes, plain
from explainee.stimuli.sides import SIDES, Sides
from explainee.theory.clusters import get_control_indices

NOTHING_LEFT = "had no usable response"


class Responses(NamedTuple):
    analysed: pd.DataFrame  # participant, condition, trial and chose_truth; or counts
    everyone: pd.DataFrame  # with `answer` and `time`, before any exclusion; or counts
    notes: Notes
    names: pd.DataFrame  # id, participant, condition and excluded. It never enters the results


def read_responses(
    exports: Sequence[ResponseExport],
    trials: pd.DataFrame,
    classes: Classes | None,
    exclude: Exclude,
    shown: Sequence[str] = (),
) -> Responses:
    arms = conditions(shown)
    if "explainer" in trials:
        arms = {plain(name): "explanation" for name in trials["explainer"].dropna()} | conditions()
    sides, notes, problems = Sides(trials, classes), Notes(), Problems()
    source = ", ".join(export.public_name for export in exports)
    if exports[0].format == "counts":
        counts = read_counts(exports, sides, arms, notes, problems)
        problems.refuse()
        has_control = declares_control(exports) or "control" in set(counts["condition"])
        analysed = _select_complete_trials(counts, trials, has_control, source, notes)
        if not (controls := analysed[analysed["condition"] == "control"]).empty:
            refuse_constant_prior(controls, trials, controls["location"].iloc[0])
        analysed, counts = (table.drop(columns="location") for table in (analysed, counts))
        notes.facts["participants"] = analysed.groupby("condition")["n"].max().to_dict()
        notes.facts["counted"] = True
        return Responses(analysed, counts, notes, pd.DataFrame())

    answers = read_answers(exports, sides, arms, exclude, notes, problems)
    with problems.gathering():
        table = marked(answers, exclude, problems)
    problems.refuse()
    usable = table["answer"].isin(SIDES) & (table["response"] == "") & (table["person"] == "")
    if not usable.any() and table["answer"].isin(SIDES).any():
        reasons = ", ".join(sorted({*table["person"], *table["response"]} - {""}))
        raise InputError(f"{source}: the rules leave no response ({reasons}). Check `exclude`.")
    has_control = declares_control(exports) or "control" in table["condition"].unique()
    kept = _select_complete_trials(table[usable], trials, has_control, source, notes)
    if not (controls := kept[kept["condition"] == "control"]).empty:
        location = f"{answers.files[controls['file'].iloc[0]].path}, row {controls['row'].iloc[0]}"
        chose_truth = (controls["answer"] == "truth").groupby(controls["trial"])
        counts = chose_truth.agg(chose_truth="sum", n="size").reset_index()
        refuse_constant_prior(counts, trials, location)
    stays = table.index.isin(kept.index)
    has_any = pd.Series(stays).groupby(table.groupby(ARM, sort=False).ngroup()).transform("any")
    if (emptied := ~has_any & (table["person"] == "")).any():
        table["person"] = (
            table["person"].cat.add_categories(NOTHING_LEFT).mask(emptied, NOTHING_LEFT)
        )

    table = table.assign(id=table["participant"], participant=_numbers(table, stays))
    notes.exclusions += _exclusions(table, answers.files)
    notes.facts["flow"] = flow(table, table[stays])
    notes.facts["participants"] = {arm: notes.facts["flow"][-1].get(arm, 0) for arm in CONDITIONS}
    condition_counts = table[stays].groupby("participant")["condition"].nunique()
    notes.facts["participants_in_several_conditions"] = int((condition_counts > 1).sum())
    columns = [*KEYS, "answer", "time", *[FAILED] * exclude.counts_failures]
    everyone = table[columns].sort_values(KEYS, kind="stable", ignore_index=True)
    names = table.drop_duplicates(ARM)[["id", *ARM, "person"]].sort_values(ARM)
    return Responses(
        _choices(table[stays]), everyone, notes, names.rename(columns={"person": "excluded"})
    )


def without_exclusions(everyone: pd.DataFrame) -> pd.DataFrame:
    """Each participant's first answer to each trial, numbered as if nothing had been declared."""
    if "answer" not in everyone:
        return everyone
    table = everyone[everyone["answer"].isin(SIDES)].drop_duplicates(KEYS)
    return _choices(table.assign(participant=_numbers(table, True)))


def _choices(table: pd.DataFrame) -> pd.DataFrame:
    choices = table[KEYS].assign(chose_truth=table["answer"] == "truth")
    return choices.sort_values(KEYS, ignore_index=True)


def _numbers(table: pd.DataFrame, stays: NDArray[np.bool_] | bool) -> pd.Series:
    """By a hash of what each answered, so that no id, format or order of rows moves a resample."""
    hashes = pd.util.hash_pandas_object(table[["condition", "trial", "answer"]], index=False)
    sums = pd.DataFrame({"kept": hashes * stays, "all": hashes}).groupby(table["participant"]).sum()
    order = sums.assign(left=sums["kept"] == 0).sort_values(["left", "kept", "all"]).index
    return table["participant"].map(pd.Series(range(1, len(order) + 1), order))


def _select_complete_trials(
    table: pd.DataFrame, trials: pd.DataFrame, has_control: bool, source: str, notes: Notes
) -> pd.DataFrame:
    """Return the rows of the trials that have responses in each of the study's conditions."""
    ids = trials["trial"]
    is_answered = {
        name: ids.isin(table["trial"][table["condition"] == name].unique()) for name in CONDITIONS
    }
    group = get_control_indices(trials)
    is_answered["control"] = is_answered["control"].groupby(group).transform("any") | (
        not has_control
    )
    is_complete = is_answered["control"] & is_answered["explanation"]
    for index in trials.index[~is_complete]:
        empty = [name for name in CONDITIONS if not is_answered[name][index]]
        reason = f"no {' or '.join(empty)} responses"
        notes.exclusions.append(
            Exclusion(unit="trial", item=ids[index], reason=reason, file=source)
        )
    has_complete_sibling = is_complete.groupby(group).transform("any")
    is_shared_control = table["trial"].isin(ids[has_complete_sibling]) & (
        table["condition"] == "control"
    )
    table = table[table["trial"].isin(ids[is_complete]) | is_shared_control]
    if table.empty:
        needed = "both control and explanation" if has_control else "explanation"
        raise InputError(
            f"{source}: no trial has {needed} responses. Left out: "
            f"{'; '.join(tally_text(notes.exclusions))}. Add them, or check `columns`, `where` and "
            "`exclude`."
        )
    return table


def _exclusions(table: pd.DataFrame, files: list[File]) -> list[Exclusion]:
    """An excluded participant takes their responses along."""
    people = table[table["person"] != ""].drop_duplicates(ARM)
    responses = table[(table["person"] == "") & (table["response"] != "")]
    responses = responses[
        responses["answer"].isin(SIDES) | responses["response"].isin([EMPTY, REPEAT])
    ]
    return [
        Exclusion(unit=unit, item=str(item), reason=reason, file=files[file].public, row=row)
        for unit, rows in (
            ("participant", people[["participant", "person", "file", "row"]]),
            ("response", responses[["trial", "response", "file", "row"]]),
        )
        for item, reason, file, row in rows.itertuples(index=False)
    ]
