"""`explainee.analyse` as a whole. benchmarks/calibration.py runs its calibration at full size."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from explainee import analyse
from explainee.errors import InputError
from explainee.origin import DataOrigin
from explainee.report.checks import draw_checks
from explainee.report.manuscript import latex_table
from explainee.report.tables import Table, effects_table, models_table
from explainee.report.verdict import build_verdict
from explainee.simulation.scenarios import NULL_SCENARIOS, Scenario, simulate_study

QUICK = {"models": [], "mixed_model": False, "resamples": 100}


def rates(worlds, count):
    studies = (simulate_study(worlds[seed % len(worlds)], seed) for seed in range(count))
    tests = pd.concat(analyse(*study, **QUICK).hypotheses for study in studies)
    return (
        tests.assign(rejected=tests["p_value"] < 0.05).groupby("hypothesis").mean(numeric_only=True)
    )


def test_map_content_holds_its_level_in_the_null_worlds():
    worlds = [
        replace(world, participant_sd=sd)
        for kind in NULL_SCENARIOS.values()
        for world in kind
        for sd in (0, 0.5, 1)
    ]
    assert rates(worlds, 108)["rejected"]["map_content"] <= 0.075


def test_a_mere_lean_passes_the_papers_test_and_not_this_one():
    supported = rates(NULL_SCENARIOS["lean"], 80)["supported"]
    assert supported["H4"] > 0.5
    assert supported["map_content"] <= 0.075


def test_power_coverage_and_the_extended_models_gain():
    supported, covered, errors = [], [], []
    for seed in range(20):
        study = simulate_study(Scenario(lambda_=2, participant_sd=seed % 3 / 2), seed)
        results = analyse(*study, **QUICK | {"models": ["extended"]})
        model, trials = results.models.set_index("model").loc["extended"], results.trials
        supported.append(results.hypotheses.set_index("hypothesis")["supported"]["map_content"])
        covered.append(model["lambda_low"] < 2 < model["lambda_high"])
        predicted = trials[["loo_predicted_extended", "loo_predicted_full"]]
        errors.append(predicted.sub(trials["true_fidelity"], axis=0).pow(2).mean())
    assert np.mean(supported) >= 0.8
    assert np.mean(covered) >= 0.85
    extended, full = np.mean(errors, axis=0)
    assert 0.8 < extended / full < 1


def test_the_order_of_rows_changes_nothing():
    trials, responses = simulate_study(Scenario(lambda_=2, trials=30), 0)
    first, second = (
        analyse(trials[::step], responses[::step], models=["extended", "lean"], resamples=100)
        for step in (1, -1)
    )
    pd.testing.assert_frame_equal(first.effects, second.effects)
    pd.testing.assert_frame_equal(first.comparisons, second.comparisons)


AWKWARD = {
    "few images": (lambda t, r: (t[:14], r[r["trial"] < 14]), "needs 15 images"),
    "few people": (lambda t, r: (t, r[r["participant"] > 35]), "needs 5 participants"),
    "constant maps": (lambda t, r: (t.assign(similarity_ai=np.nan), r), "and has 0"),
    "equal similarities": (
        lambda t, r: (t.assign(similarity_ai=t["similarity_other"]), r),
        "differ",
    ),
    "flat maps": (
        lambda t, r: (t.assign(similarity_ai=t["flat_ai"], similarity_other=t["flat_other"]), r),
        "differ",
    ),
    "unanimous people": (
        lambda t, r: (t, r.assign(chose_ai=True).query("condition != 'control'")),
        "differ",
    ),
    "the AI always wrong": (
        lambda t, r: (t.assign(ai_correct=False), r),
        "associated with what the map shows",
    ),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", AWKWARD)
def test_too_little_data_is_said_plainly(case):
    change, expected = AWKWARD[case]
    results = analyse(*change(*simulate_study(Scenario(lambda_=3, trials=20), 0)), resamples=100)
    headline, paragraphs = build_verdict(results, False)
    verdict = " ".join([headline, *paragraphs])
    assert expected in verdict
    assert not re.search(r"\bnan\b", f"{verdict} {effects_table(results)} {models_table(results)}")
    tests = results.hypotheses
    assert (tests["p_value"].isna() == (tests["note"] != "")).all()
    assert not tests["supported"][tests["note"] != ""].any()
    draw_checks(results).draw_without_rendering()


def test_shares_alone_give_the_same_fit_without_what_needs_people():
    whole = analyse(*simulate_study(Scenario(lambda_=2, trials=30), 0), **QUICK)
    columns = ["trial", "ai_correct", "similarity_ai", "similarity_other", "prior", "observed"]
    results = analyse(whole.trials[columns], resamples=100)
    assert results.models["lambda"][0] == whole.models["lambda"][0]
    assert list(results.models["model"]) == [
        "full",
        "beta",
        "prior_only",
        "lean",
        "shrunken",
        "trees",
    ]
    assert results.hypotheses["note"][0] == "needs counts"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t, r: (t.drop(columns="ai_correct"), r), "lacks the columns ai_correct"),
        (lambda t, r: (t.assign(ai_correct="False"), r), "row 0: ai_correct is not 0 or 1"),
        (lambda t, r: (t.assign(similarity_ai="0,5"), r), "row 0: similarity_ai is no number"),
        (lambda t, r: (t[1:], r), "row 0: its trial is not in `trials`"),
        (lambda t, r: (t, r[r["trial"] != 3]), "row 3: it has no control responses"),
        (lambda t, r: (t, pd.concat([r, r[5:6]])), "row 5: it repeats"),
        (lambda t, r: (t.assign(prior=60, observed=70), None), "prior is not a share"),
    ],
)
def test_a_bad_table_is_named_with_its_row(change, message):
    with pytest.raises(InputError, match=message):
        analyse(*change(*simulate_study(Scenario(trials=20), 0)))


def test_text_stays_text_in_latex():
    text = latex_table(Table("5% & λ", ["a_b"], [[r"\input{x}$"]]), "t", DataOrigin(["responses"]))
    assert r"SIMULATED responses: not evidence about people. 5\% \& $\lambda$" in text
    assert r"\textbackslash{}input\{x\}\$ \\" in text
