"""The AI's class on each trial, always decided in float32."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import logsumexp
from torch import Tensor

from explainee.classifiers.network import Network
from explainee.errors import InputError
from explainee.progress import progress

IMAGES_AT_ONCE = 64


def classify(
    network: Network,
    trials: Sequence[Mapping[str, str]],
    outputs: Mapping[str, list[int]],
    load: Callable[[str], Tensor],
) -> list[dict[str, Any]]:
    """`trials` have an image, a truth, and a foil that may be empty; `outputs` has each class's."""
    decisions = []
    for first in progress(range(0, len(trials), IMAGES_AT_ONCE), "batches"):
        some = trials[first : first + IMAGES_AT_ONCE]
        images = torch.stack([load(trial["image"]) for trial in some])
        rows = network.run_with_fallback(partial(_log_probabilities, network, images))
        for trial, row in zip(some, rows, strict=True):
            if not np.isfinite(row).all():
                raise InputError(
                    f"The model's output for {trial['image']} is not finite. Check it."
                )
            decision = decide(
                row, outputs, trial["truth"], trial["foil"], network.adapter.is_multilabel
            )
            decisions.append({"trial": trial["trial"], **decision})
    return decisions


def _log_probabilities(network: Network, images: Tensor) -> NDArray[np.float64]:
    with torch.no_grad():
        logits = torch.cat([network.logits(batch) for batch in images.split(network.batch_size)])
    if network.adapter.is_multilabel:
        return torch.nn.functional.logsigmoid(logits.double()).cpu().numpy()
    return logits.double().log_softmax(dim=1).cpu().numpy()


def decide(
    log_probabilities: NDArray[np.float64],
    outputs: Mapping[str, list[int]],
    truth: str,
    foil: str,
    is_multilabel: bool = False,
) -> dict[str, Any]:
    """The likelier of truth and foil. Without a foil, the likeliest other class becomes one."""

    def of(label: str) -> float:
        members = log_probabilities[outputs[label]]
        if len(members) == 1:
            return float(members[0])
        if is_multilabel:  # each output's probability, times that of no earlier output
            with np.errstate(divide="ignore"):
                absent = np.log1p(-np.exp(members[:-1]))
            members = members + np.concatenate([[0], absent.cumsum()])
        return float(logsumexp(members))

    if not foil:
        true_outputs = set(outputs[truth])
        others = [label for label in outputs if true_outputs.isdisjoint(outputs[label])]
        if not others:
            raise InputError(f"No class can be the foil of {truth!r}. Add another to `classes`.")
        foil = max(others, key=of)
    return {
        "foil": foil,
        "ai_class": truth if of(truth) >= of(foil) else foil,
        "probability_truth": np.exp(of(truth)),
        "probability_foil": np.exp(of(foil)),
        "top_is_truth": log_probabilities.argmax() in outputs[truth],
    }
