"""The study as a zip file that names nobody, and runs again without images or a network."""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from explainee.config.sources import FAILED
from explainee.files.names import file_name
from explainee.files.tables import write_csv
from explainee.origin import DataOrigin
from explainee.regions.measuring import Arrays, with_confidence
from explainee.regions.rasterize import unpacked
from explainee.stimuli.task import VERIFICATION_ANSWERS, drop_unshown_foil, get_task
from explainee.stimuli.trial_table import NAME_COLUMNS, REQUIRED_COLUMNS, WITHOUT_IMAGES

FORMAT = 1
TRIAL_COLUMNS = [
    *REQUIRED_COLUMNS["choice"],
    "ai_class",
    "ai_correct",
    *WITHOUT_IMAGES,
    *NAME_COLUMNS,
    "ai_confidence",
    "explainer",
    "cluster",
]
README = """\
# {name}

A de-identified study in explainee's archive format {format}. `explainee run` in this folder repeats
its analysis, from the maps to the report. That needs no images, model or GPU.

Participants and drawers are numbered. Those who were excluded are here too, and `study.yaml` has
the rules. `provenance.json` says how the maps were computed, and from what.
"""


def write_archive(
    path: Path,
    provenance: Mapping[str, Any],
    trials: pd.DataFrame,
    everyone: pd.DataFrame,
    drawings: pd.DataFrame,
    maps: Mapping[str, Arrays],
) -> None:
    name, counted = provenance["name"], "answer" not in everyone
    points = drawings.explode("polygons")
    tables = {
        "trials": _build_trials_table(trials),
        "responses": everyone if counted else _responses(everyone, trials),
        "drawings": pd.DataFrame(
            {
                "participant": points["drawer"],
                "trial": points["trial"],
                "label": _labels(points["trial"], points["side"], trials),
                "points": [json.dumps(one.tolist()) for one in unpacked(points["polygons"])],
                **({FAILED: points[FAILED]} if points[FAILED].any() else {}),
            }
        ),
    }
    texts = {
        "study.yaml": yaml.safe_dump(_study(provenance, counted), sort_keys=False),
        "README.md": README.format(name=name, format=FORMAT),
        "provenance.json": json.dumps(provenance, indent=2),
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for file, text in texts.items():
            with archive.open(f"{name}/{file}", "w") as member:
                member.write(text.encode())
        for file, table in tables.items():
            with archive.open(f"{name}/{file}.csv", "w", force_zip64=True) as member:
                marks = {mark: True for mark in DataOrigin._fields if file in provenance[mark]}
                write_csv(table.assign(**marks), member)
        for explainer, arrays in maps.items():
            for trial, values in arrays.items():
                with archive.open(f"{name}/maps/{explainer}/{file_name(trial)}.npy", "w") as member:
                    np.save(member, values)


def _build_trials_table(trials: pd.DataFrame) -> pd.DataFrame:
    """A cluster can be named after a patient, so clusters are numbered."""
    if "cluster" in trials:
        trials = trials.assign(cluster=pd.factorize(trials["cluster"])[0] + 1)
    if get_task(trials) == "verification":
        trials = trials.drop(columns="ai_class")
    return drop_unshown_foil(with_confidence(trials)).filter(TRIAL_COLUMNS)


def _study(provenance: Mapping[str, Any], counted: bool) -> dict[str, Any]:
    given, frame = provenance["configuration"], provenance["frame"]
    exclude = {rule: value for rule, value in given["exclude"].items() if value}
    if attention := exclude.get("attention"):
        exclude["attention"] = attention | {
            "answers": dict.fromkeys(attention["answers"], "passed")
        }
    return {
        "name": provenance["name"],
        "task": given["task"],
        "trials": "trials.csv",
        "responses": {"file": "responses.csv"}
        | ({"format": "counts"} if counted else {"time_unit": "ms"}),
        "drawings": "drawings.csv",
        "simulated": provenance["simulated"],
        "model_labelled": provenance["model_labelled"],
        "exclude": exclude,
        "frame": {"fit": frame["fit"], "size": [frame["width"], frame["height"]]},
        "explainers": {
            name: {"method": "imported", "folder": f"maps/{name}", "covers": "frame"}
            for name in given["explainers"]
        },
        "shown": given["shown"],
        **{key: given[key] for key in ("seed", "resamples", "shard_size")},
    }


def _responses(everyone: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    table = everyone.rename(columns={"answer": "response"}).dropna(axis="columns", how="all")
    if get_task(trials) == "verification":
        return table.replace(
            {"response": {side: word for word, side in VERIFICATION_ANSWERS.items()}}
        )
    return table.assign(response=_labels(table["trial"], table["response"], trials))


def _labels(trial: pd.Series, side: pd.Series, trials: pd.DataFrame) -> pd.Series:
    """Each side's class. Anything else stays as it is."""
    classes, labels = trials.set_index("trial"), side
    for name in ("truth", "foil"):
        labels = labels.mask(side == name, trial.map(classes[name]))
    return labels
