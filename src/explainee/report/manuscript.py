"""What goes into a paper: LaTeX tables, and a methods paragraph filled in from the run."""

from collections.abc import Mapping, Sequence
from typing import Any

from explainee.origin import DataOrigin, get_origin
from explainee.report import estimator_text
from explainee.report.design_text import (
    FIDELITY_DEFINITIONS,
    describe_participants,
    describe_trials,
    format_count,
    join_words,
)
from explainee.report.preregistration_text import describe_plan, describe_stored_stimuli
from explainee.report.tables import (
    Table,
    effects_table,
    list_omitted_analyses,
    models_table,
    tests_table,
)
from explainee.statistics.design import StudyDesign
from explainee.statistics.models import MOST_FOLDS, labels
from explainee.statistics.results import Results
from explainee.stimuli.frame import Frame
from explainee.theory.fitted_prior import MAX_FOLD_COUNT

LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "−": "$-$", "×": r"$\times$", "–": "--", "’": "'"}
    | {"λ": r"$\lambda$", "ρ": r"$\rho$", "χ": r"$\chi$", "β": r"$\beta$", "²": "$^2$", "₃": "$_3$"}
    | {"₀": "$_0$", "₁": "$_1$", "Σ": r"$\sum$", "√": r"$\surd$", "±": r"$\pm$"}
)


def latex_files(results: Results, study: Mapping[str, Any]) -> dict[str, str]:
    tables = {"effects": effects_table, "models": models_table, "tests": tests_table}
    origin = get_origin(study)
    files = {name: latex_table(build(results), name, origin) for name, build in tables.items()}
    return files | {"methods": "\n\n".join(build_methods(results, study)).translate(LATEX) + "\n"}


def _format_notices(origin: DataOrigin) -> str:
    return "".join(f"{notice}. " for notice in origin.get_notices())


