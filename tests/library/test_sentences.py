"""Each branch of each generated sentence, against the numbers that it describes."""

import itertools
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

from explainee import analyse
from explainee.report.design_text import describe_participants
from explainee.report.findings import describe_changes, findings, p_text
from explainee.report.manuscript import LATEX, build_methods, describe_human_maps
from explainee.report.preregistration_text import describe_plan
from explainee.report.tables import effects_table, list_omitted_analyses, number
from explainee.report.verdict import build_verdict, describe_explainer_order
from explainee.simulation.scenarios import Scenario, simulate_study

QUICK = {"models": ["lean"], "mixed_model": False, "resamples": 100}
OUTCOMES = {
    "positive": {"estimate": 1.0, "low": 0.5, "high": 1.5, "p_value": 0.001, "note": ""},
    "negative": {"estimate": -1.0, "low": -1.5, "high": -0.5, "p_value": 0.001, "note": ""},
    "unclear": {"estimate": -0.2, "low": -1.1, "high": 0.7, "p_value": 0.6, "note": ""},
    "untestable": {"estimate": np.nan, "p_value": np.nan, "note": "needs more"},
}
PROVENANCE = {
    "simulated": [],
    "model_labelled": [],
    "exclusions": [],
    "shown_explainers": ["cam"],
    "drawers": 12,
    "drawers_per_class": [3, 5],
    "frame": {"width": 224, "height": 224},
    "versions": {},
    "seeds": {"study": 0},
    "configuration": {
        "frame": {"fit": "stretch"},
        "resamples": 100,
        "drawings": "drawings.csv",
        "explainers": {"cam": {"method": "gradcam"}},
    },
}


@cache
def analyse_scenario(**options):
    return analyse(*simulate_study(Scenario(**{"lambda_": 3, "trials": 40} | options), 0), **QUICK)


def replace_row(results, table_name, key, **values):
    table = getattr(results, table_name).copy()
    is_row = table.iloc[:, 0] == key
    assert is_row.any()
    for column, value in values.items():
        table.loc[is_row, column] = value
    return results._replace(**{table_name: table})


def set_outcome(results, name, outcome):
    results = replace_row(results, "effects", name, **OUTCOMES[outcome])
    in_points = {
        key: value / 10 if key in ("estimate", "low", "high") else value
        for key, value in OUTCOMES[outcome].items()
    }
    return replace_row(results, "effects", f"{name}_points", **in_points)


def get_verdict_text(results):
    headline, paragraphs = build_verdict(results, False)
    return " ".join([headline, *paragraphs])


@pytest.mark.parametrize(("between", "within"), list(itertools.product(OUTCOMES, repeat=2)))
def test_verdict_states_each_tests_own_outcome(between, within):
    results = set_outcome(analyse_scenario(repeated_trials=40), "map_content", between)
    results = set_outcome(results, "map_content_within", within)
    headline, text = build_verdict(results, False).headline, get_verdict_text(results)
    phrases = {
        "positive": "as the theory predicts",
        "negative": "direction opposite",
        "unclear": "no clear evidence",
    }
    for scope, outcome in (("across trials", between), ("maps of the same image", within)):
        sentences = [part for part in headline.lower().split(". ") if scope in part]
        stated = [name for name, phrase in phrases.items() for part in sentences if phrase in part]
        assert stated == ([] if outcome == "untestable" else [outcome])
    outcomes = [between, within]
    assert ("cannot tell" in headline) == (outcomes == ["untestable"] * 2)
    assert text.count(
        "+10.0 percentage points (95% interval +5.0 to +15.0; p = .001)"
    ) == outcomes.count("positive")
    assert text.count("−10.0 percentage points") == outcomes.count("negative")
    assert text.count("up to +7.0 points, which is a slope of 0.70") == outcomes.count("unclear")
    assert ("This is an association" in text) == (between in ("positive", "negative"))
    assert not re.search(r"\b(moved?|caused?|nan)\b", text)


@pytest.mark.parametrize(
    ("lambda_", "phrase"), [(4, "as the theory"), (-4, "opposite"), (0, "no clear")]
)
def test_verdict_follows_the_simulated_direction(lambda_, phrase):
    headline = build_verdict(analyse_scenario(lambda_=lambda_, trials=89), True).headline
    assert phrase in headline
    assert "simulated participants" in headline


