"""How well a classifier classifies."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from explainee.statistics.bootstrap import AT_ONCE, RESAMPLES

Array = NDArray[np.float64]


def macro_f1(truth: ArrayLike, predicted: ArrayLike) -> float:
    """Over the classes that occur in either."""
    truth, predicted = np.asarray(truth), np.asarray(predicted)
    classes = np.union1d(truth, predicted)[:, None]
    is_it, said = truth == classes, predicted == classes
    return float(np.mean(2 * (is_it & said).sum(axis=1) / (is_it.sum(axis=1) + said.sum(axis=1))))


def auc(truth: NDArray[np.integer], scores: NDArray[np.floating]) -> float:
    """`scores` is (item, class). With more than two classes, the mean of each against the rest."""
    return float(weighted_aucs(truth, scores, np.ones((1, len(truth))))[0])


def weighted_aucs(
    truth: NDArray[np.integer], scores: NDArray[np.floating], weights: Array
) -> Array:
    """One for each row of `weights`, which says how often each item counts."""
    found = []
    scores = scores[:, 1:] - scores[:, :1] if scores.shape[1] == 2 else scores
    for own, values in enumerate(scores.T, start=scores.shape[1] == 1):
        level = np.unique(values, return_inverse=True)[1]
        at = sparse.csr_array((np.ones(len(level)), (np.arange(len(level)), level)))
        positive, negative = ((weights * (is_it)) @ at for is_it in (truth == own, truth != own))
        below, pairs = negative.cumsum(axis=1) - negative / 2, positive.sum(1) * negative.sum(1)
        found.append(np.vecdot(positive, below) / np.where(pairs > 0, pairs, np.nan))
    return np.asarray(np.mean(found, axis=0))


def auc_table(examples: pd.DataFrame, scores: Mapping[str, Array], seed: int) -> pd.DataFrame:
    """Each classifier's test AUC, and its paired difference from the first one's.

    `examples` has split, group and target. The 95% intervals resample groups.
    """
    test, dev = ((examples["split"] == name).to_numpy() for name in ("test", "dev"))
    truth, (group, groups) = examples["target"].to_numpy(), pd.factorize(examples["group"][test])
    chances, generator = np.full(len(groups), 1 / len(groups)), np.random.default_rng(seed)
    batches = []
    for _ in range(RESAMPLES // AT_ONCE):
        weights = generator.multinomial(len(groups), chances, AT_ONCE)[:, group].astype(float)
        batches.append([weighted_aucs(truth[test], one[test], weights) for one in scores.values()])
    resampled, found = (
        np.hstack(batches),
        np.array([auc(truth[test], s[test]) for s in scores.values()]),
    )
    low, high = np.nanpercentile(resampled, [2.5, 97.5], axis=1)
    less, more = np.nanpercentile(resampled - resampled[0], [2.5, 97.5], axis=1)
    table = pd.DataFrame({"classifier": list(scores), "test_auc": found, "low": low, "high": high})
    table = table.assign(difference=found - found[0], difference_low=less, difference_high=more)
    return table.assign(dev_auc=[auc(truth[dev], one[dev]) for one in scores.values()])
