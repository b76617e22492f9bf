"""All that is needed to say where a result came from."""

import json
import platform
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd

from explainee.config.study import Study
from explainee.config.texts import TextStudy
from explainee.files.arrays import read_about
from explainee.files.tables import write_csv
from explainee.notes import Exclusion, Notes, distinct, tally
from explainee.report.redaction import redact_configuration

FORMAT = 1
PACKAGES = ("explainee", "snakemake", "numpy", "scipy", "pandas", "pillow", "matplotlib", "captum")


def provenance(study: Study, notes: Notes, maps: list[Path], shown: list[str]) -> dict[str, Any]:
    record = basic_provenance(study, notes) | {"configuration": redact_configuration(study)}
    methods = record["configuration"]["explainers"].items()
    record["seeds"]["explainers"] = {name: one["seed"] for name, one in methods if "seed" in one}
    return record | {
        "simulated": sorted({*notes.simulated, *study.simulated}, reverse=True),
        "model_labelled": sorted({*notes.model_labelled, *study.model_labelled_tables}),
        "shown": shown[0],
        "shown_explainers": shown,
        "explainers": {folder.name: _maps(folder) for folder in maps},
    }


def basic_provenance(study: Study | TextStudy, notes: Notes) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "name": study.name,
        "simulated": notes.simulated,
        "configuration": study.model_dump(mode="json", serialize_as_any=True),
        "seeds": {"study": study.seed},
        "versions": {"python": platform.python_version(), **_versions()},
        **notes.facts,
        "exclusions": [
            {"unit": unit, "reason": reason, "count": count}
            for (unit, reason), count in tally(notes.exclusions).items()
        ],
        "inputs": notes.inputs,
    }


def write_provenance(record: dict[str, Any], notes: Notes, path: Path, exclusions: Path) -> None:
    path.write_text(json.dumps(record, indent=2, ensure_ascii=False), encoding="utf-8")
    rows = [exclusion.model_dump() for exclusion in notes.exclusions]
    table = pd.DataFrame(rows, columns=list(Exclusion.model_fields)).astype({"row": "Int64"})
    write_csv(table, exclusions)


def _versions() -> dict[str, str]:
    """Of the analysis. The network's libraries are recorded by the jobs that ran it."""
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in PACKAGES}
    return {name: package.version for name, package in found.items() if package}


def _monte_carlo(shards: list[dict[str, float]]) -> dict[str, float] | None:
    """Over the maps whose error could be measured."""
    if not (maps := sum(shard["maps"] for shard in shards)):
        return None
    return {
        "mean_error": sum(shard["error_sum"] for shard in shards) / maps,
        "largest_error": max(shard["largest_error"] for shard in shards),
        "mean_samples": sum(shard["samples"] for shard in shards) / maps,
    }


def _maps(folder: Path) -> dict[str, Any]:
    shards = [read_about(path) for path in sorted(folder.glob("*.npz"))]
    constant = [shard.pop("constant") for shard in shards]
    sampled = [shard.pop("sampling") for shard in shards if "sampling" in shard]
    return {
        "monte_carlo": _monte_carlo(sampled),
        "shards": len(shards),
        "constant_maps": sum(found["count"] for found in constant),
        "constant_examples": sorted(trial for found in constant for trial in found["first"]),
        "runs": distinct(shard for shard in shards if "device" in shard),
    }