@pytest.mark.parametrize(
    ("options", "included", "excluded"),
    [
        ({}, ["confidence, which is not given", "change from the control"], ["the explainer,"]),
        ({"confidence_effect": 0.1}, ["right, the AI’s confidence, the"], ["not given"]),
        ({"participants": (0, 80)}, ["cannot say whether maps help"], ["shrinking", "change from"]),
        (
            {"is_verification": True, "repeated_trials": 12},
            ["judge the AI rightly", "On the 12 images", "also for the maps’ spread"],
            ["AI’s class"],
        ),
    ],
)
def test_verdict_names_only_what_was_controlled_for(options, included, excluded):
    text = get_verdict_text(set_outcome(analyse_scenario(**options), "map_content", "positive"))
    assert [phrase for phrase in included if phrase not in text] == []
    assert [phrase for phrase in excluded if phrase in text] == []


def test_verdict_says_when_the_shape_adjustment_has_no_estimate():
    results = analyse_scenario(is_verification=True, repeated_trials=12)
    text = get_verdict_text(set_outcome(results, "map_content_within_shape", "untestable"))
    assert "the difference cannot be estimated." in text


@pytest.mark.parametrize(
    ("difference", "p_holm", "relation"),
    [(0.001, 0.01, "below"), (-0.001, 0.01, "above"), (0.001, 0.2, "not clearly different from")],
)
def test_verdict_compares_with_the_best_baseline(difference, p_holm, relation):
    results = replace_row(analyse_scenario(), "comparisons", "full", error=0.002)
    values = {"error": 0.002 + difference, "difference": difference, "p_holm": p_holm}
    text = get_verdict_text(replace_row(results, "comparisons", "lean", **values))
    assert f"0.0020 was {relation} the {0.002 + difference:.4f} of the best" in text
    assert "(constant lean;" in text


def test_zero_lambda_is_described_in_place_of_a_comparison():
    results = replace_row(analyse_scenario(), "models", "full", **{"lambda": 0})
    assert "gives the map no weight" in get_verdict_text(results)
    assert "held-out error of" not in get_verdict_text(results)
    assert "λ = 0.00, so the maps play no part" in findings(results, False)[2].detail


@pytest.mark.parametrize(
    ("observed", "opening"),
    [
        ([0.5, 0.6, 0.7], "The explainers’ observed order was the predicted one"),
        ([0.5, 0.7, 0.6], "The explainers’ observed order differed"),
        ([0.5, 0.6001, 0.6], "Ties leave open"),
    ],
)
def test_explainer_order_follows_the_displayed_numbers(observed, opening):
    columns = {"explainer": list("abc"), "common_fit_fidelity": [0.51, 0.52, 0.53]}
    text = describe_explainer_order(pd.DataFrame(columns).assign(observed_fidelity=observed))
    assert text.startswith(opening)
    assert "a 51.0% predicted and 50.0% observed" in text


@pytest.mark.parametrize(
    ("where_wrong", "where_right", "expected"),
    [
        (0.2, 0.1, "rose more where the AI was wrong than where it was right"),
        (0.1, 0.2, "rose more where the AI was right than where it was wrong"),
        (-0.04, -0.2, "fell less where the AI was wrong than where it was right"),
        (-0.2, -0.04, "fell less where the AI was right than where it was wrong"),
        (0.1, -0.1, "rose where the AI was wrong, and fell where it was right"),
        (-0.1, 0.1, "rose where the AI was right, and fell where it was wrong"),
        (0, -0.1, "did not change where the AI was wrong, and fell where it was right"),
        (0, 0.1, "rose where the AI was right, and did not change where it was wrong"),
    ],
)
def test_changes_have_their_true_directions(where_wrong, where_right, expected):
    assert describe_changes(where_wrong, where_right) == expected


