"""A short list of rules from a forest's paths: inTrees (Deng 2014)."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MOST_TREES, DEEPEST = 100, 6
TOLERATED_ERROR = 0.05
LEAST_COVERAGE, FEWEST_ROWS = 0.01, 5

Rows = NDArray[np.bool_]


class Condition(NamedTuple):
    column: int
    threshold: float
    above: bool


class Rule(NamedTuple):
    conditions: tuple[Condition, ...]  # none for the closing default
    outcome: int
    error: float
    rows: Rows  # those that it decides, which no earlier rule took


def rule_list(trees: Sequence[Any], values: NDArray[Any], labels: NDArray[np.intp]) -> list[Rule]:
    """`trees` are scikit-learn's, and `labels` count from 0."""
    values, shares = values.astype(np.float32), np.bincount(labels) / len(labels)
    fewest = max(FEWEST_ROWS, LEAST_COVERAGE * len(labels))

    def judged(conditions: tuple[Condition, ...], left: Rows) -> Rule:
        rows = left.copy()
        for column, threshold, above in conditions:
            rows &= (values[:, column] > np.float64(threshold)) == above
        counts = np.bincount(labels[rows]) if rows.any() else shares
        return Rule(conditions, int(counts.argmax()), 1 - counts.max() / counts.sum(), rows)

    left, candidates = np.ones(len(labels), bool), set()
    for path in {path for tree in trees[:MOST_TREES] for path in _paths(tree.tree_)}:
        rule = whole = judged(path, left)
        if whole.rows.sum() < fewest:
            continue
        for condition in reversed(path):
            shorter = judged(tuple(one for one in rule.conditions if one != condition), left)
            rule = shorter if shorter.error <= whole.error + TOLERATED_ERROR else rule
        if 1 - rule.error > shares[rule.outcome] + TOLERATED_ERROR:  # else it tells nothing
            candidates.add(tuple(sorted(rule.conditions)))

    chosen: list[Rule] = []
    while True:
        default = judged((), left)
        rules = [judged(conditions, left) for conditions in sorted(candidates)]
        rules = [one for one in rules if one.rows.sum() >= fewest and one.error <= default.error]
        if not rules:
            return [*chosen, default]
        best = min(rules, key=lambda one: (one.error, -one.rows.sum(), len(one.conditions)))
        chosen.append(best)
        left = left & ~best.rows


def _paths(
    tree: Any, node: int = 0, path: tuple[Condition, ...] = ()
) -> Iterator[tuple[Condition, ...]]:
    if tree.children_left[node] < 0 or len(path) == DEEPEST:
        yield path
        return
    for above, child in ((False, tree.children_left[node]), (True, tree.children_right[node])):
        condition = Condition(int(tree.feature[node]), float(tree.threshold[node]), above)
        yield from _paths(tree, child, (*path, condition))
