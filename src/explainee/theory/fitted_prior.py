"""Fit the prior together with λ, for a study without a control condition.

The prior's log-odds have an intercept where the AI is right, one where it is wrong, and a term
toward the truth for each explainer. All parameters minimise the squared error of the predicted
fidelity, by Gauss-Newton with step halving. Arrays are (fit, trial), so that all folds or
resamples are fitted at once.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from explainee.theory.clusters import has_several_explainers
from explainee.theory.search import LARGEST_LAMBDA

Array = NDArray[np.float64]

INTERCEPT_COUNT = 2
# Too small to move an identified estimate. Of equally good fits they select the one with the
# smallest λ and with explainer terms that sum to 0, so an unseen explainer gets the mean prior.
INTERCEPT_RIDGE, RIDGE = 1e-10, 1e-7
MAX_STEP = 2.0  # in log-odds
MAX_ITERATIONS = 200
CONVERGENCE_TOLERANCE = 1e-7
MAX_FOLD_COUNT = 1000


class JointFit(NamedTuple):
    coefficients: Array  # (fit, term), of the prior's design matrix
    lambda_: Array  # (fit,)
    influence: Array  # (fit, trial, term + 1): each trial's first-order effect on both
    scores: Array  # (fit, trial): minus half the loss's derivative by the trial's log-odds
    curvatures: Array  # (fit, trial): half its Gauss-Newton second derivative


def build_prior_design(trials: pd.DataFrame) -> Array:
    """Return the (trial, term) design matrix of the prior log-odds of the AI's class."""
    ai_correct = trials["ai_correct"].to_numpy(bool)
    columns = [ai_correct, ~ai_correct]
    if has_several_explainers(trials):
        toward_truth = np.where(ai_correct, 1, -1)
        explainer = trials["explainer"].to_numpy()
        columns += [toward_truth * (explainer == name) for name in sorted(set(explainer))]
    return np.column_stack(columns).astype(float)


def predict_common_prior(design: Array, coefficients: Array) -> Array:
    """Return the (fit, trial) prior of an average explainer."""
    return np.asarray(expit(coefficients[:, :INTERCEPT_COUNT] @ design[:, :INTERCEPT_COUNT].T))


def fit_prior_and_lambda(
    design: Array,
    slope: Array,
    offset: Array,
    observed: Array,
    weights: Array,
    start: JointFit | None = None,
    tolerance: float = CONVERGENCE_TOLERANCE,
) -> JointFit:
    """Minimise Σ weights · (expit(design · coefficients + offset + λ · slope) − observed)².

    `weights` is (fit, trial), and `slope`, `offset` and `observed` broadcast to it. λ is limited
    to [0, 1000].
    """
    fit_count = len(weights)
    slope_scale = float(np.sqrt(np.mean(slope**2))) or 1.0
    max_lambda = LARGEST_LAMBDA * slope_scale
    features = np.empty((*np.atleast_2d(slope).shape, design.shape[1] + 1))
    features[..., :-1] = design
    features[..., -1] = slope / slope_scale
    ridge = np.full(features.shape[-1], RIDGE)
    ridge[:INTERCEPT_COUNT] = INTERCEPT_RIDGE

    def evaluate(parameters: Array) -> tuple[Array, Array]:
        predicted = expit((features @ parameters[..., None])[..., 0] + offset)
        return predicted, np.vecdot(weights, (predicted - observed) ** 2) + parameters**2 @ ridge

    parameters = np.zeros((fit_count, len(ridge)))
    if start:
        parameters[:, :-1] = start.coefficients
        parameters[:, -1] = start.lambda_ * slope_scale
    predicted, loss = evaluate(parameters)
    step_size = np.ones(fit_count)
    for _ in range(MAX_ITERATIONS):
        derivative = predicted * (1 - predicted)
        scores = weights * derivative * (observed - predicted)
        gradient = (scores[:, None] @ features)[:, 0] - ridge * parameters
        hessian = (features * (weights * derivative**2)[..., None]).mT @ features + np.diag(ridge)
        inverse = _invert_for_free_parameters(hessian, gradient, parameters[:, -1], max_lambda)
        step = np.vecdot(inverse, gradient[:, None])
        step *= (step_size / np.maximum(1, np.abs(step).max(axis=1) / MAX_STEP))[:, None]
        if np.abs(step).max() < tolerance:
            break
        candidate = parameters + step
        candidate[:, -1] = candidate[:, -1].clip(0, max_lambda)
        candidate_predicted, candidate_loss = evaluate(candidate)
        improved = candidate_loss < loss
        parameters[improved] = candidate[improved]
        predicted[improved] = candidate_predicted[improved]
        loss[improved] = candidate_loss[improved]
        step_size = np.where(improved, np.minimum(1, 2 * step_size), step_size / 2)

    influence = features @ inverse * scores[..., None]
    influence[..., -1] /= slope_scale
    lambda_ = parameters[:, -1] / slope_scale
    lambda_[parameters[:, -1] == max_lambda] = LARGEST_LAMBDA
    return JointFit(parameters[:, :-1], lambda_, influence, scores, weights * derivative**2)


def _invert_for_free_parameters(
    hessian: Array, gradient: Array, lambda_: Array, max_lambda: float
) -> Array:
    """Hold λ fixed where it is at a bound and the gradient points outward."""
    is_fixed = np.where(gradient[:, -1] <= 0, lambda_ <= 0, lambda_ >= max_lambda)
    hessian = hessian.copy()
    hessian[is_fixed, -1, :-1] = hessian[is_fixed, :-1, -1] = 0
    inverse = np.linalg.inv(hessian)
    inverse[is_fixed, -1, -1] = 0
    return inverse
