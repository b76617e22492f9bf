"""The report's opening: are the answers associated with what the map shows, and how strongly?"""

import itertools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from explainee.report.design_text import FIDELITY_DEFINITIONS, format_count, join_words
from explainee.report.estimator_text import list_covariates
from explainee.report.findings import p_text
from explainee.report.tables import number
from explainee.statistics.design import StudyDesign
from explainee.statistics.hypotheses import LEVEL
from explainee.statistics.models import labels
from explainee.statistics.results import Results
from explainee.theory.rivals import BLIND

SCOPES = {"map_content": "across trials", "map_content_within": "between maps of the same image"}
HEADLINES = {
    "positive": (
        "{scope}, {answers} were associated with what the map shows, as the theory predicts."
    ),
    "negative": "{scope}, {answers} were associated with what the map shows, but in the direction "
    "opposite to the theory’s.",
    "unclear": "{scope}, there is no clear evidence that {answers} were associated with what the "
    "map shows.",
}
SIMILARITY_DEFINITIONS = {
    "choice": "more like the region of the AI’s class than that of the other",
    "verification": "more indicative of the right answer (on the class if the AI recognised it, "
    "and off it if not)",
}


class Verdict(NamedTuple):
    headline: str
    paragraphs: list[str]


def build_verdict(results: Results, is_simulated: bool) -> Verdict:
    """`is_simulated` is about the responses."""
    answers = "simulated participants’ answers" if is_simulated else "people’s answers"
    effects = results.effects.set_index("effect")
    outcomes = {name: _classify_outcome(effects.loc[name]) for name in SCOPES}
    scopes_by_outcome: dict[str, list[str]] = {}
    for name, outcome in outcomes.items():
        if outcome != "untestable":
            scopes_by_outcome.setdefault(outcome, []).append(SCOPES[name])
    headline = " ".join(
        HEADLINES[outcome].format(scope=join_words(scopes).capitalize(), answers=answers)
        for outcome, scopes in scopes_by_outcome.items()
    )
    paragraphs = [
        _describe_between_trials(effects, outcomes["map_content"], results.design),
        _describe_within_images(effects, outcomes["map_content_within"], results.design),
        f"{_describe_prediction(results)} {describe_explainer_order(results.held_out_explainers)}",
    ]
    return Verdict(
        headline
        or f"This study cannot tell whether {answers} are associated with what the map shows.",
        [paragraph.strip() for paragraph in paragraphs if paragraph.strip()],
    )


def _classify_outcome(test: Any) -> str:
    if test["note"]:
        return "untestable"
    if test["p_value"] >= LEVEL:
        return "unclear"
    return "positive" if test["estimate"] > 0 else "negative"


def _format_points(effects: pd.DataFrame, name: str) -> str:
    test: Any = effects.loc[f"{name}_points"]
    size, low, high = (number(100 * test[column], "+.1f") for column in ("estimate", "low", "high"))
    return f"{size} percentage points (95% interval {low} to {high}; {p_text(test['p_value'])})"


def _describe_largest_effect(effects: pd.DataFrame, name: str) -> str:
    points = number(100 * effects["high"][f"{name}_points"], "+.1f")
    slope = number(effects["high"][name], ".2f")
    return (
        f"The interval still allows an effect of up to {points} points, which is a slope of "
        f"{slope}."
    )


def _describe_between_trials(effects: pd.DataFrame, outcome: str, design: StudyDesign) -> str:
    if outcome == "untestable":
        return f"The test across trials {effects['note']['map_content']}."
    measure = f"fidelity ({FIDELITY_DEFINITIONS[design.task]})"
    if design.has_control:
        measure = f"the change from the control condition in {measure}"
    sentences = [
        f"Where a map was one SD {SIMILARITY_DEFINITIONS[design.task]}, {measure} differed by "
        f"{_format_points(effects, 'map_content')}, controlling for "
        f"{join_words(list_covariates(design))}."
    ]
    if outcome == "unclear":
        sentences.append(_describe_largest_effect(effects, "map_content"))
    else:
        example = (
            "" if design.has_confidence else ", such as the AI’s confidence, which is not given"
        )
        sentences.append(f"This is an association: trials also differ in other ways{example}.")
    if not design.has_control:
        sentences.append("Without a control condition, the study cannot say whether maps help.")
    return " ".join(sentences)


def _describe_within_images(effects: pd.DataFrame, outcome: str, design: StudyDesign) -> str:
    if outcome == "untestable":
        return ""
    sentences = [
        f"On the {format_count(design.within_image_count, 'image')} shown with several maps, one "
        f"SD between an image’s maps went with a difference in fidelity of "
        f"{_format_points(effects, 'map_content_within')}."
    ]
    if outcome == "unclear":
        sentences.append(_describe_largest_effect(effects, "map_content_within"))
    else:
        sentences.append(
            "No property of an image can explain this, but another property of the maps could."
        )
    if "map_content_within_shape" in effects.index:
        adjusted = "cannot be estimated"
        if not effects["note"]["map_content_within_shape"]:
            adjusted = f"was {_format_points(effects, 'map_content_within_shape')}"
        sentences.append(
            f"Controlling also for the maps’ spread and centrality, the difference {adjusted}."
        )
    return " ".join(sentences)


def _describe_prediction(results: Results) -> str:
    if results.comparisons.empty:
        return ""
    if results.models.set_index("model")["lambda"]["full"] == 0:
        return "The fitted theory gives the map no weight (λ = 0)."
    errors = results.comparisons.query("measure == 'mse'").set_index("model")
    baselines = errors.filter([*BLIND, "prior_only"], axis=0)
    if baselines.empty:
        return ""
    name = str(baselines["error"].idxmin())
    best: Any = baselines.loc[name]
    relation = "not clearly different from"
    if best["p_holm"] < LEVEL:
        relation = "below" if best["difference"] > 0 else "above"
    return (
        f"The theory’s held-out error of {errors['error']['full']:.4f} was {relation} the "
        f"{best['error']:.4f} of the best baseline model that never sees the map "
        f"({labels()[name].lower()}; Holm-corrected, {p_text(best['p_holm'])})."
    )


def describe_explainer_order(explainers: pd.DataFrame) -> str:
    """Compare the order of the predicted means with that of the observed ones, as displayed."""
    if explainers.empty:
        return ""
    table = explainers.sort_values("common_fit_fidelity", ascending=False)
    percentages = (100 * table[["common_fit_fidelity", "observed_fidelity"]]).round(1).to_numpy()
    signs = [
        np.sign(first - second).prod() for first, second in itertools.combinations(percentages, 2)
    ]
    if min(signs) < 0:
        opening = "The explainers’ observed order differed from the predicted one"
    elif min(signs) > 0:
        opening = "The explainers’ observed order was the predicted one"
    else:
        opening = "Ties leave open whether the explainers’ observed order was the predicted one"
    details = "; ".join(
        f"{name} {predicted:.1f}% predicted and {observed:.1f}% observed"
        for name, (predicted, observed) in zip(table["explainer"], percentages, strict=True)
    )
    return f"{opening} ({details}). That order is not tested."
