"""The results of an analysis, and their files in the workflow."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from explainee.statistics.design import StudyDesign


class Results(NamedTuple):
    """docs/results.md describes the tables."""

    trials: pd.DataFrame
    models: pd.DataFrame
    hypotheses: pd.DataFrame
    effects: pd.DataFrame
    comparisons: pd.DataFrame
    held_out_explainers: pd.DataFrame
    mixed_model: pd.DataFrame
    design: StudyDesign


def write_results(results: Results, paths: Mapping[str, Path]) -> None:
    """Write the fields that `paths` names."""
    for name, path in paths.items():
        if name == "design":
            path.write_text(results.design.model_dump_json(), encoding="utf-8")
        else:
            getattr(results, name).to_parquet(path)


def read_results(paths: Mapping[str, Path]) -> Results:
    tables = {name: pd.read_parquet(paths[name]) for name in Results._fields if name != "design"}
    return Results(**tables, design=StudyDesign.model_validate_json(paths["design"].read_bytes()))
