"""Choose trials by hash rank, so that one more image displaces one trial at most."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from explainee.config.blocks import Selection
from explainee.errors import refuse
from explainee.seeds import hash_rank
from explainee.stimuli.classes import Classes


def _ranked(images: Iterable[str], folder: Path, seed: int) -> list[str]:
    prefix = "" if folder == Path() else f"{folder.as_posix()}/"
    inside = {image for image in images if image.startswith(prefix)}
    return sorted(inside, key=lambda image: hash_rank("trial", seed, image))


def pooled(images: Iterable[str], selection: Selection, seed: int) -> set[str]:
    """The images worth classifying: those that would be chosen first."""
    names = list(images)
    folders = {stratum.folder for stratum in selection.strata.values()}
    return {image for folder in folders for image in _ranked(names, folder, seed)[: selection.pool]}


def with_predictions(
    candidates: pd.DataFrame, predictions: list[pd.DataFrame], classes: Classes | None
) -> pd.DataFrame:
    """Add the model's probabilities, and its foil and answer where the table gives none."""
    trials = candidates.set_index("trial")
    if predictions and classes:
        decided = pd.concat(predictions).set_index("trial").reindex(trials.index)
        lacks_foil = trials["foil"] == ""
        trials.loc[lacks_foil, "foil"] = decided["foil"]
        trials.loc[lacks_foil, "foil_name"] = decided["foil"][lacks_foil].map(classes.name)
        model_is_correct = decided["ai_class"] != decided["foil"]
        trials = trials.join(decided[decided.columns.difference(trials.columns)[::-1]])
        trials["ai_correct"] = trials.get("ai_correct", model_is_correct).fillna(model_is_correct)
    ai_correct = trials.pop("ai_correct").astype(bool)
    ai_class = trials["truth"].where(ai_correct, trials["foil"])
    return trials.assign(ai_class=ai_class, ai_correct=ai_correct).reset_index()


def choose(candidates: pd.DataFrame, selection: Selection, seed: int) -> pd.DataFrame:
    """Fill the strata in turn from candidates whose `ai_correct` is known."""
    stratum_of: dict[str, str] = {}
    problems = []
    for name, stratum in selection.strata.items():
        outcomes = {"right": [True], "wrong": [False], "any": [True, False]}[stratum.ai]
        fitting = candidates["image"][candidates["ai_correct"].isin(outcomes)]
        free = [
            image for image in _ranked(fitting, stratum.folder, seed) if image not in stratum_of
        ]
        if len(free) < (stratum.count or 1):
            found = f"the AI is {stratum.ai} on only {len(free)} of its candidates"
            problems.append(
                f"The configuration, `trials.strata.{name}`: it asks for {stratum.count or 'some'} "
                f"trials, but {f'there are {len(free)}' if stratum.ai == 'any' else found}. "
                "Lower `count`, raise `trials.pool`, or add images."
            )
        stratum_of |= dict.fromkeys(free[: stratum.count], name)
    refuse(problems)
    chosen = candidates[candidates["image"].isin(stratum_of)]
    return chosen.assign(stratum=chosen["image"].map(stratum_of)).sort_values("trial")
