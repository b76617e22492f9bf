"""The theory with a pooled prior, participants who differ, and lapses. See docs/statistics.md.

Arrays are (study, trial), so that every fold or resample is fitted at once.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from numpy.typing import NDArray
from scipy.special import expit, logit

Array = NDArray[np.float64]

NODES, WEIGHTS = hermegauss(5)
WEIGHTS /= WEIGHTS.sum()
# The prior's mean and the map's shift each have a term for AI right, AI wrong and similarity.
# Its SD has the first two: with only one, the lapse rate would make up the difference.
MEAN, SHIFT, LAMBDA, LOG_SD, LOGIT_LAPSE = slice(0, 3), slice(3, 6), 5, slice(6, 8), 8
# Weak normal priors, which keep a small or extreme study's estimates finite.
CENTRES = np.array([0, 0, 0, 0, 0, 0, np.log(0.8), np.log(0.8), logit(0.02)])
PRECISIONS = np.array([5, 5, 5, 5, 5, 5, 1, 1, 1.0]) ** -2
LONGEST_STEP, MOST_STEPS = 1.0, 100
MOST_IN_FLOAT32 = 2000  # responses a trial; the likelihood of more needs more digits


class Counts(NamedTuple):
    chose_ai: Array  # (arm, study, trial), control first
    asked: Array  # (arm, 1, trial)
    design: Array  # (study, trial, 3): AI right, AI wrong, the similarity difference in SDs
    participant_sd: Array  # (study, 1)

    def in_float32(self) -> Counts:
        """Twice as fast. The parameters, and the sums over trials, stay in float64."""
        if self.asked.max() > MOST_IN_FLOAT32:
            return self
        return Counts._make(one.astype(np.float32) for one in self)

    def of(self, studies: NDArray[np.intp]) -> Counts:
        """A single study stands for all of its folds."""
        rows = studies % len(self.design)
        return Counts(
            self.chose_ai[:, rows], self.asked, self.design[rows], self.participant_sd[rows]
        )


class Fitted(NamedTuple):
    parameters: Array  # (study, 9)
    pulls: Array  # (study, trial, 9): how far each trial has moved them, to first order


def fit_extended(
    counts: Counts, weights: Array, start: Array = CENTRES, tolerance: float = 1e-5
) -> Fitted:
    """The posterior mode, with each trial's prior integrated out. BFGS, from Fisher scoring."""
    parameters, moving = np.tile(start, (len(weights), 1)), np.arange(len(weights))
    posterior = _posterior(parameters[:, None], counts, None)
    fisher = inverse = np.linalg.inv(_information(parameters, counts, posterior, weights))
    scores = weights[..., None] * _scores(parameters[:, None], counts, posterior)
    gradient, modes = scores.sum(axis=1) - PRECISIONS * (parameters - CENTRES), posterior.modes
    for _ in range(MOST_STEPS):
        step = np.vecdot(inverse, gradient[:, None])
        longest = np.abs(step).max(axis=1)
        step /= np.maximum(1, longest / LONGEST_STEP)[:, None]
        parameters[moving] += step
        state = moving, step, inverse, gradient, modes
        moving, step, inverse, before, modes = (one[longest >= tolerance] for one in state)
        if not len(moving):
            break
        now, some = parameters[moving], counts.of(moving)
        posterior = _posterior(now[:, None], some, modes)
        scores[moving] = weights[moving, :, None] * _scores(now[:, None], some, posterior)
        gradient, modes = scores[moving].sum(axis=1) - PRECISIONS * (now - CENTRES), posterior.modes
        inverse = _updated(inverse, step, before - gradient)
    return Fitted(parameters, scores @ fisher)


def _updated(inverse: Array, step: Array, change: Array) -> Array:
    """Powell's damping keeps the curvature from falling below a fifth of what was expected."""
    expected = np.linalg.solve(inverse, step[..., None])[..., 0]
    assumed, seen = np.vecdot(step, expected), np.vecdot(step, change)
    trust = np.where(seen < 0.2 * assumed, 0.8 * assumed / np.maximum(assumed - seen, 1e-300), 1)
    change = expected + trust[:, None] * (change - expected)
    scaled = step / np.maximum(np.vecdot(step, change), 1e-300)[:, None]
    turn = np.eye(step.shape[1]) - scaled[:, :, None] * change[:, None]
    return np.asarray(turn @ inverse @ turn.mT + scaled[:, :, None] * step[:, None])


def predict_extended(parameters: Array, counts: Counts) -> Array:
    """Fidelity with the map, from control responses alone. `parameters` is (study, trial, 9)."""
    control = np.array([True, False])[:, None, None]
    blind = counts._replace(chose_ai=counts.chose_ai * control, asked=counts.asked * control)
    posterior = _posterior(parameters, blind, None)
    return np.asarray((posterior.shares * posterior.chance.value[:, 1]).sum(axis=0))


class _Chance(NamedTuple):
    """Of naming the AI's class, averaged over participants; and its derivatives."""

    value: Array
    by_log_odds: Array
    by_lapse: Array

    def surprise(self, counts: Counts) -> Array:
        return (counts.chose_ai - counts.asked * self.value) / (self.value * (1 - self.value))

    def precision(self, counts: Counts) -> Array:
        return counts.asked * self.by_log_odds**2 / (self.value * (1 - self.value))


