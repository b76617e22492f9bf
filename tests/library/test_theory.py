"""The fits, against a slow implementation that multiplies densities as the paper writes them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.special import expit

from explainee.theory.fitting import fit
from explainee.theory.search import best_lambdas
from explainee.theory.variants import VARIANTS

GRID = np.r_[0, np.geomspace(1e-3, 1000, 4000)]


def random_trials(seed, count=20):
    generator = np.random.default_rng(seed)
    measures = ["similarity_ai", "similarity_other", "distance_ai", "distance_other"]
    trials = pd.DataFrame(generator.uniform(0.05, 0.95, (count, 4)), columns=measures)
    return trials.assign(
        image=generator.integers(count, size=count),
        prior=generator.integers(0, 11, count) / 10,
        observed=generator.integers(0, 11, count) / 10,
    )


def bayes_rule(trials, variant, lambda_):
    def likelihood(side):
        similarity = trials[f"similarity_{side}"]
        return {
            "full": lambda_ * np.exp(-lambda_ * (1 - similarity)),
            "l1": lambda_ * np.exp(-lambda_ * trials[f"distance_{side}"]),
            "beta": stats.beta.pdf(similarity, lambda_, lambda_),
        }[variant]

    ai, other = trials["prior"] * likelihood("ai"), (1 - trials["prior"]) * likelihood("other")
    return (ai / (ai + other)).to_numpy()


def lowest_loss(loss):
    losses = loss(GRID)
    best = losses.argmin()
    bounds = GRID[max(best - 1, 0)], GRID[min(best + 1, len(GRID) - 1)]
    return min(losses[best], optimize.minimize_scalar(loss, bounds=bounds).fun)


@pytest.mark.parametrize("variant", ["full", "l1", "beta"])
def test_noiseless_data_returns_its_lambda(variant):
    trials = random_trials(1)
    trials["observed"] = bayes_rule(trials, variant, 3.7)
    result = fit(trials, variant)
    assert result.lambda_ == pytest.approx(3.7, rel=1e-9)
    assert result.loo_lambda == pytest.approx(np.full(20, 3.7), rel=1e-9)
    assert result.predicted == pytest.approx(trials["observed"].to_numpy(), abs=1e-10)


@given(st.integers(0, 10**6), st.sampled_from([0.003, 0.1, 1, 14]), st.integers(2, 12))
def test_every_fold_reaches_the_global_minimum(seed, scale, count):
    generator = np.random.default_rng(seed)
    log_odds = generator.normal(0, 3, count)
    slope = generator.normal(0, scale, count) * 10 ** generator.uniform(-2, 0, count)
    observed = generator.integers(0, 6, count) / 5
    group = pd.factorize(generator.integers(count, size=count))[0]
    for fold, found in enumerate(best_lambdas(log_odds, slope, observed, group)):

        def loss(lambda_, kept=group != fold):
            predicted = expit(log_odds + np.multiply.outer(lambda_, slope))
            return ((predicted - observed) ** 2 * kept).sum(axis=-1)

        assert 0 <= found <= 1000
        assert loss(found) <= lowest_loss(loss) + 1e-11


def test_the_farther_of_two_minima_wins_when_it_is_lower():
    slope, observed = np.array([1, 0.01, 0.01, 0.01]), expit([1, 3, 3, 3])
    assert best_lambdas(np.zeros(4), slope, observed, np.arange(4))[-1] == pytest.approx(300)


@pytest.mark.parametrize(("observed", "bound"), [(0.2, 0), (1.0, 1000)])
def test_lambda_stops_at_its_bounds(observed, bound):
    found = best_lambdas(np.zeros(3), np.full(3, 0.3), np.full(3, observed), np.arange(3))
    assert list(found) == [bound] * 4


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_held_out_prediction_ignores_every_trial_of_its_image(variant):
    trials = random_trials(2)
    trials["observed"] = bayes_rule(trials, "full", 2) * 0.9
    trials.loc[:2, "image"] = -1
    changed = trials.assign(observed=trials["observed"].mask(trials["image"] == -1, 0.99))
    before, after = fit(trials, variant), fit(changed, variant)
    assert after.loo_predicted[:3] == pytest.approx(before.loo_predicted[:3], abs=1e-9)


@pytest.mark.parametrize("variant", VARIANTS)
def test_certain_priors_and_constant_maps_are_not_moved(variant):
    trials = random_trials(3)
    trials.loc[:2, "prior"] = [0, 1, 0.3]
    trials.iloc[2, :4] = np.nan
    result = fit(trials, variant)
    assert list(result.predicted[:3]) == list(result.loo_predicted[:3]) == [0, 1, 0.3]