def test_smaller_fall_is_not_called_help():
    trials = analyse_scenario().trials.filter(
        ["trial", "ai_correct", "similarity_ai", "similarity_other"]
    )
    is_right = trials["ai_correct"]
    noise = pd.Series(0.15 * np.sin(trials["trial"]))
    noise -= noise.groupby(is_right).transform("mean")
    trials["prior"] = np.where(is_right, 0.8, 0.33) + noise
    trials["observed"] = np.where(is_right, 0.5, 0.29) + noise
    results = analyse(trials, **QUICK)
    untested, finding = findings(results, False)[:2]
    assert results.hypotheses["supported"][1]
    assert (
        finding.headline
        == "With a map, fidelity fell less where the AI was wrong than where it was right."
    )
    assert "from 33.0% to 29.0% where it was wrong and from 80.0% to 50.0%" in finding.detail
    assert untested.detail == "The test needs counts."


TEST_RESULTS = {
    "supported": {"supported": True, "p_value": 0.001, "statistic": 0.9, "note": ""},
    "opposite": {"supported": False, "p_value": 0.001, "note": ""},
    "unclear": {"supported": False, "p_value": 0.4, "note": ""},
    "untestable": {"supported": False, "p_value": np.nan, "note": "needs more"},
}
PHRASES = {
    "H1": ["AI to be right", "AI to be wrong", "no clear expectation", "cannot be tested"],
    "H2": [
        "With a map, fidelity",
        "With a map, fidelity",
        "not clearly depend",
        "cannot be tested",
    ],
    "H3": ["model’s predicted fidelity"] * 2 + ["predicts no clear difference"] * 2,
    "H4": ["trials better than", "trials worse than"] + ["did not predict held-out"] * 2,
    "H5": ["It beat an L1", "lost to an L1", "not clearly beat an L1", "L1 distance needs more"],
    "H6": ["It beat a Beta", "lost to a Beta", "not clearly beat a Beta", "likelihood needs more"],
    "spearman": ["much as", "opposite to how", "no clear link", "ranking of trials cannot"],
}


@pytest.mark.parametrize("hypothesis", PHRASES)
def test_findings_follow_each_result_of_each_paper_test(hypothesis):
    results = analyse_scenario()
    for name in PHRASES:
        results = replace_row(results, "hypotheses", name, **TEST_RESULTS["supported"])
    for values, expected in zip(TEST_RESULTS.values(), PHRASES[hypothesis], strict=True):
        changed = replace_row(results, "hypotheses", hypothesis, **values)
        text = " ".join(itertools.chain(*findings(changed, False)))
        assert {phrase for phrase in PHRASES[hypothesis] if phrase in text} == {expected}


def test_weak_rank_correlation_is_called_partial():
    values = TEST_RESULTS["supported"] | {"statistic": 0.4}
    results = replace_row(analyse_scenario(), "hypotheses", "spearman", **values)
    assert "partly as" in findings(results, False)[-1].headline


def test_rounding_never_changes_a_sign_or_crosses_the_level():
    assert p_text(0.049996) == "p = .049996"
    assert [number(-0.0001, form) for form in (".2f", "+.3f", ",.0f")] == ["0.00", "+0.000", "0"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, r"80 participants guessed .*: 40 without a map, and 40 with a saliency map\.$"),
        (
            {"is_paired": True, "participants": (20, 20)},
            r"20 participants .* each both without and with",
        ),
        (
            {"is_paired": True, "participants": (20, 30)},
            r"30 participants .*: 20 without a map, and 30 with .* 20 took part in both",
        ),
        ({"participants": (0, 80)}, r"80 participants .* There was no control condition\.$"),
        (
            {"is_verification": True, "repeated_trials": 12},
            r"80 participants said whether .*\(first or second\)\. .* share their control",
        ),
    ],
)
def test_participants_are_counted_once(options, expected):
    assert re.match(expected, describe_participants(analyse_scenario(**options).design, False))


