"""Studies that might have been: other images, participants and drawers, all at once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import logit

from explainee.progress import progress
from explainee.statistics.covariates import build_covariates
from explainee.statistics.participants import Participants, likeliest_sd
from explainee.theory.clusters import get_cluster_indices
from explainee.theory.fitting import posterior

Array = NDArray[np.float64]

ARMS = (("prior", "control_n"), ("observed", "explanation_n"))
ASSUMED_RESPONSES = 50  # an arm, where only shares are given
VALUES_AT_ONCE = 12_000  # so that the work stays in the processor's cache


@dataclass(frozen=True)
class Studies:
    """Versions of one study. The trials of a cluster are neighbours."""

    table: pd.DataFrame  # a row for each study and trial
    weights: Array  # (study, trial): how often the trial's cluster was drawn
    cluster: NDArray[np.intp]  # (trial,)
    covariates: Array  # (trial, term)
    participant_sd: Array  # (study,)

    def __getitem__(self, column: str) -> Array:
        return self.shaped(self.table[column].to_numpy(float))

    def shaped(self, values: Array | float) -> Array:
        return np.broadcast_to(values, self.weights.size).reshape(self.weights.shape)

    @property
    def arms(self) -> list[tuple[str, str]]:
        """The columns of fidelity and of counts for each condition that the study has."""
        return [arm for arm in ARMS if arm[0] in self.table]

    def get_counts(self) -> Array:
        """Return the (arm, study, trial) numbers of responses."""
        assumed = self.shaped(ASSUMED_RESPONSES)
        return np.array([self[name] if name in self.table else assumed for _, name in self.arms])

    def difference(self, measure: str) -> Array:
        """The AI's class less the other; 0 for a constant map, or a measure that is not given."""
        if f"{measure}_ai" not in self.table:
            return self.shaped(0.0)
        return np.nan_to_num(self[f"{measure}_ai"] - self[f"{measure}_other"])

    def log_odds(self) -> Array:
        """(arm, study, trial), with half a response added to each side."""
        fidelity, counts = np.array([self[name] for name, _ in self.arms]), self.get_counts()
        return np.asarray(logit((fidelity * counts + 0.5) / (counts + 1)))

    def mean(self, values: Array, among: NDArray[np.number | np.bool_] | float = 1.0) -> Array:
        weights = self.weights * among
        total = weights.sum(axis=1)
        return np.asarray(np.vecdot(weights, values) / np.where(total > 0, total, np.nan))

    def sum_by_cluster(self, values: Array) -> Array:
        """Replace each trial's value with the sum over its cluster's trials."""
        if self.cluster[-1] + 1 == len(self.cluster):
            return values
        starts = np.flatnonzero(np.diff(self.cluster, prepend=-1))
        return np.add.reduceat(values, starts, axis=1)[:, self.cluster]


class Resampler:
    """`trials` is sorted by cluster. `drawers` has each measure's value without each drawer."""

    def __init__(
        self, trials: pd.DataFrame, responses: pd.DataFrame | None, drawers: pd.DataFrame | None
    ) -> None:
        numbers = trials.select_dtypes(["number", "bool"])
        self._columns = {name: column.to_numpy(float) for name, column in numbers.items()}
        self.observed = Studies(
            numbers,
            np.ones((1, len(trials))),
            get_cluster_indices(trials),
            build_covariates(trials),
            np.zeros(1),
        )
        self.participants = None if responses is None else Participants(responses, trials)
        self._influences = {} if drawers is None else _influences(drawers, trials)
        if self.participants:
            self._likelihoods = self.participants.log_likelihoods()
            sd = likeliest_sd(self._likelihoods.sum(axis=0, keepdims=True))
            study = self.observed = replace(self.observed, participant_sd=sd)
            features = [study.shaped(1.0), study["ai_correct"], study.log_odds().mean(axis=0)]
            features += map(study.difference, ("similarity", "flat"))
            self._traits = self.participants.trait_shifts(np.vstack(features).T)

    def resamples(self, count: int, seed: int) -> Iterator[Studies]:
        generator, cluster = np.random.default_rng(seed), self.observed.cluster
        at_once = max(1, VALUES_AT_ONCE // len(cluster))
        for first in progress(range(0, count, at_once), "batches of resamples"):
            some = min(at_once, count - first)
            columns = {name: np.tile(values, some) for name, values in self._columns.items()}
            weights, sd = _drawn(generator, some, cluster[-1] + 1)[:, cluster], np.zeros(some)
            if self.participants:
                people = _drawn(generator, some, self.participants.count)
                sd = likeliest_sd(people @ self._likelihoods)
                arms = self.observed.arms
                shifts = np.hsplit((people - 1) @ self._traits[0] @ self._traits[1], len(arms))
                for (share, _), shift in zip(arms, shifts, strict=True):
                    columns[share] = posterior(columns[share], shift.ravel())
            surplus = None
            for name, influence in self._influences.items():
                if surplus is None:
                    surplus = _drawn(generator, some, influence.shape[1]).T - 1
                columns[name] += (influence @ surplus).T.ravel()
            table = pd.DataFrame(columns, copy=False)
            yield replace(self.observed, table=table, weights=weights, participant_sd=sd)


def _drawn(generator: np.random.Generator, studies: int, units: int) -> Array:
    """How often each unit is among as many drawn with replacement."""
    picks = generator.integers(units, size=(studies, units)) + units * np.arange(studies)[:, None]
    return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)


def has_several_drawers(drawers: pd.DataFrame | None) -> bool:
    """Whether some measure has values without each of two or more drawers."""
    if drawers is None:
        return False
    counts = drawers.drop(columns="drawer").groupby("trial").count()
    return bool((counts > 1).any(axis=None))


def _influences(drawers: pd.DataFrame, trials: pd.DataFrame) -> dict[str, sparse.csr_array]:
    """(trial, drawer): what counting a drawer once more adds to a measure, by the jackknife."""
    row = pd.Index(trials["trial"]).get_indexer(drawers["trial"])
    column, names = pd.factorize(drawers["drawer"], sort=True)
    values = drawers.drop(columns=["trial", "drawer"])
    groups = values.groupby(row)
    influences = (groups.transform("mean") - values) * (1 - 1 / groups.transform("count"))
    return {
        str(name): sparse.csr_array((one.fillna(0), (row, column)), (len(trials), len(names)))
        for name, one in influences.items()
    }
