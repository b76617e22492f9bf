"""Describe each shard's work in a manifest, so that its job needs nothing else."""

import base64
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from explainee.classifiers.card import Architecture
from explainee.explainers.imported import find_maps
from explainee.explainers.kinds import Control, NetworkMethod
from explainee.explainers.methods import Imported
from explainee.files.digests import file_digests
from explainee.jobs.shards import Family, label_of, split
from explainee.stimuli.classes import Classes
from explainee.stimuli.frame import Frame
from explainee.stimuli.sides import SIDES, get_drawn_sides

Trial = dict[Any, Any]
# One forward pass an image is cheap beside a job's start-up.
CLASSIFIED_PER_EXPLAINED = 16


def by_shard(trials: pd.DataFrame, most: int) -> Iterator[tuple[str, list[Trial]]]:
    """Trials that share an image share a shard."""
    by_image: dict[str, list[Trial]] = {}
    for trial in trials.sort_values("trial").to_dict("records"):
        by_image.setdefault(trial["image"], []).append(trial)
    for label, images in split(by_image, most).items():
        yield label, [trial for image in images for trial in by_image[image]]


def _pick(trials: list[Trial], *columns: str) -> list[Trial]:
    return [{column: trial[column] for column in columns} for trial in trials]


def plan_predictions(
    family: Family,
    trials: pd.DataFrame,
    most: int,
    model: Mapping[str, Any],
    classes: Classes,
    **context: Any,
) -> Iterator[str]:
    """Every trial is classified, since the tests control for the AI's confidence."""
    shards = dict(by_shard(trials, most * CLASSIFIED_PER_EXPLAINED))
    context["shards"] = len(shards)
    for label, rows in shards.items():
        listed = _pick(rows, "trial", "image", "digest", "truth", "foil")
        outputs = {} if all(row["foil"] for row in listed) else dict(classes.choices())
        for row in listed:
            for side in filter(row.get, ("truth", "foil")):
                row[side] = classes.id(row[side])
                outputs[row[side]] = classes.outputs(row[side])
        yield family.add(label, {**model, "trials": listed, "outputs": outputs}, **context)


def plan_frames(
    family: Family,
    trials: pd.DataFrame,
    most: int,
    frame: Frame,
    images: Path | None,
    stored: Path | None,
) -> Iterator[str]:
    """With `stored` stimuli, the frames are copied from those."""
    for label, rows in by_shard(trials, most):
        digests = {row["image"]: row["digest"] for row in rows}
        identity = {"frame": frame, "digests": digests, "stored": stored and stored / "frames"}
        yield family.add(label, identity, images=images)


def network_identity(architecture: Architecture, frame: Frame) -> dict[str, Any]:
    return {"architecture": architecture, "frame": frame}


def plan_computed_maps(
    family: Family,
    trials: pd.DataFrame,
    most: int,
    model: Mapping[str, Any],
    classes: Classes,
    method: NetworkMethod,
    frames: list[str],
    **context: Any,
) -> list[str]:
    identity = {**model, "method": method.model_dump()}
    precision = None
    if method.precision == "auto":
        precision = family.add("precision", identity, shards=1, **context)
    context |= {"shards": len(frames), "passes": method.passes(model["frame"].size)}
    frames_of = {label_of(shard): shard for shard in frames}
    shards = []
    for label, rows in by_shard(trials, most):
        listed = [
            {
                "trial": row["trial"],
                "image": row["image"],
                "outputs": classes.outputs(row["ai_class"]),
            }
            for row in rows
        ]
        work = {"frames": frames_of[label], "precision": precision, "trials": listed}
        shards.append(family.add(label, identity | work, **context))
    return shards


def plan_control_maps(
    family: Family, trials: pd.DataFrame, most: int, method: Control, frames: list[str]
) -> Iterator[str]:
    frames_of = {label_of(shard): shard for shard in frames}
    for label, rows in by_shard(trials, most):
        work = {"frames": frames_of[label], "trials": _pick(rows, "trial", "image")}
        yield family.add(label, {"method": method.model_dump(), **work})


def plan_stored_maps(
    family: Family, trials: pd.DataFrame, most: int, stored: Path, digest: str
) -> Iterator[str]:
    for label, rows in by_shard(trials, most):
        yield family.add(
            label, {"digest": digest, "trials": [row["trial"] for row in rows]}, stored=stored
        )


def plan_imported_maps(
    family: Family, trials: pd.DataFrame, most: int, frame: Frame, method: Imported, name: str
) -> tuple[list[str], dict[Path, str]]:
    """The shards, and the digests of the files that they read."""
    files = find_maps(method.folder, trials, name)
    digests = file_digests(files.values())
    shards = []
    for label, rows in by_shard(trials, most):
        listed = [
            {
                "trial": row["trial"],
                "file": files[row["trial"]].relative_to(method.folder),
                "digest": digests[files[row["trial"]]],
                "covers": (row["width"], row["height"]) if method.covers == "image" else None,
            }
            for row in rows
            if row["trial"] in files
        ]
        shards.append(family.add(label, {"frame": frame, "trials": listed}, folder=method.folder))
    return shards, digests


def plan_human_maps(
    family: Family, trials: pd.DataFrame, most: int, frame: Frame, drawings: pd.DataFrame
) -> Iterator[str]:
    """For the trials with drawings of each class, excluded ones included."""
    sides = get_drawn_sides(trials)
    drawn: dict[str, dict[str, list[Any]]] = {}
    for trial, side, *one in drawings[["trial", "side", "polygons", "excluded"]].to_numpy():
        drawn.setdefault(trial, {}).setdefault(side, []).append(one)
    for label, rows in by_shard(trials, most):
        listed = [
            _describe_human_map(row, side, drawn[row["trial"]])
            for row in rows
            if len(drawn.get(row["trial"], ())) == len(sides)
            for side in SIDES
        ]
        yield family.add(label, {"frame": frame, "maps": listed})


def _describe_human_map(trial: Trial, side: str, drawn: Mapping[str, list[Any]]) -> dict[str, Any]:
    """A side that nobody draws, as in a verification study, is the complement of the truth."""
    drawers = drawn.get(side) or drawn["truth"]
    return {
        "name": f"{trial['trial']}/{side}",
        "size": (trial["width"], trial["height"]),
        "drawers": [list(map(base64.b64encode, polygons)) for polygons, _ in drawers],
        "kept": [not excluded for _, excluded in drawers],
        "complement": side not in drawn,
    }