def test_totals_are_not_described_as_participants():
    trials = analyse_scenario().trials
    with_counts, without = (
        describe_participants(analyse(table, **QUICK).design, True)
        for table in (trials, trials.drop(columns=["control_n", "explanation_n"]))
    )
    assert with_counts.startswith("Up to 40 simulated participants for each trial and condition")
    assert without.startswith("An unknown number of simulated participants")


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "the mean of the regions that 3 to 5 drawers enclosed for it, of 12 in all"),
        ({"drawers_per_class": [1, 1]}, "the region that one drawer enclosed for it"),
        (
            {"drawers_per_class": [4, 4], "simulated": ["drawings"]},
            "the mean of the regions that 4 simulated drawers enclosed for it, of 12 in all",
        ),
        ({"model_labelled": ["drawings"]}, "the mean of 3 to 5 model-labelled regions"),
        ({"model_labelled": ["drawings"], "drawers_per_class": [1, 1]}, "a model-labelled region"),
        (
            {
                "configuration": {
                    "frame": {"fit": "stretch"},
                    "drawings": {"from": "outlines", "simulate": None},
                }
            },
            "its object outline",
        ),
    ],
)
def test_human_maps_name_drawers_only_if_there_were_any(changes, expected):
    assert describe_human_maps(PROVENANCE | changes) == expected


def test_methods_describe_exactly_the_estimators_that_ran():
    def find_phrases(results):
        text = " ".join(build_methods(results, PROVENANCE))
        assert text.translate(LATEX).isascii()
        phrases = [
            *(
                "weighted regression",
                "cosh",
                "logistic regression of",
                "The prior and λ",
                "within images uses",
            ),
            *(
                "shrunken traits",
                "not resampled",
                "enter by the jackknife",
                "one cluster at a time",
            ),
            *("confidence and of its", "GPBoost", "trees are not refitted", "Ten folds", "Holm"),
        ]
        return {phrase for phrase in phrases if phrase in text}

    with_control = {"weighted regression", "cosh", "Holm"}
    assert find_phrases(analyse_scenario()) == {*with_control, "shrunken traits"}
    assert find_phrases(analyse(analyse_scenario().trials, **QUICK)) == {
        *with_control,
        "not resampled",
    }
    assert find_phrases(analyse_scenario(trials=10)) == set()
    assert find_phrases(
        analyse_scenario(
            participants=(0, 80), repeated_trials=40, class_count=8, confidence_effect=0.1
        )
    ) == {
        *("logistic regression of", "The prior and λ", "within images uses", "shrunken traits"),
        *("one cluster at a time", "confidence and of its", "Holm"),
    }

    trials, responses = simulate_study(Scenario(trials=101, participants=(6, 6)), 0)
    drawers = trials[["trial", "similarity_ai"]].merge(
        pd.DataFrame({"drawer": [1, 2]}), how="cross"
    )
    assert find_phrases(analyse(trials, responses, drawers, resamples=100)) == {
        *with_control,
        *(
            "shrunken traits",
            "enter by the jackknife",
            "GPBoost",
            "trees are not refitted",
            "Ten folds",
        ),
    }


def test_omitted_tests_have_a_reason_and_no_number():
    results = analyse_scenario(participants=(0, 80))
    tests = results.hypotheses.set_index("hypothesis").loc[["H1", "H2", "H3", "spearman"]]
    assert tests[["statistic", "p_value"]].isna().all(axis=None)
    assert set(tests["note"]) == {"needs a control condition"}
    assert (
        "The test within images needs 5 images that were shown with several maps, and has 0."
        in list_omitted_analyses(results)
    )
    assert not [
        row for row in effects_table(results).rows if "hange" in row[0] or "within" in row[0]
    ]
    assert len(findings(results, False)) == 1


@pytest.mark.parametrize("source", ["stored", "named", "draft"])
@pytest.mark.parametrize("had_data", [False, True])
@pytest.mark.parametrize("deviation_count", [0, 1, 2])
def test_only_a_plan_stored_before_the_data_is_said_to_be_followed(
    source, had_data, deviation_count
):
    text = describe_plan(
        {"source": source, "had_data": had_data, "deviations": [{}] * deviation_count}
    )
    assert ("follows its preregistration" in text) == (
        source == "stored" and not had_data and not deviation_count
    )
    assert (f"deviates in {deviation_count} way" in text) == bool(deviation_count)
    assert ("is no preregistration" in text) == had_data
    assert ("cannot tell" in text) == (source != "stored" and not had_data)
