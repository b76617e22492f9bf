"""The estimators for other designs than the paper's, against independent implementations."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import optimize, stats
from scipy.special import expit, logit

from explainee import analyse
from explainee.errors import InputError
from explainee.responses.fidelity import join_responses, with_fidelity
from explainee.simulation.scenarios import (
    CONFOUNDED_SCENARIOS,
    NULL_SCENARIOS,
    Scenario,
    simulate_study,
)
from explainee.statistics import mixed_model
from explainee.statistics.models import fit_models
from explainee.statistics.resampling import Resampler
from explainee.statistics.validation import hold_out_explainers
from explainee.statistics.within_images import run_within_image_test
from explainee.theory.clusters import get_cluster_indices
from explainee.theory.fitting import fit

QUICK = {"models": [], "mixed_model": False, "resamples": 100}
RANDOMIZED = Scenario(lambda_=2, trials=40, repeated_trials=40, participants=(0, 30), misfit_sd=0.4)


def simulate_with_fidelity(scenario, seed=0):
    trials, responses = simulate_study(scenario, seed)
    return with_fidelity(trials, responses), responses


def get_effect(results, name):
    return results.effects.set_index("effect").loc[name]


def build_long_table(trials, responses):
    """Return one row a response with a map, in log-odds of the truth."""
    table = responses.query("condition == 'explanation'").drop(columns="simulated").merge(trials)
    sign = np.where(table["ai_correct"], 1, -1)
    return table.assign(
        yes=(table["chose_ai"] == table["ai_correct"]).astype(int),
        d=sign * (table["similarity_ai"] - table["similarity_other"]),
        flat=sign * (table["flat_ai"] - table["flat_other"]),
    )


def fit_glm(formula, table, **options):
    return smf.glm(formula, table, family=sm.families.Binomial()).fit(**options)


@pytest.mark.parametrize("lambda_sd", [0, 8], ids=["images dominate", "participants dominate"])
@pytest.mark.parametrize(
    ("effect", "formula"),
    [
        ("map_content", "yes ~ d + flat + ai_correct + explainer"),
        (
            "map_content_within",
            "yes ~ C(image) + d + explainer + (map_spread + map_centrality):ai_correct",
        ),
    ],
)
def test_logistic_slope_and_error_equal_statsmodels(effect, formula, lambda_sd):
    trials, responses = simulate_study(replace(RANDOMIZED, lambda_sd=lambda_sd, trials=25), 1)
    table = build_long_table(trials, responses)
    table = (
        table[table.groupby("image")["yes"].transform("nunique") > 1] if "C(" in formula else table
    )
    slope = fit_glm(formula, table).params["d"]
    exact_steps = [
        fit_glm(formula, table[table["image"] != image]).params["d"] - slope
        for image in table["image"].unique()
    ]
    by_image = np.sum(np.square(exact_steps)) * 24 / 25

    def compute_sandwich(*columns):
        groups = table.groupby(list(columns)).ngroup()
        options = {"groups": groups, "use_correction": False}
        variance = fit_glm(formula, table, cov_type="cluster", cov_kwds=options).bse["d"] ** 2
        return variance * groups.nunique() / (groups.nunique() - 1)

    by_participant = compute_sandwich("participant")
    by_both = by_image + by_participant - compute_sandwich("participant", "image")
    margin = stats.t.ppf(0.975, 24) * np.sqrt(max(by_image, by_participant, by_both))

    estimate = get_effect(analyse(trials, responses, **QUICK), effect)
    assert estimate["estimate"] == pytest.approx(slope, rel=1e-6)
    assert estimate["high"] - slope == pytest.approx(margin, rel=0.03)  # one step against refits


def test_primary_slope_equals_its_rebuilding_from_the_methods_text():
    scenario = Scenario(lambda_=2, gain=0.8, confidence_effect=0.4, participants=(12, 30))
    results = analyse(*simulate_study(scenario, 0), **QUICK)
    trials = results.trials
    n0, n1 = trials["control_n"], trials["explanation_n"]
    k0, k1 = trials["prior"] * n0, trials["observed"] * n1
    y0, y1 = np.log((k0 + 0.5) / (n0 - k0 + 0.5)), np.log((k1 + 0.5) / (n1 - k1 + 0.5))
    level = (n0 * y0 + n1 * y1) / (n0 + n1)
    v = expit(level) * expit(-level)
    w = v / (1 / n0 + 1 / n1)
    table = trials.assign(
        flat=trials["flat_ai"] - trials["flat_other"], margin=logit(trials["ai_confidence"])
    )

    def partial_out(values):
        formula = "values ~ ai_correct * (ai_confidence + margin) + flat"
        return smf.wls(formula, table.assign(values=values), weights=w).fit().resid

    d = trials["similarity_ai"] - trials["similarity_other"]
    columns = np.column_stack([partial_out(values) for values in (level, d, y1 - y0)])
    products = (columns.T * w.to_numpy()) @ columns
    unexplained = products[0, 0] - products[0, 1] ** 2 / products[1, 1]
    products[0, 0] -= min((w / (v * (n0 + n1 + 4))).sum(), unexplained / 2)
    products[0, 2] -= (2 * w * (np.cosh(y1) - np.cosh(y0)) / (n0 + n1 + 4)).sum()
    expected = np.linalg.solve(products[:2, :2], products[:2, 2])[1]
    assert get_effect(results, "map_content")["estimate"] == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("lambda_", [2, -2])
@pytest.mark.parametrize("variant", ["full", "beta", "prior_only"])
def test_fitted_prior_and_each_fold_equal_scipy(variant, lambda_):
    trials = simulate_with_fidelity(replace(RANDOMIZED, trials=12, lambda_=lambda_))[0]
    sign = np.where(trials["ai_correct"], 1, -1)
    design = np.column_stack([sign, trials["ai_correct"], sign * (trials["explainer"] == "first")])
    ai, other = (trials[f"similarity_{role}"].to_numpy() for role in ("ai", "other"))
    kernel = np.log(ai * (1 - ai)) - np.log(other * (1 - other))
    slope, offset = {"full": (ai - other, 0), "beta": (kernel, -kernel), "prior_only": (0, 0)}[
        variant
    ]

    def predict(parameters):
        return expit(design @ parameters[:3] + offset + parameters[3] * slope)

    def fit_rows(rows):
        return optimize.least_squares(
            lambda parameters: (predict(parameters) - trials["observed"].to_numpy())[rows],
            [0, 0, 0, 1],
            bounds=([-np.inf] * 3 + [0], [np.inf] * 3 + [1000]),
            **dict.fromkeys(["xtol", "ftol", "gtol"], 1e-14),
        ).x

    result, image = fit(trials, variant), trials["image"].to_numpy()
    np.testing.assert_allclose(result.predicted, predict(fit_rows(image >= 0)), atol=1e-5)
    expected = [predict(fit_rows(image != index))[row] for row, index in enumerate(image)]
    np.testing.assert_allclose(result.loo_predicted, expected, atol=1e-5)


def test_fitted_prior_refit_equals_a_fit_to_the_drawn_trials():
    trials, responses = simulate_with_fidelity(RANDOMIZED)
    resampler = Resampler(trials, responses, None)
    batch = next(resampler.resamples(3, seed=0))
    refit = fit_models(trials, resampler, ["full"])["full"].refit(batch)
    for index, weights in enumerate(batch.weights.astype(int)):
        drawn = trials.assign(observed=batch["observed"][index]).loc[trials.index.repeat(weights)]
        expected = fit(drawn, "full")
        assert refit.parameters["lambda"][index] == pytest.approx(expected.lambda_, abs=2e-3)
        error = refit.held_out[index].repeat(weights) - expected.loo_predicted
        assert np.abs(error).mean() < np.abs(expected.predicted - expected.loo_predicted).mean() / 4


@pytest.mark.parametrize("participants", [(0, 30), (30, 30)])
def test_held_out_predictions_ignore_their_clusters_and_explainers_responses(participants):
    scenario = replace(RANDOMIZED, class_count=8, participants=participants)
    trials = simulate_with_fidelity(scenario)[0]
    in_cluster = trials["cluster"] == 0
    changed = trials.assign(observed=trials["observed"].mask(in_cluster, 0.1))
    before, after = (fit(table, "full").loo_predicted for table in (trials, changed))
    np.testing.assert_allclose(before[in_cluster], after[in_cluster], atol=1e-6)
    assert np.abs(before - after).max() > 1e-3

    is_first = trials["explainer"] == "first"
    changed = trials.assign(observed=trials["observed"].mask(is_first, 0.1))
    before, after = (
        hold_out_explainers(table).set_index("explainer") for table in (trials, changed)
    )
    moved = (before["predicted_fidelity"] - after["predicted_fidelity"]).abs()
    assert moved["first"] < 1e-5 < moved["second"]
    assert after["observed_fidelity"]["first"] == pytest.approx(0.1)


def test_clusters_that_share_an_image_are_merged():
    trials = pd.DataFrame({"image": list("abbcd"), "cluster": list("xxyyz")})
    assert get_cluster_indices(trials).tolist() == [0, 0, 0, 0, 1]


def test_cluster_names_do_not_change_the_results():
    trials, responses = simulate_study(Scenario(lambda_=2, trials=40, class_count=8), 0)
    renamed = trials.assign(cluster=(7 - trials["cluster"]).astype(str) + "x")
    first, second = (analyse(table, responses, **QUICK) for table in (trials, renamed))
    pd.testing.assert_frame_equal(first.effects, second.effects)
    assert first.hypotheses.set_index("hypothesis")["df"]["map_content"] == 6


def compute_support_rates(scenario, count, dropped_columns=()):
    outcomes = []
    for seed in range(count):
        trials, responses = simulate_study(scenario, seed)
        results = analyse(trials.drop(columns=list(dropped_columns)), responses, **QUICK)
        tests = results.hypotheses.set_index("hypothesis")
        outcome = {**tests["supported"], "either_way": tests["p_value"]["map_content"] < 0.05}
        lower_bounds = results.effects.set_index("effect")["low"]
        outcomes.append(outcome | {"partial_r": lower_bounds.get("change_correlation", 0) > 0})
    return pd.DataFrame(outcomes).mean()


@pytest.mark.parametrize(
    ("name", "column"), [("confidence", "ai_confidence"), ("classes", "cluster")]
)
def test_optional_column_removes_its_false_positives(name, column):
    scenario = replace(CONFOUNDED_SCENARIOS[name][0], class_sd=0.8 * (name == "classes"))
    assert compute_support_rates(scenario, 40)["map_content"] <= 0.075
    assert compute_support_rates(scenario, 40, [column])["either_way"] > 0.1


def test_change_correlation_is_not_positive_under_a_mere_lean():
    assert compute_support_rates(NULL_SCENARIOS["lean"][0], 160)["partial_r"] <= 0.075


@pytest.mark.parametrize(
    "confound", [{"link": 0.5}, {"spread_effect": 0.4}, {"centrality_effect": 0.4}], ids=str
)
def test_within_image_test_holds_its_level_where_the_test_across_trials_fails(confound):
    scenario = replace(RANDOMIZED, lambda_=0, trials=89, repeated_trials=89, **confound)
    rates = compute_support_rates(scenario, 40)
    assert rates["map_content_within"] <= 0.075 < rates["map_content"]


def test_within_image_intercept_is_toward_the_truth():
    """The AI can be right with one of an image's maps and wrong with another."""
    trials = simulate_study(replace(RANDOMIZED, trials=20), 0)[0]
    trials["ai_correct"] = np.random.default_rng(0).random(len(trials)) < 0.5
    sign = np.where(trials["ai_correct"], 1, -1)
    difference = trials["similarity_ai"] - trials["similarity_other"]
    trials["observed"] = expit(sign * np.sin(trials["image"]) + 1.5 * difference)
    trials["observed"] += 1e-5 * np.cos(trials["trial"])
    assert run_within_image_test(trials, None, False).estimate.slope == pytest.approx(1.5, abs=1e-3)


