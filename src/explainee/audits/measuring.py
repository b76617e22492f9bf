"""All that a comparison needs of one trial's maps, without a network."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from explainee.audits.agreement import rank_correlations, within_outline
from explainee.statistics.comparison import AGREEMENT
from explainee.theory.similarity import Map, cosine


def measure_maps(maps: Mapping[str, Map], humans: Sequence[Map]) -> Iterator[dict[str, Any]]:
    """A row for each explainer. `humans` are the maps of the AI's class and the other, or none."""
    for (name, values), rhos in zip(maps.items(), rank_correlations([*maps.values()]), strict=True):
        row = {AGREEMENT + second: rho for second, rho in zip(maps, rhos, strict=True)}
        yield {"explainer": name} | (_against(values, *humans) if humans else {}) | row


def _against(values: Map, ai: Map, other: Map) -> dict[str, float]:
    humans = np.reshape([ai, other], (2, -1)).astype(float)
    cosines = cosine(values.ravel().astype(float), humans) if values.any() else [np.nan] * 2
    return {
        "similarity_ai": cosines[0],
        "similarity_other": cosines[1],
        **within_outline(values, ai),
    }
