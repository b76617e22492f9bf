"""Fits and exact LOO-CV of every variant, beside one SciPy fit a fold."""

import timeit
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit

from explainee.theory.fitting import fit
from explainee.theory.variants import VARIANTS


def simulated_trials(count):
    generator = np.random.default_rng(count)
    similarity = generator.beta(6, 6, (count, 2))
    distance = 0.4 - 0.2 * similarity + generator.normal(0, 0.01, (count, 2))
    log_odds = generator.normal(0, 1.6, count)
    moved = log_odds + 2.5 * (similarity[:, 0] - similarity[:, 1])
    columns = ["similarity_ai", "similarity_other", "distance_ai", "distance_other"]
    return pd.DataFrame(np.hstack([similarity, distance]), columns=columns).assign(
        image=np.arange(count),
        prior=generator.binomial(40, expit(log_odds)) / 40,
        observed=generator.binomial(40, expit(moved)) / 40,
    )


def ours(trials):
    fits = [fit(trials, variant) for variant in VARIANTS]
    return np.array([one.loo_lambda for one in fits if not np.isnan(one.lambda_)])


def scipy_per_fold(trials):
    """Brent's bounded search. It finds a local minimum, so it does less than `fit`."""

    def loss(lambda_, log_odds, slope, observed):
        error = expit(log_odds + lambda_ * slope) - observed
        return error @ error

    found = []
    for variant in VARIANTS.values():
        slope, offset, *_ = variant.shift(trials)
        if slope is not None:
            terms = np.array([logit(trials["prior"]) + offset, slope, trials["observed"]])
            folds = (tuple(np.delete(terms, row, axis=1)) for row in range(len(trials)))
            found.append([minimize_scalar(loss, bounds=(0, 1000), args=f).x for f in folds])
    return np.array(found)


def best_seconds(function, trials):
    return min(timeit.repeat(partial(function, trials), number=1, repeat=5))


if __name__ == "__main__":
    print("| Trials | explainee | SciPy, one fit a fold | Ratio | Folds whose λ agree to 0.001 |")
    print("| --- | --- | --- | --- | --- |")
    for count in (89, 890, 10_000):
        trials = simulated_trials(count)
        seconds, peer = best_seconds(ours, trials), "not run | |"
        if count < 1000:
            theirs = best_seconds(scipy_per_fold, trials)
            agree = np.isclose(ours(trials), scipy_per_fold(trials), atol=1e-3).mean()
            peer = f"{theirs:.2f} s | {theirs / seconds:.0f}× | {agree:.1%}"
        print(f"| {count:,} | {seconds:.4f} s | {peer} |")