@pytest.mark.parametrize(("image_count", "is_adjusted"), [(29, False), (30, True)])
def test_small_verification_study_reports_the_shape_adjustment_separately(image_count, is_adjusted):
    scenario = replace(RANDOMIZED, repeated_trials=image_count, is_verification=True)
    results = analyse(*simulate_study(scenario, 0), **QUICK)
    assert results.design.within_image_count == image_count
    assert bool(results.design.within_shape_covariates) == is_adjusted
    assert ("map_content_within_shape" in set(results.effects["effect"])) != is_adjusted


# glmer of lme4 1.1.31, with the formulas in the docstring of `fit_mixed_model`: the slope, its
# standard error, and the SDs in the order of the table.
LME4_RESULTS = [
    (
        Scenario(lambda_=2, misfit_sd=0.5, trials=40, participants=(20, 20)),
        [1.514192, 0.764154, 0.138009, 0.964048, 0.241998],
    ),
    (
        replace(RANDOMIZED, misfit_sd=0.5, lambda_sd=2, participants=(0, 40)),
        [3.041295, 0.788365, 0.545375, 0.911376, 0.359049, 2.53668],
    ),
    (
        replace(RANDOMIZED, participants=(20, 20), class_count=8, class_sd=0.5),
        [0.749459, 0.723039, 0.136312, 0.699849, 0.200134, 0.110947],
    ),
]


