"""Each model's fit to the study, and its refit to resamples."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from explainee.statistics.participants import likeliest_sd
from explainee.statistics.resampling import ARMS, Array, Resampler, Studies
from explainee.theory import extended, fitted_prior
from explainee.theory.clusters import assign_folds
from explainee.theory.fitting import fit_shift, posterior
from explainee.theory.rivals import NEED_CONTROL, RIVALS
from explainee.theory.search import LARGEST_LAMBDA
from explainee.theory.variants import VARIANTS, Shift

MOST_FOLDS, FOLDS_OF_MANY = 100, 10
SETTLED, MOST_STEPS = 1e-4, 40  # in log-odds
REFIT_TOLERANCE = 3e-3
MAX_LEVERAGE = 0.5  # of a cluster, beyond which a one-step refit would overshoot
MODELS_NEEDING_CONTROL = (*NEED_CONTROL, "extended", "trees")


class Prediction(NamedTuple):
    parameters: dict[str, Array]  # each (study,)
    fitted: Array  # (study, trial)
    held_out: Array
    common_prior: Array | None = None  # of an average explainer, where the prior is fitted


class Model(NamedTuple):
    exact: Prediction
    refit: Callable[[Studies], Prediction]


def labels() -> dict[str, str]:
    shifts = {name: variant.label for name, variant in (VARIANTS | RIVALS).items()}
    return shifts | {"extended": "Extended model", "trees": "Boosted trees"}


def fit_models(
    trials: pd.DataFrame, resampler: Resampler, names: Sequence[str]
) -> dict[str, Model]:
    """Those of `names` for which the study has the data."""
    models, build_model = {}, _build_measured_prior_model
    if "prior" not in trials:
        names = [name for name in names if name not in MODELS_NEEDING_CONTROL]
        build_model = _build_fitted_prior_model
    for name, variant in (VARIANTS | RIVALS).items():
        if name in names:
            with suppress(KeyError):
                models[name] = build_model(trials, variant.shift)
    if "extended" in names and resampler.participants:
        models["extended"] = _extended(resampler)
    if "trees" in names:
        from explainee.theory.trees import held_out_trees  # scikit-learn takes a second to import

        held_out = held_out_trees(trials, folds(resampler.observed.cluster))[None]
        fixed = Prediction({}, held_out, held_out)
        models["trees"] = Model(fixed, lambda _: fixed)
    return models


def folds(cluster: np.ndarray) -> np.ndarray:
    """For models without a shortcut: a fold a cluster, or ten folds where that would be slow."""
    return assign_folds(cluster, MOST_FOLDS, FOLDS_OF_MANY)


def _build_fitted_prior_model(
    trials: pd.DataFrame, get_shift: Callable[[pd.DataFrame], Shift]
) -> Model:
    exact, design = fit_shift(trials, get_shift(trials)), fitted_prior.build_prior_design(trials)
    terms = get_shift(trials).get_dense_terms(len(trials))
    observed, weights = trials["observed"].to_numpy(float), np.ones((1, len(trials)))
    start = fitted_prior.fit_prior_and_lambda(design, *terms, observed, weights)

    def build_prediction(fit: fitted_prior.JointFit, fitted: Array, held_out: Array) -> Prediction:
        parameters = {} if np.isnan(exact.lambda_) else {"lambda": fit.lambda_}
        prior = fitted_prior.predict_common_prior(design, fit.coefficients)
        return Prediction(parameters, fitted, held_out, prior)

    def refit(studies: Studies) -> Prediction:
        terms = get_shift(studies.table).get_dense_terms(studies.weights.size)
        slope, offset = map(studies.shaped, terms)
        fit = fitted_prior.fit_prior_and_lambda(
            design, slope, offset, studies["observed"], studies.weights, start, SETTLED
        )
        log_odds = fit.coefficients @ design.T + offset
        influence = studies.sum_by_cluster(fit.influence)
        # A cluster's leverage is its share of the loss's curvature along its own influence.
        changes = np.vecdot(design, influence[..., :-1]) + slope * influence[..., -1]
        own_curvature = studies.sum_by_cluster(fit.curvatures * changes**2)
        total_curvature = studies.sum_by_cluster(fit.scores * changes).clip(
            min=np.finfo(float).tiny
        )
        leverage = np.minimum(own_curvature, MAX_LEVERAGE * total_curvature) / total_curvature
        influence = influence / (1 - leverage[..., None])
        held_out_lambda = (fit.lambda_[:, None] - influence[..., -1]).clip(0, LARGEST_LAMBDA)
        held_out = log_odds - np.vecdot(design, influence[..., :-1]) + held_out_lambda * slope
        return build_prediction(
            fit, expit(log_odds + fit.lambda_[:, None] * slope), expit(held_out)
        )

    return Model(build_prediction(start, exact.predicted[None], exact.loo_predicted[None]), refit)


def _build_measured_prior_model(
    trials: pd.DataFrame, get_shift: Callable[[pd.DataFrame], Shift]
) -> Model:
    exact = fit_shift(trials, get_shift(trials))
    parameters = {} if np.isnan(exact.lambda_) else {"lambda": np.array([exact.lambda_])}

    def refit(studies: Studies) -> Prediction:
        shift, prior = get_shift(studies.table), studies["prior"]
        fitted = held_out = offset = studies.shaped(np.nan_to_num(shift.offset))
        refitted = {}
        for slope in map(studies.shaped, shift.slopes):
            start, lowest = np.nan_to_num(exact.lambda_), -LARGEST_LAMBDA * shift.either_way
            best, without = _least_squares(studies, logit(prior) + offset, slope, start, lowest)
            fitted, held_out = fitted + best[:, None] * slope, held_out + without * slope
            refitted = dict.fromkeys(parameters, best)
        return Prediction(refitted, posterior(prior, fitted), posterior(prior, held_out))

    return Model(Prediction(parameters, exact.predicted[None], exact.loo_predicted[None]), refit)


def _least_squares(
    studies: Studies, log_odds: Array, slope: Array, start: float, lowest: float
) -> tuple[Array, Array]:
    """λ by Gauss-Newton from the study's own, and after one more step without each cluster."""
    best, observed = np.full(len(slope), start), studies["observed"]
    reach = 1 / np.maximum(np.sqrt(studies.mean(slope**2)), 1e-12)  # moves the log-odds by about 1
    damping, step = np.ones(len(slope)), np.zeros(len(slope))
    for _ in range(MOST_STEPS):
        predicted = expit(log_odds + best[:, None] * slope)
        rate = predicted * (1 - predicted) * slope
        gradient, hessian = (
            studies.weights * rate * (observed - predicted),
            studies.weights * rate**2,
        )
        wanted = (gradient.sum(axis=1) / (hessian.sum(axis=1) + 1e-300)).clip(-reach, reach)
        damping *= np.where(wanted * step < -(step**2) / 2, 0.5, 1)
        step = (best + damping * wanted).clip(lowest, LARGEST_LAMBDA) - best
        best = best + step
        if (np.abs(step) < SETTLED * reach).all():
            break
    gradient, hessian = (
        terms.sum(axis=1, keepdims=True) - studies.sum_by_cluster(terms)
        for terms in (gradient, hessian)
    )
    change = (gradient / (hessian.clip(min=0) + 1e-300)).clip(-reach[:, None], reach[:, None])
    return best, (best[:, None] + change).clip(lowest, LARGEST_LAMBDA)


