"""The global least-squares λ of every leave-one-group-out fold, in time linear in the trials.

A fold's loss is a sum over the other groups, so all folds share one evaluation of each trial on
a grid of λ. The grid is made of panels of Chebyshev points, each narrow enough that a polynomial
reproduces the loss to rounding. Panels that a lower bound rules out are skipped. On the others,
every sign change of a fold's derivative is refined on that polynomial, and the lowest of these
minima and the two ends wins.
"""

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]

LARGEST_LAMBDA = 1000.0
DEGREE = 24
MOST_STEPS = 40
SETTLED = 1e-7  # a Newton step leaves an error of about its own square
MOST_VALUES_AT_ONCE = 1_000_000

NODES = chebyshev.chebpts2(DEGREE + 1)
TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(NODES, DEGREE)).T
DIFFERENTIATE = np.pad(chebyshev.chebder(np.eye(DEGREE + 1), axis=1), ((0, 0), (0, 1)))


def best_lambdas(log_odds: Array, slope: Array, observed: Array, group: Indices) -> Array:
    """Minimise Σ (expit(log_odds + λ · slope) − observed)² on [0, 1000].

    Entry g of the result leaves out group g, and the last entry leaves out nothing. `group`
    numbers the groups from 0 without gaps. Of equally good values the smallest is taken.
    """
    order = np.argsort(group, kind="stable")
    starts = np.searchsorted(group[order], np.arange(group.max() + 1))
    # A trial that λ cannot move adds a constant, which would only cost precision.
    moves = (np.isfinite(log_odds) & (slope != 0))[order]
    log_odds, slope, observed = (
        np.where(moves, values[order], still)
        for values, still in ((log_odds, 0.0), (slope, 0.0), (observed, 0.5))
    )
    if not moves.any():
        return np.zeros(len(starts) + 1)

    edges = _panel_edges(log_odds, slope)
    kept = _may_hold_a_minimum(_predictions(log_odds, slope, observed, edges)[0], starts)
    panels = np.outer(edges[:-1][kept], (1 - NODES) / 2) + np.outer(
        edges[1:][kept], (1 + NODES) / 2
    )
    panels_at_once = max(1, MOST_VALUES_AT_ONCE // (len(slope) * len(NODES)))
    minima = []
    for first in range(0, len(panels), panels_at_once):
        grid = panels[first : first + panels_at_once]
        error, rate = _predictions(log_odds, slope, observed, grid.ravel())
        loss, derivative = (
            _sums_without_each_group(error * factor, starts).reshape(-1, *grid.shape)
            for factor in (error, rate)
        )
        minima += _local_minima(grid, loss, derivative)

    fold, value, loss = (np.concatenate(column) for column in zip(*minima, strict=True))
    ranked = np.lexsort((value, loss, fold))
    return np.asarray(value[ranked[np.searchsorted(fold[ranked], np.arange(len(starts) + 1))]])


def _panel_edges(log_odds: Array, slope: Array) -> Array:
    """Panels no wider than the distance to the nearest pole, λ = (±iπ − log_odds) / slope."""
    first = np.pi / np.abs(slope).max()
    if first >= LARGEST_LAMBDA:
        return np.array([0.0, LARGEST_LAMBDA])
    growth = 1 + np.pi / np.hypot(np.abs(log_odds).max(), np.pi)
    count = int(np.ceil(np.log(LARGEST_LAMBDA / first) / np.log(growth)))
    return np.array([0.0, *(first * growth ** np.arange(count)), LARGEST_LAMBDA])


def _may_hold_a_minimum(error: Array, starts: Indices) -> NDArray[np.bool_]:
    """Which panels could beat their fold's best edge, given the errors as (trial, edge).

    A prediction is monotone in λ, so its error on a panel lies between those at the edges.
    """
    left, right = error[:, :-1], error[:, 1:]
    least = np.minimum(left * left, right * right) * (left * right > 0)
    floor = _sums_without_each_group(least, starts)
    reached = _sums_without_each_group(error**2, starts).min(axis=1, keepdims=True)
    kept = np.asarray((floor <= reached * (1 + 1e-9)).any(axis=0))
    kept[0] = True
    return kept


def _predictions(
    log_odds: Array, slope: Array, observed: Array, lambdas: Array
) -> tuple[Array, Array]:
    """Each prediction's error and its derivative, as (trial, λ).

    Both keep their sign where a prediction saturates, which `p * (1 - p)` would not.
    """
    log_odds, slope, observed = (values[:, None] for values in (log_odds, slope, observed))
    odds = np.exp((log_odds + slope * lambdas).clip(-300, 300))
    against = 1 / (1 + odds)
    predicted = odds * against
    return predicted * (1 - observed) - against * observed, predicted * against * slope


def _sums_without_each_group(terms: Array, starts: Indices) -> Array:
    """Adds what comes before and after a group: subtracting it from the total would cancel."""
    groups = terms if len(starts) == len(terms) else np.add.reduceat(terms, starts)
    sums = np.zeros((len(groups) + 1, *groups.shape[1:]))
    np.cumsum(groups, axis=0, out=sums[1:])
    sums[:-2] += np.cumsum(groups[:0:-1], axis=0)[::-1]
    return sums


def _local_minima(
    grid: Array, loss: Array, derivative: Array
) -> list[tuple[Indices, Array, Array]]:
    """The fold, λ and loss of each minimum on these panels, and of the range's ends."""
    rising = derivative > 0
    fold, panel, node = np.nonzero(~rising[..., :-1] & rising[..., 1:])
    low, high = NODES[node], NODES[node + 1]
    at_low, at_high = derivative[fold, panel, node], derivative[fold, panel, node + 1]
    position = low + (high - low) * at_low / (at_low - at_high)

    first = derivative[fold, panel] @ TO_COEFFICIENTS
    second = first @ DIFFERENTIATE
    for _ in range(MOST_STEPS):
        basis = _basis(position)
        value, curvature = np.vecdot(basis, first), np.vecdot(basis, second)
        low, high = np.where(value > 0, low, position), np.where(value > 0, position, high)
        step = position - value / np.where(curvature > 0, curvature, np.nan)
        before = position
        position = np.where((low <= step) & (step <= high), step, (low + high) / 2)
        if (np.abs(position - before) < SETTLED).all():
            break

    values = (grid[panel, 0] * (1 - position) + grid[panel, -1] * (1 + position)) / 2
    minima = [(fold, values, np.vecdot(basis, loss[fold, panel] @ TO_COEFFICIENTS))]
    if grid[0, 0] == 0:
        minima.append((np.arange(len(loss)), np.zeros(len(loss)), loss[:, 0, 0]))
    if grid[-1, -1] == LARGEST_LAMBDA:
        falling = np.flatnonzero(~rising[:, -1, -1])
        minima.append((falling, np.full(len(falling), LARGEST_LAMBDA), loss[falling, -1, -1]))
    return minima


def _basis(position: Array) -> Array:
    return np.cos(np.outer(np.arccos(position), np.arange(DEGREE + 1)))