@pytest.mark.parametrize(("scenario", "expected"), LME4_RESULTS)
def test_mixed_model_equals_lme4(scenario, expected):
    table = mixed_model.fit_mixed_model(*simulate_with_fidelity(scenario))
    assert table["estimate"][0] == pytest.approx(expected[0], rel=0.005)
    assert table["standard_error"][0] == pytest.approx(expected[1], rel=0.01)
    np.testing.assert_allclose(table["estimate"][1:], expected[2:], atol=0.03)


def test_mixed_model_past_its_limit_is_omitted_with_the_reason(monkeypatch):
    monkeypatch.setattr(mixed_model, "MAX_RANDOM_EFFECTS", 100)
    (row,) = mixed_model.fit_mixed_model(*simulate_with_fidelity(RANDOMIZED)).to_dict("records")
    assert np.isnan(row["estimate"])
    assert row["note"].endswith("100 random effects, and has 1,200 and 180")


def test_control_responses_are_shared_between_an_images_maps_and_counted_once():
    trials, responses = simulate_study(replace(RANDOMIZED, participants=(10, 30)), 0)
    results = analyse(trials, responses, **QUICK)
    controls = responses.query("condition == 'control'").merge(
        trials[["trial", "image", "ai_correct"]]
    )
    expected = results.trials["image"].map(controls.groupby("image")["chose_ai"].mean())
    np.testing.assert_allclose(results.trials["prior"], expected)
    chose_truth = (controls["chose_ai"] == controls["ai_correct"]).sum()
    chi_squared = stats.chisquare([chose_truth, 400 - chose_truth]).statistic
    assert results.hypotheses["statistic"][0] == pytest.approx(chi_squared)
    assert results.design.response_count == len(responses)