def _extended(resampler: Resampler) -> Model:
    study = resampler.observed
    unit = study.difference("similarity").std() or 1

    def counts_of(studies: Studies) -> extended.Counts:
        asked = np.array([study[n] for _, n in ARMS])
        shares, right = np.array([studies[share] for share, _ in ARMS]), studies["ai_correct"]
        design = np.dstack([right, 1 - right, studies.difference("similarity") / unit])
        return extended.Counts(asked * shares, asked, design, studies.participant_sd[:, None])

    def prediction(parameters: Array, counts: extended.Counts, held_out: Array) -> Prediction:
        named = {
            "lambda": parameters[:, extended.LAMBDA] / unit,
            "lapse": expit(parameters[:, extended.LOGIT_LAPSE]),
            "participant_sd": counts.participant_sd[:, 0],
        }
        return Prediction(named, held_out, held_out)

    counts, fold = counts_of(study), folds(study.cluster)
    best = extended.fit_extended(counts, study.weights).parameters
    # The participants' spread, too, is kept from the responses that are to be predicted.
    assert resampler.participants
    control = resampler.participants.log_likelihoods(control_only=True).sum(axis=0)
    blind = counts._replace(participant_sd=likeliest_sd(control[None])[:, None])
    kept = (fold != np.arange(fold.max() + 1)[:, None]).astype(float)
    by_fold = extended.fit_extended(blind, kept, best[0]).parameters
    exact = prediction(best, counts, extended.predict_extended(by_fold[fold][None], blind))

    def refit(studies: Studies) -> Prediction:
        counts = counts_of(studies).in_float32()
        found = extended.fit_extended(counts, studies.weights, best[0], REFIT_TOLERANCE)
        without = found.parameters[:, None] - studies.sum_by_cluster(found.pulls)
        return prediction(found.parameters, counts, extended.predict_extended(without, counts))

    return Model(exact, refit)
