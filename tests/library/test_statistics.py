import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from explainee.report.findings import p_text
from explainee.statistics.bootstrap import mean_interval
from explainee.statistics.hypotheses import paper_tests


def study(seed, count=25):
    generator = np.random.default_rng(seed)
    shares = generator.integers(0, 21, (count, 3)) / 20  # coarse, so that ranks tie
    trials = pd.DataFrame(shares, columns=["prior", "observed", "predicted"]).assign(
        ai_correct=np.arange(count) % 3 == 0,
        control_truth=generator.integers(0, 21, count),
        control_n=20,
    )
    names = ("full", "l1", "beta", "prior_only")
    return trials, {name: pd.Series(generator.exponential(0.02, count)) for name in names}


def ols_interaction(trials, column):
    arms = [trials.assign(y=trials[y], E=shown) for shown, y in enumerate(["prior", column])]
    fitted = smf.ols("y ~ A * E", pd.concat(arms).assign(A=lambda t: t["ai_correct"] * 1)).fit()
    return fitted.params["A:E"], fitted.pvalues["A:E"]


@pytest.mark.parametrize("seed", range(4))
def test_each_test_equals_scipy_or_statsmodels(seed):
    trials, errors = study(seed)
    truth = trials["control_truth"].sum()
    expected = {
        "H1": stats.chisquare([truth, 500 - truth]),
        "H2": ols_interaction(trials, "observed"),
        "H3": ols_interaction(trials, "predicted"),
        "H4": stats.ttest_rel(errors["full"], errors["prior_only"]),
        "H5": stats.ttest_rel(errors["full"], errors["l1"]),
        "H6": stats.ttest_rel(errors["full"], errors["beta"]),
        "spearman": stats.spearmanr(trials["predicted"], trials["observed"]),
    }
    table = paper_tests(trials, errors)
    assert list(table["hypothesis"]) == list(expected)
    np.testing.assert_allclose(
        table[["statistic", "p_value"]], [tuple(pair) for pair in expected.values()], rtol=1e-9
    )


def test_a_significant_effect_in_the_wrong_direction_is_not_support():
    trials, errors = study(0)
    noise = trials["prior"] / 10
    helped = 0.4 + noise + 0.4 * trials["ai_correct"]
    trials = trials.assign(control_truth=2, prior=0.4 + noise, observed=helped)
    errors["full"] += 1
    reversed_ranks = paper_tests(trials.assign(predicted=1 - helped), errors).iloc[
        [0, 1, 3, 4, 5, 6]
    ]
    assert (reversed_ranks["p_value"] < 0.001).all()
    assert not reversed_ranks["supported"].any()


def test_what_the_data_cannot_decide_says_why():
    trials, errors = study(0)
    errors["prior_only"] = errors["full"]
    table = paper_tests(trials.assign(ai_correct=True), errors).set_index("hypothesis")
    undecided = table[table["note"] != ""]
    assert list(undecided.index) == ["H2", "H3", "H4"]
    assert undecided["p_value"].isna().all()
    assert not undecided["supported"].any()


def test_the_bootstrap_interval_approaches_the_normal_one():
    sample = np.random.default_rng(0).normal(size=400)
    normal = stats.norm.interval(0.95, sample.mean(), stats.sem(sample))
    assert mean_interval(sample, seed=0) == pytest.approx(normal, abs=0.01)


@pytest.mark.parametrize(
    ("p_value", "text"),
    [(1e-9, "p < .0001"), (0.0004, "p = .0004"), (0.0496, "p = .0496"), (0.3, "p = .300")],
)
def test_rounding_never_hides_which_side_of_the_level_p_is(p_value, text):
    assert p_text(p_value) == text
