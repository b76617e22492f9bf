"""The results in plain sentences, and the tests beside the paper's."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from explainee.report.design_text import FIDELITY_DEFINITIONS
from explainee.responses.fidelity import get_distinct_controls
from explainee.statistics.hypotheses import LEVEL, PAPER_RIVALS, rank_correlation
from explainee.statistics.results import Results
from explainee.theory.search import LARGEST_LAMBDA

Test = Mapping[Any, Any]


class Claim(NamedTuple):
    words: str
    symbol: str
    paper: str


CLAIMS = {
    "H1": Claim("People expect the AI to be right", "χ²", "p < .0001"),
    "H2": Claim("The change in fidelity is more positive where the AI is wrong", "β₃", "p < .001"),
    "H3": Claim("The model predicts such a difference", "β₃", "p = .006"),
    "H4": Claim("The full model beats the prior alone", "t", "p = .006"),
    "H5": Claim("It beats an L1 distance", "t", "p = .02"),
    "H6": Claim("It beats a Beta likelihood", "t", "p = .003"),
    "spearman": Claim("Predictions rank trials as people do", "ρ", "ρ = .86, p < .0001"),
}
PAPER_ERRORS = {"full": 0.018, "l1": 0.024, "beta": 0.033, "prior_only": 0.032}
RIVAL_WORDS = {"prior_only": "the prior alone", "l1": "an L1 distance", "beta": "a Beta likelihood"}


class Finding(NamedTuple):
    headline: str
    detail: str


def p_text(p_value: float) -> str:
    if np.isnan(p_value):
        return "no test"
    if p_value < 0.0001:
        return "p < .0001"
    # More digits where rounding would carry p across the level.
    digits = 4 if p_value < 0.001 or abs(p_value - LEVEL) < 0.001 else 3
    while (round(p_value, digits) < LEVEL) != (p_value < LEVEL):
        digits += 1
    return f"p = {p_value:.{digits}f}".replace("0.", ".")


def verdict(test: Test) -> str:
    if test["note"]:
        return "Not testable"
    if test["supported"]:
        return "Supported"
    return "Opposite direction" if test["p_value"] < LEVEL else "Not supported"


def findings(results: Results, simulated_responses: bool) -> list[Finding]:
    tests = {test["hypothesis"]: test for test in results.hypotheses.to_dict("records")}
    people = "simulated participants" if simulated_responses else "participants"
    if not results.design.has_control:
        return [_prediction(results, tests)]
    return [
        _expectation(results, tests["H1"], people),
        _describe_interaction(results, tests["H2"], tests["H3"]),
        _prediction(results, tests),
        _ranking(results, tests["spearman"], people),
    ]


def _by_verdict(test: Test, supported: str, opposite: str, neither: str) -> str:
    return {"Supported": supported, "Opposite direction": opposite}.get(verdict(test), neither)


def _expectation(results: Results, test: Test, people: str) -> Finding:
    if test["note"]:
        return Finding("What was expected of the AI cannot be tested.", f"The test {test['note']}.")
    controls = get_distinct_controls(results.trials)
    share = controls["control_truth"].sum() / controls["control_n"].sum()
    answer = "were yes" if results.design.task == "verification" else "named the true class"
    expected = _by_verdict(
        test,
        "expected the AI to be right",
        "expected the AI to be wrong",
        "had no clear expectation of the AI",
    )
    return Finding(
        f"Without a map, {people} {expected}.",
        f"{share:.1%} of their answers {answer} ({p_text(test['p_value'])}).",
    )


def describe_changes(change_where_wrong: float, change_where_right: float) -> str:
    """Return a predicate for two unequal changes that has the true direction of each."""
    changes = {"wrong": change_where_wrong, "right": change_where_right}
    verbs = {
        name: "rose" if change > 0 else "fell" if change < 0 else "did not change"
        for name, change in changes.items()
    }
    higher, lower = sorted(changes, key=changes.__getitem__, reverse=True)
    if verbs[higher] != verbs[lower]:
        return f"{verbs[higher]} where the AI was {higher}, and {verbs[lower]} where it was {lower}"
    comparison = "rose more" if verbs[higher] == "rose" else "fell less"
    return f"{comparison} where the AI was {higher} than where it was {lower}"


def _describe_interaction(results: Results, observed: Test, predicted: Test) -> Finding:
    means = results.trials.groupby("ai_correct")[["prior", "observed", "predicted"]].mean()
    changes = " and ".join(
        f"from {row['prior']:.1%} to {row['observed']:.1%} where it was "
        + ("right" if correct else "wrong")
        for correct, row in means.iterrows()
    )
    detail = f"With the map, {FIDELITY_DEFINITIONS[results.design.task]} went {changes}"
    if observed["note"]:
        headline = (
            "Whether the change in fidelity depends on the AI’s being right cannot be tested."
        )
        return Finding(headline, f"{detail}. The test {observed['note']}.")

    def describe_column(column: str) -> str:
        change: pd.Series = (means[column] - means["prior"]).round(12)
        return describe_changes(*change)

    headline = "The change in fidelity did not clearly depend on whether the AI was right."
    if observed["p_value"] < LEVEL:
        headline = f"With a map, fidelity {describe_column('observed')}."
    model = "The model predicts no clear difference"
    if predicted["p_value"] < LEVEL:
        model = f"The model’s predicted fidelity {describe_column('predicted')}"
    return Finding(
        headline,
        f"{detail} (for the difference between these changes, {p_text(observed['p_value'])}). "
        f"{model} ({p_text(predicted['p_value'])}).",
    )


def _prediction(results: Results, tests: Mapping[str, Test]) -> Finding:
    models = results.models.set_index("model")
    errors, lambda_ = models["loo_mse"], models["lambda"]["full"]
    baselines = " ".join(
        f"The comparison with {RIVAL_WORDS[PAPER_RIVALS[name]]} {tests[name]['note']}."
        if tests[name]["note"]
        else f"It {_by_verdict(tests[name], 'beat', 'lost to', 'did not clearly beat')} "
        f"{RIVAL_WORDS[PAPER_RIVALS[name]]} ({p_text(tests[name]['p_value'])})."
        for name in ("H5", "H6")
    )
    bound = {0: ", so the maps play no part in it", LARGEST_LAMBDA: ", the end of its range"}
    prior = "the prior alone" if results.design.has_control else "the fitted prior alone"
    return Finding(
        _by_verdict(
            tests["H4"],
            f"The theory predicted held-out trials better than {prior}.",
            f"The theory predicted held-out trials worse than {prior}.",
            f"The theory did not predict held-out trials clearly better than {prior}.",
        ),
        f"Its mean squared error was {errors['full']:.4f} against {errors['prior_only']:.4f} "
        f"({p_text(tests['H4']['p_value'])}), with λ = {lambda_:.2f}{bound.get(lambda_, '')}. "
        f"{baselines}",
    )


def _ranking(results: Results, test: Test, people: str) -> Finding:
    if test["note"]:
        return Finding("The ranking of trials cannot be tested.", f"The test {test['note']}.")
    prior = rank_correlation(results.trials["prior"], results.trials["observed"])
    ranked = _by_verdict(test, "much as", "opposite to how", "with no clear link to how")
    if test["supported"] and test["statistic"] < 0.7:
        ranked = "partly as"
    return Finding(
        f"Predictions ranked the trials {ranked} {people} did.",
        f"Spearman’s ρ was {test['statistic']:.2f} ({p_text(test['p_value'])})."
        + ("" if prior.note else f" The prior alone reaches {prior.statistic:.2f}."),
    )
