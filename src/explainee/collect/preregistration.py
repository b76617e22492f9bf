"""The frozen plan of a study, and how a finished one deviates from it."""

import datetime
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from importlib import metadata
from typing import Any

import pandas as pd

from explainee.collect.collection import PLAN_FORMAT, Plan
from explainee.collect.schedules import drawers_needed
from explainee.config.study import Study
from explainee.errors import InputError
from explainee.files.digests import value_digest
from explainee.notes import Notes
from explainee.report.gallery import Arrays
from explainee.theory.clusters import get_cluster_indices

ANALYSIS_KEYS = {"seed", "resamples", "frame", "exclude", "classes"}
TRIAL_COLUMNS = ["trial", "truth", "foil", "ai_correct"]


def stimulus_digests(
    trials: pd.DataFrame, frames: Arrays, maps: Mapping[str, Arrays]
) -> dict[str, str]:
    """Of the values, so that no file's name, format or shard counts."""
    trials = trials.sort_values("trial")

    def of(arrays: Arrays, names: Iterable[str]) -> str:
        digest = hashlib.sha256()
        for name in names:
            digest.update(arrays[name].tobytes())
        return digest.hexdigest()

    return {
        "trials": value_digest(trials.filter(TRIAL_COLUMNS).to_dict("list")),
        "pictures": of(frames, trials["image"]),
        **{
            f"maps of {name}": of(arrays, filter(arrays.__contains__, trials["trial"]))
            for name, arrays in maps.items()
        },
    }


def check_answered_stimuli(digests: Mapping[str, str], answered_digests: Iterable[str]) -> None:
    """Refuse answers to other stimuli. Each answered digest can be abbreviated, as in an export."""
    current = value_digest(digests)
    if not all(current.startswith(digest.removeprefix("sha256:")) for digest in answered_digests):
        raise InputError(
            "The responses or drawings were collected with other trials, images or maps than this "
            "configuration gives. Copy the whole data directory, which stores those, and name the "
            "tables inside it. If it has no `kits`, restore the results with which it was served."
        )


def analysis_settings(study: Study) -> dict[str, Any]:
    """By dotted key. Those that are unset are left out, so that a new option is no deviation."""
    given = study.model_dump(mode="json", include=ANALYSIS_KEYS)
    version = next((one.version for one in metadata.distributions(name="explainee")), None)
    return dict(_flat(given | {"shown": study.shown_explainers, "explainee": version}))


def _flat(block: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in block.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif value is not None and value is not False:
            yield prefix + key, value


def add_cluster_digest(digests: Mapping[str, str], trials: pd.DataFrame) -> dict[str, str]:
    """Clusters are part of the plan, but not of what participants see."""
    if "cluster" not in trials:
        return dict(digests)
    return {
        **digests,
        "clusters": value_digest(get_cluster_indices(trials.sort_values("trial")).tolist()),
    }


def frozen_plan(
    study: Study, trials: pd.DataFrame, digests: Mapping[str, str], had_data: bool
) -> dict[str, Any]:
    sample, settings = study.study_kit.sample, analysis_settings(study)
    return {
        "format": PLAN_FORMAT,
        "date": datetime.date.today().isoformat(),
        "had_data": had_data,
        "digests": {**add_cluster_digest(digests, trials), "settings": value_digest(settings)},
        "settings": settings,
        "participants": sample.participants,
        "drawers": drawers_needed(len(trials), sample),
        "trials": len(trials),
    }


def compared_with(
    registered: Plan, study: Study, digests: Mapping[str, str], notes: Notes
) -> dict[str, Any]:
    found, facts = list[tuple[str, ...]](), notes.facts
    plan = registered.content
    if registered.differs_from_named:
        found.append(
            ("The plan", "as stored with the answers", "`study_kit.preregistration` names another")
        )
    for name in dict.fromkeys([*plan["digests"], *digests]):
        then, now = (one.get(name, "none") for one in (plan["digests"], digests))
        if name != "settings" and then != now:
            found.append((f"The {name} (digest)", then[:12], now[:12]))
    settings = analysis_settings(study)
    for name in dict.fromkeys([*plan["settings"], *settings]):
        then, now = (one.get(name) for one in (plan["settings"], settings))
        if then != now and not (name == "explainee" and None in (then, now)):  # unknown in conda
            found.append((name, *(_shown(one) for one in (then, now))))

    dropped = len({one.item for one in notes.exclusions if one.unit == "trial"})
    counts = [("Trials analysed", plan["trials"], facts["trials"] - dropped)]
    for arm, count in facts.get("participants", {}).items():
        counts.append((f"Participants analysed, {arm}", plan["participants"], count))
    counts.append(("Drawers analysed", plan["drawers"], facts.get("drawers", 0)))
    found += [(what, f"{then:,}", f"{now:,}") for what, then, now in counts if then != now]
    return {
        "source": registered.source,
        "date": plan["date"],
        "had_data": plan["had_data"],
        "settings_digest": value_digest(plan["settings"]),
        "deviations": [dict(zip(("what", "planned", "actual"), row, strict=True)) for row in found],
    }


def _shown(value: Any) -> str:
    return "not set" if value is None else json.dumps(value, ensure_ascii=False)
