"""Predicted fidelity, its intervals, and what the report recommends."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from scipy.stats import ttest_rel

from explainee.report.recommendation import dependence, recommendation
from explainee.statistics.clustered import clustered_mean
from explainee.statistics.comparison import AGREEMENT, compare_explainers
from explainee.statistics.readability import Readability
from explainee.statistics.validation import hold_out_explainers

COUNT = 60
TRIALS = pd.DataFrame({"trial": np.arange(COUNT), "image": np.arange(COUNT)})
TRIALS["ai_correct"] = TRIALS["trial"] % 3 > 0


def noise(seed, sd=0.1):
    return np.random.default_rng(seed).normal(0, sd, COUNT)


def compared(leans, faithfulness=None, trials=TRIALS, shown_trials=None, **audits):
    """The last explainer is the control."""
    rows = [
        TRIALS[["trial", "image"]].assign(
            explainer=name,
            similarity_ai=0.5 + lean / 2,
            similarity_other=0.5 - lean / 2,
            **{AGREEMENT + other: 0.0 for other in leans},
            **{"faithfulness": faithfulness[name] + noise(seed, 0.02)} if faithfulness else {},
            **{measure: values[name] for measure, values in audits.items()},
        )
        for seed, (name, lean) in enumerate(leans.items())
    ]
    readability = Readability(trials, pd.DataFrame(leans), None, None, 1000, 0)
    measures = {"faithfulness": True} | dict.fromkeys(audits, False)
    shown_trials = pd.DataFrame() if shown_trials is None else shown_trials
    return compare_explainers(pd.concat(rows), measures, [*leans][-1:], readability, shown_trials)


def with_responses(lean, lambda_=3, seed=0):
    prior = np.random.default_rng(seed).uniform(0.2, 0.8, COUNT)
    cosines = {"similarity_ai": 0.5 + lean / 2, "similarity_other": 0.5 - lean / 2}
    return TRIALS.assign(prior=prior, observed=expit(logit(prior) + lambda_ * lean), **cosines)


def test_without_responses_the_prior_is_even_and_the_intervals_are_paired():
    shared = noise(0, 0.3)
    leans = {"good": shared + 0.05 + noise(1, 0.05), "blob": shared}
    good = compared(leans).explainers.iloc[0]
    fidelity = {name: expit(2 * lean) for name, lean in leans.items()}
    assert good["predicted_fidelity"] == pytest.approx(fidelity["good"].mean())
    assert good["predicted_fidelity_wrong"] == pytest.approx(fidelity["good"][::3].mean())
    expected = ttest_rel(*fidelity.values()).confidence_interval()
    found = good["predicted_fidelity_gain_low"], good["predicted_fidelity_gain_high"]
    assert found == pytest.approx(expected, abs=0.0005)
    assert (good["lambda_and_prior"], good["extrapolated"]) == ("assumed", True)


def test_with_responses_an_unshown_explainer_is_an_extrapolation():
    lean = noise(0)
    trials = with_responses(lean)
    leans = {"shown": lean, "bolder": np.where(np.arange(COUNT) < 15, 0.9, lean), "blob": 0 * lean}
    table = compared(
        leans, trials=trials, shown_trials=trials.assign(explainer="shown")
    ).explainers.set_index("explainer")
    assert table["lambda"].iloc[0] == pytest.approx(3, rel=1e-4)
    expected = expit(logit(trials["prior"]) + 3 * leans["bolder"]).mean()
    assert table["predicted_fidelity"]["bolder"] == pytest.approx(expected, rel=1e-4)
    flags = table[["extrapolated", "outside_fitted_range"]].loc[["shown", "bolder"]]
    assert flags.values.tolist() == [[False, 0], [True, 0.25]]


def test_an_arm_is_predicted_without_its_own_responses():
    arms = {name: with_responses(noise(n, 0.3), 3 if n < 2 else 0) for n, name in enumerate("abc")}
    ignored = hold_out_explainers(
        pd.concat(arm.assign(explainer=name) for name, arm in arms.items())
    ).iloc[2]
    assert ignored["lambda_of_others"] == pytest.approx(3, rel=1e-4)
    assert ignored["prior_only_mse"] == pytest.approx(0)
    assert ignored["mse_gain_high"] < 0


def test_the_clustered_interval_is_statsmodels():
    values, images = pd.Series(noise(0) + noise(1)[np.arange(COUNT) // 4]), TRIALS["image"] // 4
    fit = sm.OLS(values, np.ones(COUNT)).fit(
        cov_type="cluster", cov_kwds={"groups": images}, use_t=True
    )
    expected = (fit.params.iloc[0], *fit.conf_int().iloc[0], fit.pvalues.iloc[0])
    assert clustered_mean(values, images) == pytest.approx(expected)


def test_the_recommendation_passes_over_a_readable_map_that_ignores_the_weights():
    leans = {"pretty": 0.5 + noise(0), "sound": 0.3 + noise(1), "blob": noise(2)}
    scrambled = {"pretty": 0.9, "sound": 0.1, "blob": 1.0}
    found = recommendation(
        compared(leans, {"pretty": 0.2, "sound": 0.2, "blob": 0}, scrambled_all=scrambled)
    )
    assert found.headline == "Of these explainers, show sound."
    assert "pretty reads better, but is not clearly faithful" in found.detail


def test_a_close_second_is_named_in_the_headline():
    leans = {
        "a": 0.301 + noise(0) - noise(0).mean(),
        "b": 0.3 + noise(1) - noise(1).mean(),
        "blob": noise(2),
    }
    kept = {"a": 0.49 + noise(3) - noise(3).mean(), "b": 0.1, "blob": 1}
    found = recommendation(compared(leans, {"a": 0.2, "b": 0.2, "blob": 0}, noise_overlap=kept))
    assert found.headline == "Of these explainers, show a, though b may read as well."
    assert "It may fail under noise." in found.detail


def test_large_outlines_do_not_pass_for_insight():
    leans = {"mine": 0.5 + noise(0), "blob": 0.5 + noise(1)}
    found = recommendation(compared(leans, {"mine": 0.2, "blob": 0}))
    assert "not clearly more readable than a control" in found.headline
    unfaithful = recommendation(compared(leans, {"mine": 0, "blob": 0.01}))
    assert unfaithful.headline.startswith("No explainer is clearly more faithful")


def test_a_ranking_that_depends_on_lambda_says_so():
    steady, bold = np.full(COUNT, 0.2), np.where(np.arange(COUNT) % 2, 0.9, -0.1)
    text = dependence(compared({"steady": steady, "bold": bold, "blob": 0 * steady}))
    assert "The ranking depends on λ: bold or steady comes first." in text
    text = dependence(compared({"a": steady, "b": steady / 2, "blob": 0 * steady}))
    assert text == "The ranking does not depend on λ. The ranking does not depend on the prior."


def test_where_lambda_is_0_nothing_reads_best_and_faithfulness_decides():
    leans = {"a": 0.3 + noise(0), "b": 0.2 + noise(1), "blob": noise(2)}
    trials = with_responses(leans["a"], lambda_=-1).assign(control_n=40, explanation_n=40)
    found = recommendation(compared(leans, {"a": 0.1, "b": 0.3, "blob": 0}, trials))
    assert found.headline.startswith("b is the best choice")
    assert "one fidelity for every map" in found.detail and "best" not in found.detail
