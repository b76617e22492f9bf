"""How participants differ, and what drawing other participants would do to a study."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import log_expit, logit, softmax

from explainee.theory.clusters import get_control_indices

Array = NDArray[np.float64]

SDS = np.linspace(0, 3, 25)
BIASES = np.linspace(-4, 4, 41)  # in SDs
FLATTENING = 0.346  # a normal spread of log-odds flattens their mean curve (Zeger et al. 1988)


class Participants:
    """`responses` has participant, condition, trial and chose_ai."""

    def __init__(self, responses: pd.DataFrame, trials: pd.DataFrame) -> None:
        person, names = pd.factorize(responses["participant"], sort=True)
        self._arm_count = 1 + ("prior" in trials)
        self.count, cells = len(names), self._arm_count * len(trials)
        has_map = (responses["condition"] == "explanation").to_numpy()
        row = pd.Index(trials["trial"]).get_indexer(responses["trial"])
        # A cell is an arm's trial. Trials that share control responses use their first one's cell.
        self._source_cell = np.arange(cells)
        if "prior" in trials:
            control = get_control_indices(trials)
            self._source_cell[: len(trials)] = np.unique(control, return_index=True)[1][control]
        cell = self._source_cell[has_map * (cells - len(trials)) + row]
        ai_correct = trials["ai_correct"].to_numpy(bool)
        self._toward_truth = np.tile(np.where(ai_correct, 1, -1), self._arm_count)
        # The AI's class can differ between the trials that share a cell.
        is_flipped = ai_correct[row] != (self._toward_truth[cell] > 0)
        chose = (responses["chose_ai"].to_numpy(bool) ^ is_flipped).astype(float)
        self._asked = np.bincount(cell, minlength=cells).clip(min=1)
        self._chose = np.bincount(cell, chose, cells)
        residuals = chose - (self._chose / self._asked)[cell]
        self._residuals = sparse.csr_array((residuals, (person, cell)), (self.count, cells))
        answers = np.ones(len(cell)), (person, cell + cells * chose.astype(int))
        self._answers = sparse.csr_array(answers, (self.count, 2 * cells))

    def trait_shifts(self, features: Array) -> tuple[Array, Array]:
        """A (participant, trait) and a (trait, cell) matrix, whose product is how far each
        participant's traits move the log-odds of each arm and trial.

        A trait is a tendency to answer by one of the trials' `features`. What chance alone would
        give is taken out, because resampling the images already counts it (after Menzel 2021).
        """
        basis = np.kron(np.eye(self._arm_count), features)
        by_chance = basis.T @ (basis * self._residuals.power(2).sum(axis=0)[:, None])
        sizes, axes = np.linalg.eigh(by_chance)
        kept = sizes > 1e-9 * sizes.max()
        basis = basis @ axes[:, kept] / np.sqrt(sizes[kept])
        scores = self._residuals @ basis
        variances, traits = np.linalg.eigh(scores.T @ scores)
        sign = self._toward_truth * self._toward_truth[self._source_cell]
        shifts = (basis @ traits)[self._source_cell].T * sign
        return scores @ traits * np.sqrt(1 - 1 / variances.clip(min=1)), shifts

    def log_likelihoods(self, control_only: bool = False) -> Array:
        """(participant, SD): of their answers, given everyone else's and a bias of that spread."""
        cells = len(self._asked)
        counted = np.tile(np.arange(cells) < (cells // 2 if control_only else cells), 2)
        answer = np.repeat([0, 1], cells)
        others = (np.tile(self._chose, 2) - answer).clip(0, np.tile(self._asked, 2) - 1)
        log_odds = logit((others + 0.5) / np.tile(self._asked, 2))[:, None]
        leans = np.tile(self._toward_truth, 2)[:, None] * BIASES
        sign, prior, columns = 2 * answer[:, None] - 1, softmax(-(BIASES**2) / 2), []
        for sd in SDS:
            chances = log_expit(sign * (log_odds * np.sqrt(1 + FLATTENING * sd**2) + sd * leans))
            given_bias = self._answers @ (chances * counted[:, None])
            best = given_bias.max(axis=1)
            columns.append(best + np.log(np.exp(given_bias - best[:, None]) @ prior))
        return np.column_stack(columns)


def likeliest_sd(log_likelihoods: Array) -> Array:
    """For each row of (study, SD): the top of the parabola through the best three."""
    best = log_likelihoods.argmax(axis=1)
    rows, mirrored = np.arange(len(best)), np.pad(log_likelihoods, ((0, 0), (1, 1)), "reflect")
    before, at, after = (mirrored[rows, best + step] for step in range(3))
    bend = np.maximum(2 * at - before - after, 1e-12)
    return np.asarray(SDS[best] + SDS[1] * (after - before) / (2 * bend))