def _chance(log_odds: Array, participant_sd: Array, lapse: Array) -> _Chance:
    against = np.exp(-log_odds.clip(-30, 30))
    mean, square, share = np.zeros((3, *against.shape), against.dtype)
    for node, weight in zip(NODES.tolist(), WEIGHTS.tolist(), strict=True):
        odds = against * np.exp(node * participant_sd)
        odds += 1
        mean += np.divide(weight, odds, out=share)
        square += np.divide(share, odds, out=share)
    value = np.minimum(lapse / 2 + (1 - lapse) * mean, 1 - np.finfo(mean.dtype).eps)
    return _Chance(value, (1 - lapse) * (mean - square), (0.5 - mean) * (lapse * (1 - lapse)))


def _prior_variance(parameters: Array, counts: Counts) -> Array:
    return np.asarray(np.exp(2 * _linear(counts.design[..., :2], parameters[..., LOG_SD])))


def _linear(design: Array, coefficients: Array) -> Array:
    """Term by term, which for so few is faster than a dot product."""
    terms = design.transpose(2, 0, 1) * coefficients.astype(design.dtype).transpose(2, 0, 1)
    return np.asarray(sum(terms))


class _Posterior(NamedTuple):
    """Each trial's prior, less its mean, on adaptive Gauss-Hermite nodes."""

    modes: Array
    at_mode: _Chance
    nodes: Array  # (node, study, trial)
    shares: Array
    chance: _Chance  # (node, arm, study, trial)


def _posterior(parameters: Array, counts: Counts, modes: Array | None) -> _Posterior:
    mean, shift = (_linear(counts.design, parameters[..., part]) for part in (MEAN, SHIFT))
    arms = np.stack([mean, mean + shift])
    people = counts.participant_sd, expit(parameters[..., LOGIT_LAPSE]).astype(mean.dtype)
    standard, weights = (one.astype(mean.dtype)[:, None, None] for one in (NODES, WEIGHTS))
    pooling = 1 / _prior_variance(parameters, counts)
    steps, modes = (6, 0 * mean) if modes is None else (1, modes)
    for _ in range(steps):
        at_mode = _chance(arms + modes, *people)
        precision = at_mode.precision(counts).sum(axis=0) + pooling
        slope = (at_mode.surprise(counts) * at_mode.by_log_odds).sum(axis=0) - pooling * modes
        modes = modes + (slope / precision).clip(-LONGEST_STEP, LONGEST_STEP)
    nodes = modes + standard / np.sqrt(precision)
    chance = _chance(arms + nodes[:, None], *people)
    others = counts.asked - counts.chose_ai
    fit = counts.chose_ai * np.log(chance.value) + others * np.log(1 - chance.value)
    logs = fit.sum(axis=1) - pooling * nodes**2 / 2 + (np.log(weights) + standard**2 / 2)
    shares = np.exp(logs - logs.max(axis=0))
    return _Posterior(modes, at_mode, nodes, shares / shares.sum(axis=0), chance)


def _scores(parameters: Array, counts: Counts, posterior: _Posterior) -> Array:
    """The gradient of each trial's log-likelihood is the posterior mean of the complete one."""
    surprise = posterior.shares[:, None] * posterior.chance.surprise(counts)
    control, explanation = (surprise * posterior.chance.by_log_odds).sum(axis=0)
    by_lapse = (surprise * posterior.chance.by_lapse).sum(axis=(0, 1))
    squares = (posterior.shares * posterior.nodes**2).sum(axis=0)
    by_sd = counts.design[..., :2] * (squares / _prior_variance(parameters, counts) - 1)[..., None]
    terms = [counts.design * factor[..., None] for factor in (control + explanation, explanation)]
    return np.dstack([*terms, by_sd, by_lapse])


def _information(parameters: Array, counts: Counts, posterior: _Posterior, weights: Array) -> Array:
    """That of normal log-odds. It steers the search, and does not affect where that ends."""
    chance, variance = posterior.at_mode, _prior_variance(parameters[:, None], counts)
    precisions = chance.precision(counts)
    rows = np.zeros((2, *weights.shape, len(CENTRES)))
    rows[..., MEAN] = rows[1, ..., SHIFT] = counts.design
    rows[..., LOGIT_LAPSE] = chance.by_lapse / np.maximum(chance.by_log_odds, 1e-12)
    total = precisions.sum(axis=0)
    pooled = (precisions[..., None] * rows).sum(axis=0)

    def gram(vectors: Array, factors: Array) -> Array:
        return np.asarray((vectors * (weights * factors)[..., None]).mT @ vectors)

    information = gram(rows, precisions).sum(axis=0) - gram(pooled, 1 / (total + 1 / variance))
    reliability = variance * total / (1 + variance * total)
    information[:, LOG_SD, LOG_SD] = gram(counts.design[..., :2], 2 * reliability**2)
    return np.asarray(information + np.diag(PRECISIONS))
