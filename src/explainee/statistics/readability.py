"""Each explainer's predicted fidelity, and how sure that is."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from explainee.statistics.clustered import Estimate
from explainee.statistics.intervals import t_interval
from explainee.statistics.models import Prediction, fit_models
from explainee.statistics.requirements import MIN_CLUSTERS_PER_STRATUM, MIN_PARTICIPANTS
from explainee.statistics.resampling import Array, Resampler, Studies
from explainee.theory.clusters import sort_by_cluster
from explainee.theory.fitting import posterior

SWEEP = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
ASSUMED_LAMBDA = 2.0
EXPECTED_TRUTH = 0.8  # the prior of the true class, among people who expect the AI to be right
GROUPS: dict[str, tuple[bool, ...]] = {"": (True, False), "_right": (True,), "_wrong": (False,)}


class Readability:
    """`leans` has, for each trial and explainer, the cosine with the AI's class less the other's.

    With `observed` among the columns of `trials`, λ is fitted, and fitted again in each resample.
    So is the prior, unless `trials` has one.
    """

    def __init__(
        self,
        trials: pd.DataFrame,
        leans: pd.DataFrame,
        responses: pd.DataFrame | None,
        assumed: float | None,
        resamples: int,
        seed: int,
    ) -> None:
        self.fitted = "observed" in trials
        self.trials = trials = sort_by_cluster(trials).reset_index(drop=True)
        self.names = list(leans.columns)
        self._leans = leans.loc[trials["trial"]].fillna(0).to_numpy(float).T
        self._right = trials["ai_correct"].to_numpy(bool)
        self.prior_source = "measured" if "prior" in trials else "fitted" if self.fitted else "even"
        if responses is not None:
            enough = responses.groupby("condition")["participant"].nunique() >= MIN_PARTICIPANTS
            responses = responses if enough.all() else None
        resampler = Resampler(trials if self.fitted else trials.assign(prior=0.5), responses, None)
        self._cluster = resampler.observed.cluster
        model = fit_models(trials, resampler, ["full"])["full"] if self.fitted else None

        def get_parameters(studies: Studies, fit: Prediction | None) -> tuple[Array, Array]:
            """Return the (study, trial) prior and each study's λ."""
            if not fit:
                return studies["prior"], np.array([ASSUMED_LAMBDA if assumed is None else assumed])
            prior = studies["prior"] if fit.common_prior is None else fit.common_prior
            return prior, fit.parameters["lambda"]

        prior, lambdas = get_parameters(resampler.observed, model.exact if model else None)
        self._prior, self.lambda_ = prior[0], float(lambdas[0])
        self._means = self._grouped(resampler.observed, prior, lambdas)[0]
        self._resampled = np.concatenate(
            [
                self._grouped(batch, *get_parameters(batch, model.refit(batch) if model else None))
                for batch in resampler.resamples(resamples, seed)
            ]
        )

    def _grouped(self, studies: Studies, prior: Array, lambdas: Array) -> Array:
        """(study, group, explainer)."""
        each = [posterior(prior, lambdas[:, None] * lean) for lean in self._leans]
        among = [np.isin(self._right, outcomes) for outcomes in GROUPS.values()]
        return np.array([[studies.mean(one, rows) for one in each] for rows in among]).transpose(
            2, 0, 1
        )

    def estimate(self, name: str, group: str = "", less: str | None = None) -> Estimate:
        """An explainer's mean fidelity, or its paired difference from another's."""
        contrast = np.equal(self.names, name) * 1.0 - np.equal(self.names, less or "")
        place, rows = list(GROUPS).index(group), np.isin(self._right, GROUPS[group])
        value, cluster_count = self._means[place] @ contrast, len(set(self._cluster[rows]))
        if cluster_count < MIN_CLUSTERS_PER_STRATUM:
            return Estimate(value)
        _, low, high, p_value, _ = t_interval(
            value, self._resampled[:, place] @ contrast, cluster_count - 1
        )
        return Estimate(value, max(low, -1 if less else 0), min(high, 1), p_value)

    def shares_first(self, names: Sequence[str]) -> pd.Series:
        """How often each is the most readable of them. A tie is shared."""
        some = self._resampled[:, 0, [self.names.index(name) for name in names]]
        first = some == some.max(axis=1, keepdims=True)
        return pd.Series((first / first.sum(axis=1, keepdims=True)).mean(axis=0), list(names))

    def by_trial(self) -> pd.DataFrame:
        each = posterior(self._prior, self.lambda_ * self._leans)
        table = self.trials[["trial", "image", "ai_correct"]].assign(prior=self._prior)
        parts = (
            table.assign(explainer=n, predicted=v) for n, v in zip(self.names, each, strict=True)
        )
        return pd.concat(parts, ignore_index=True)

    def assumptions(self) -> pd.DataFrame:
        """The overall fidelity under other λ and priors. The first rows are those in use."""
        return pd.DataFrame(
            self._swept(), columns=["prior", "lambda", "explainer", "predicted_fidelity"]
        )

    def _swept(self) -> Iterator[tuple[str, float, str, float]]:
        priors = {self.prior_source: self._prior} if self.fitted else {}
        priors["even"] = np.full(len(self._right), 0.5)
        priors["expects the truth"] = np.where(self._right, EXPECTED_TRUTH, 1 - EXPECTED_TRUTH)
        for label, prior in priors.items():
            for lambda_ in dict.fromkeys([self.lambda_, *SWEEP]):
                means = posterior(prior, lambda_ * self._leans).mean(axis=1)
                yield from ((label, lambda_, *one) for one in zip(self.names, means, strict=True))