def latex_table(table: Table, name: str, origin: DataOrigin) -> str:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(cell.translate(LATEX) for cell in cells) + r" \\"

    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table*}",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{(_format_notices(origin) + table.caption).translate(LATEX)}}}",
        rf"\label{{tab:{name}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
        *(r"\toprule", line(table.header), r"\midrule", *map(line, table.rows), r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def build_methods(results: Results, study: Mapping[str, Any]) -> list[str]:
    """Return the paragraphs of a methods section. `study` is the provenance."""
    design, notes = results.design, results.hypotheses.set_index("hypothesis")["note"]
    tests = []
    if not notes["map_content"]:
        tests.append(estimator_text.describe_primary_test(design))
    if not notes["map_content_within"]:
        tests.append(estimator_text.describe_within_test(design))
    if not results.mixed_model["note"].iloc[0]:
        tests.append(estimator_text.describe_mixed_model(design, set(results.mixed_model["term"])))
    if not results.comparisons.empty:
        tests.append(_describe_comparisons(results, study["configuration"]["resamples"]))
    closing = [describe_stored_stimuli(study)] if "stored_stimuli" in study else []
    if plan := study.get("preregistration"):
        closing.append(describe_plan(plan))
        for deviation in plan["deviations"]:
            closing.append("{what}: planned {planned}, actual {actual}.".format(**deviation))
    if omitted := list_omitted_analyses(results):
        closing += ["Some analyses were omitted.", *omitted]
    program = f"explainee {study['versions'].get('explainee', '')}".strip()
    closing.append(f"The analysis ran in {program} with seed {study['seeds']['study']}.")
    data = _format_notices(get_origin(study)) + _describe_data(results, study)
    return [data, _describe_model(design), *tests, " ".join(closing)]


def _describe_data(results: Results, study: Mapping[str, Any]) -> str:
    network = f" ({study['model']['name']})" if study.get("model", {}).get("name") else ""
    exclusions = [
        f"{format_count(entry['count'], entry['unit'])} ({entry['reason']})"
        for entry in study["exclusions"]
        if entry["unit"] not in ("row", "file")
    ]
    is_published = study["configuration"]["frame"]["fit"] == "published"
    fit_source = ", as in the model’s published evaluation" if is_published else ""
    options = study["configuration"]["explainers"]
    maps = [
        f"from {name} were {_describe_method(options[name])}" for name in study["shown_explainers"]
    ]
    sentences = [
        f"We analysed {describe_trials(results.design)}; the classifier{network} was right on "
        f"{results.trials['ai_correct'].sum():,} of the trials.",
        describe_participants(results.design, "responses" in study["simulated"]),
        f"The maps {', and those '.join(maps)}.",
        f"A class’s human map was {describe_human_maps(study)}.",
        f"Images were {Frame(**study['frame']).describe_fit()}{fit_source}, and all maps had that "
        "size.",
        f"We excluded {join_words(exclusions)}."
        if exclusions
        else "No trial, participant, response or drawing was excluded.",
    ]
    return " ".join(sentences)


def _describe_method(options: Mapping[str, Any]) -> str:
    if options["method"] == "imported":
        return "imported"
    text = f"computed by the method {options['method']}"
    if "masks" in options:
        text += f" (up to {options['masks']:,} masks, estimator set to {options['estimator']})"
    return text


def describe_human_maps(study: Mapping[str, Any]) -> str:
    """Return a noun phrase for a class's human map. It names drawers only if there were any."""
    source = study["configuration"]["drawings"]
    is_model_labelled = "drawings" in study["model_labelled"]
    is_simulated = "drawings" in study["simulated"]
    if isinstance(source, dict) and "from" in source and not source["simulate"]:
        return f"its {'model-labelled ' if is_model_labelled else ''}object outline"
    fewest, most = study["drawers_per_class"]
    count = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
    if is_model_labelled and not is_simulated:
        return (
            "a model-labelled region"
            if most == 1
            else f"the mean of {count} model-labelled regions"
        )
    noun = "simulated drawer" if is_simulated else "drawer"
    if most == 1:
        return f"the region that one {noun} enclosed for it"
    return (
        f"the mean of the regions that {count} {noun}s enclosed for it, of "
        f"{study['drawers']:,} in all"
    )


def _describe_model(design: StudyDesign) -> str:
    if design.task == "verification":
        difference = (
            "the map’s cosine with the class’s human map minus its cosine with one minus that map, "
            "with the sign reversed where the classifier was wrong"
        )
    else:
        difference = (
            "the map’s cosine with the human map of the AI’s class minus its cosine with that of "
            "the other class"
        )
    unit = estimator_text.get_unit(design)
    folds = f"one {unit} at a time"
    if design.has_control:
        prior, parameters = "the control condition’s fidelity", "λ is"
    else:
        explainer = ", and a term toward the true class for each explainer"
        prior = "fitted, with an intercept for each value of the AI’s correctness"
        prior += explainer if len(design.explainers) > 1 else ""
        parameters = "The prior and λ are"
        if (design.cluster_count or design.image_count) > MAX_FOLD_COUNT:
            folds = f"one of {MAX_FOLD_COUNT:,} random groups of {unit}s at a time"
    return (
        f"Fidelity is {FIDELITY_DEFINITIONS[design.task]}. The similarity difference d is "
        f"{difference}. Following Yang, Folke and Shafto (2022), the model predicts that the "
        f"log-odds of fidelity are those of a prior plus λ times d. The prior is {prior}. "
        f"{parameters} fitted by unweighted least squares over trials, with λ from 0 to 1,000, and "
        f"cross-validation holds out {folds}."
    )


def _describe_comparisons(results: Results, resamples: int) -> str:
    design, names = results.design, list(results.models["model"])
    slow_models = [labels()[name].lower() for name in names if name in ("extended", "trees")]
    sentences = [
        f"We compared {len(names)} models by held-out squared error and log loss: "
        f"{', '.join(labels()[name] for name in names)}."
    ]
    if slow_models and (design.cluster_count or design.image_count) > MOST_FOLDS:
        sentences.append(f"Ten folds were used for the {' and the '.join(slow_models)}.")
    sentences.append(estimator_text.describe_bootstrap(design, resamples))
    if "trees" in names:
        sentences.append("The boosted trees are not refitted.")
    families = "the comparisons of each error" + (
        ", and the other effects" if design.has_control else ""
    )
    sentences.append(f"Holm’s correction applies separately to {families}.")
    return " ".join(sentences)
