"""The report: one HTML file that opens offline."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from explainee.report import design_text, estimator_text
from explainee.report.exclusions import changed_verdicts, flow_table, sensitivity_table
from explainee.report.findings import CLAIMS, PAPER_ERRORS, findings, p_text, verdict
from explainee.report.html import data_url, picture_url, templates
from explainee.report.manuscript import build_methods, describe_human_maps
from explainee.report.preregistration_text import describe_plan, describe_stored_stimuli
from explainee.report.tables import (
    build_explainers_table,
    effects_table,
    list_omitted_analyses,
    models_table,
    number,
    paper_tests,
    statistic_text,
)
from explainee.report.verdict import build_verdict
from explainee.statistics.results import Results
from explainee.theory.variants import VARIANTS

MOST_INPUTS_LISTED = 12


def render(
    results: Results,
    provenance: Mapping[str, Any],
    figures: Mapping[str, Path],
    tables: Sequence[Path],
    sensitivity: pd.DataFrame | None,
) -> str:
    environment = templates()
    environment.filters.update(
        p_text=p_text, verdict=verdict, number=number, statistic=statistic_text
    )
    configuration = provenance["configuration"]
    is_simulated = "responses" in provenance["simulated"]
    repeated_count = provenance.get("participants_in_several_conditions", 0)
    return environment.get_template("report.html").render(
        study=provenance,
        configuration=configuration,
        configuration_text=yaml.safe_dump(configuration, sort_keys=False, allow_unicode=True),
        design=results.design,
        trials_text=design_text.describe_trials(results.design),
        participants_text=design_text.describe_participants(results.design, is_simulated),
        fidelity_definition=design_text.FIDELITY_DEFINITIONS[results.design.task],
        human_maps_text=describe_human_maps(provenance),
        unit=estimator_text.get_unit(results.design),
        overall=build_verdict(results, is_simulated),
        findings=findings(results, is_simulated),
        plan_text=describe_plan(provenance["preregistration"])
        if "preregistration" in provenance
        else "",
        stored_stimuli_text=describe_stored_stimuli(provenance),
        omitted=list_omitted_analyses(results),
        explainers_table=build_explainers_table(results),
        effects_table=effects_table(results),
        models_table=None if results.comparisons.empty else models_table(results),
        flow_table=flow_table(provenance["flow"], repeated_count) if "flow" in provenance else None,
        sensitivity_table=None if sensitivity is None else sensitivity_table(sensitivity),
        changed=[] if sensitivity is None else changed_verdicts(sensitivity),
        methods=build_methods(results, provenance),
        trials=results.trials,
        models=results.models[results.models["model"].isin(VARIANTS)].to_dict("records"),
        tests=paper_tests(results),
        claims=CLAIMS,
        variants=VARIANTS,
        paper_errors=PAPER_ERRORS,
        **{name: picture_url(path) for name, path in figures.items()},
        tables={path.name: data_url("text/csv", path.read_bytes()) for path in tables},
        inputs=_tables_first(provenance["inputs"])[:MOST_INPUTS_LISTED],
    )


def _tables_first(inputs: Mapping[str, str]) -> list[tuple[str, str]]:
    """A study has a few tables, and folders of many pictures."""
    siblings = Counter(Path(path).parent for path in inputs)
    return sorted(inputs.items(), key=lambda entry: siblings[Path(entry[0]).parent])
