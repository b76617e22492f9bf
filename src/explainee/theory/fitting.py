"""Fit one variant, and cross-validate it."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from explainee.theory import fitted_prior
from explainee.theory.clusters import Indices, assign_folds, get_cluster_indices
from explainee.theory.search import best_lambdas
from explainee.theory.variants import VARIANTS, Shift, Vector

FOLD_BATCH_VALUES = 100_000  # folds × trials


@dataclass(frozen=True)
class Fit:
    lambda_: float  # NaN for a variant without a single parameter
    prior: Vector  # measured, or else fitted
    predicted: Vector
    loo_lambda: Vector
    loo_predicted: Vector
    loo_error: Vector  # squared

    def table(self, trial: pd.Series) -> pd.DataFrame:
        return pd.DataFrame({"trial": trial, **vars(self)}).rename(columns={"lambda_": "lambda"})


def fit(trials: pd.DataFrame, variant: str) -> Fit:
    """Fit λ to all trials, and again without each cluster's trials.

    `trials` has the columns `image`, `observed` and those that the variant reads. Where those are
    NaN, as for a constant map, the prediction is the prior. Without a column `prior`, the prior is
    fitted too.
    """
    return fit_shift(trials, VARIANTS[variant].shift(trials))


def fit_variants(trials: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The table of each variant whose columns `trials` has."""
    fits = {}
    for variant in VARIANTS:
        with suppress(KeyError):
            fits[variant] = fit(trials, variant).table(trials["trial"])
    return fits


def fit_shift(trials: pd.DataFrame, shift: Shift, fold: Indices | None = None) -> Fit:
    """`fold` numbers the groups of trials to hold out. The default is their clusters."""
    fold = get_cluster_indices(trials) if fold is None else fold
    if "prior" in trials:
        return _fit_with_measured_prior(trials, shift, fold)
    return _fit_with_fitted_prior(trials, shift, fold)


def _fit_with_measured_prior(trials: pd.DataFrame, shift: Shift, fold: Indices) -> Fit:
    prior, observed = trials["prior"].to_numpy(float), trials["observed"].to_numpy(float)
    fitted = held_out = offset = np.broadcast_to(np.nan_to_num(shift.offset), prior.shape)
    lambdas = np.full(fold.max() + 2, np.nan)
    for slope in shift.slopes:
        best = best_lambdas(logit(prior) + offset, slope, observed, fold)
        if shift.either_way:
            opposite = best_lambdas(logit(prior) + offset, -slope, observed, fold)
            best = np.where(best > 0, best, -opposite)
        fitted, held_out = fitted + best[-1] * slope, held_out + best[fold] * slope
        lambdas = best if shift.apart is None else lambdas
    predicted, held_out = posterior(prior, fitted), posterior(prior, held_out)
    error = (held_out - observed) ** 2
    return Fit(float(lambdas[-1]), prior, predicted, lambdas[fold], held_out, error)


def _fit_with_fitted_prior(trials: pd.DataFrame, shift: Shift, fold: Indices) -> Fit:
    design, observed = fitted_prior.build_prior_design(trials), trials["observed"].to_numpy(float)
    slope, offset = shift.get_dense_terms(len(trials))
    problem = design, slope, offset, observed
    overall = fitted_prior.fit_prior_and_lambda(*problem, np.ones((1, len(trials))))

    fold = assign_folds(fold, fitted_prior.MAX_FOLD_COUNT, fitted_prior.MAX_FOLD_COUNT)
    fold_count = fold.max() + 1
    batch_count = min(fold_count, 1 + fold_count * len(trials) // FOLD_BATCH_VALUES)
    coefficients, lambdas = np.empty((fold_count, design.shape[1])), np.empty(fold_count)
    for batch in np.array_split(np.arange(fold_count), batch_count):
        is_kept = (fold != batch[:, None]).astype(float)
        refit = fitted_prior.fit_prior_and_lambda(*problem, is_kept, overall)
        coefficients[batch], lambdas[batch] = refit.coefficients, refit.lambda_

    log_odds = design @ overall.coefficients[0]
    predicted = expit(log_odds + offset + overall.lambda_ * slope)
    held_out = expit(np.vecdot(design, coefficients[fold]) + offset + lambdas[fold] * slope)
    lambda_ = float(overall.lambda_[0])
    if shift.slope is None:
        lambda_ = lambdas[:] = np.nan
    error = (held_out - observed) ** 2
    return Fit(lambda_, expit(log_odds), predicted, lambdas[fold], held_out, error)


def posterior(prior: Vector, shift: Vector) -> Vector:
    # Without a shift the prior returns bit for bit: a paired test would read rounding as an effect.
    return np.where(shift == 0, prior, expit(logit(prior) + shift))