def test_shared_control_responses_outlive_the_trial_that_they_name():
    planned = pd.DataFrame(
        {"trial": ["a", "b"], "image": "x", "explainer": ["one", "two"], "ai_correct": True}
    )
    rows = [(1, "control", "a", True), (2, "control", "a", False), (3, "explanation", "b", True)]
    responses = pd.DataFrame(rows, columns=["participant", "condition", "trial", "chose_truth"])
    main_arm, _ = join_responses(planned[1:].assign(condition="explanation"), responses, planned)
    assert main_arm.trials[["trial", "prior", "control_n"]].values.tolist() == [["b", 0.5, 2]]


CONSTANT_PRIORS = {
    "constant": lambda trials: 0.5,
    "by correctness": lambda trials: np.where(trials["ai_correct"], 0.8, 0.2),
    "jittered": lambda trials: 0.5 + 0.03 * np.sin(trials["trial"]),
    "certain": lambda trials: trials["ai_correct"] * 1.0,
}


@pytest.mark.parametrize("name", CONSTANT_PRIORS)
def test_constant_prior_is_refused(name):
    trials = simulate_with_fidelity(Scenario(lambda_=2, participants=(0, 40)))[0]
    with pytest.raises(InputError, match=r"`trials`, row 0: the prior .* give no prior"):
        analyse(trials.assign(prior=CONSTANT_PRIORS[name]), **QUICK)


def test_prior_that_is_a_covariate_gives_no_slope():
    scenario = Scenario(lambda_=2, confidence_effect=0.1, participants=(0, 40))
    trials = simulate_with_fidelity(scenario)[0]
    test = get_effect(analyse(trials.assign(prior=trials["ai_confidence"]), **QUICK), "map_content")
    assert np.isnan(test["estimate"])
    assert "needs a prior that was measured" in test["note"]


def test_measured_prior_near_the_ceiling_is_accepted():
    generator = np.random.default_rng(0)
    trials = simulate_with_fidelity(Scenario(lambda_=2, participants=(0, 40)))[0]
    for probability in (0.5, 0.98):
        prior = generator.binomial(10, probability, len(trials)) / 10
        results = analyse(trials.assign(prior=prior, control_n=10), **QUICK)
        assert "measured" not in get_effect(results, "map_content")["note"]


def test_proportions_without_a_prior_give_the_same_slope():
    trials, responses = simulate_with_fidelity(RANDOMIZED)
    with_responses, without = analyse(trials, responses, **QUICK), analyse(trials, resamples=100)
    for name in ("map_content", "map_content_within", "full_lambda"):
        expected = get_effect(with_responses, name)["estimate"]
        assert get_effect(without, name)["estimate"] == pytest.approx(expected)
    assert without.mixed_model["note"][0] == "needs each participant's responses"


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {"task": "verification"}, "row 0: a verification trial has no foil"),
        ({}, {"task": "rating"}, "`task` is 'rating'"),
        ({"cluster": np.nan}, {}, "row 0: its cluster is empty"),
        ({"cluster": 1}, {}, "in different clusters"),
        ({"ai_confidence": 97}, {}, "row 0: ai_confidence is not a probability"),
        ({"prior": 0.5}, {}, "has no control responses"),
    ],
)
def test_invalid_design_is_refused(columns, options, message):
    trials, responses = simulate_study(RANDOMIZED, 0)
    with pytest.raises(InputError, match=message):
        analyse(trials.assign(**columns), responses, **options)
