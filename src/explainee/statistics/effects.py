"""Every quantity that gets an interval, computed alike for the study and for its resamples."""

from collections.abc import Mapping

import numpy as np
from scipy.special import entr
from scipy.stats import rankdata

from explainee.statistics.map_content import regress_change
from explainee.statistics.models import Prediction
from explainee.statistics.resampling import Array, Studies

LEAST_VARIANCE = 1e-20


def tested_effects(studies: Studies, full: Prediction) -> dict[str, Array]:
    """Those whose null value is 0. Each needs a control condition."""
    prior, observed, right = studies["prior"], studies["observed"], studies["ai_correct"]

    def interaction(change: Array) -> Array:
        return studies.mean(change, right) - studies.mean(change, 1 - right)

    regression = regress_change(studies)
    ranks = rankdata([observed, full.fitted, prior], axis=2)
    rho, prior_rho = (_correlation(studies, ranks[0], other) for other in ranks[1:])
    return {
        "map_content": regression.slope,
        "expects_truth": studies.mean(np.where(right, prior, 1 - prior)) - 0.5,
        "change_when_wrong": studies.mean(observed - prior, 1 - right),
        "change_when_right": studies.mean(observed - prior, right),
        "interaction": interaction(observed - prior),
        "predicted_interaction": interaction(full.fitted - prior),
        "rho": rho,
        "prior_rho": prior_rho,
        "rho_gain": rho - prior_rho,
        # The predicted change in log-odds is λ times the similarity difference. A raw correlation
        # would be positive wherever a general lean goes with the drawings' sizes.
        "change_correlation": regression.partial_correlation,
    }


def described_effects(studies: Studies, models: Mapping[str, Prediction]) -> dict[str, Array]:
    found = {
        f"{name}_{parameter}": values
        for name, model in models.items()
        for parameter, values in model.parameters.items()
    }
    if "reliability_ai" in studies.table:
        both = np.array([studies["reliability_ai"], studies["reliability_other"]])
        known = np.isfinite(both).sum(axis=0)
        found["reliability"] = studies.mean(np.nansum(both, axis=0) / known.clip(min=1), known)
    return found


def errors(studies: Studies, held_out: Array) -> dict[str, Array]:
    observed = studies["observed"]
    margin = 0.5 / (studies.get_counts()[0] + 1)
    smoothed = held_out.clip(margin, 1 - margin)
    log_loss = -observed * np.log(smoothed) - (1 - observed) * np.log1p(-smoothed)
    return {"mse": studies.mean((held_out - observed) ** 2), "log_loss": studies.mean(log_loss)}


def noise_floors(study: Studies) -> dict[str, Array]:
    """What sampling leaves to a perfect model, and to one that starts from the measured prior."""
    if "explanation_n" not in study.table:
        return {}

    def noise(share: Array, asked: Array) -> Array:
        return study.mean(share * (1 - share) / (asked - 1).clip(min=1), asked > 1)

    observed, asked = study["observed"], study["explanation_n"]
    floor, mixed = noise(observed, asked), (observed > 0) & (observed < 1)
    floors = {"floor_mse": floor}
    if "control_n" in study.table:
        floors["floor_mse_from_prior"] = floor + noise(study["prior"], study["control_n"])
    entropy = entr(observed) + entr(1 - observed) + mixed / (2 * asked)
    return floors | {"floor_log_loss": study.mean(entropy)}


def _correlation(studies: Studies, first: Array, second: Array) -> Array:
    first, second = (one - studies.mean(one)[:, None] for one in (first, second))
    variances = studies.mean(first**2) * studies.mean(second**2)
    varies = variances > LEAST_VARIANCE
    return studies.mean(first * second) / np.sqrt(np.where(varies, variances, np.nan))
