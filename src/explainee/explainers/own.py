"""The user's own explainer, and a trained model's."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from explainee.classifiers.network import Network
from explainee.errors import InputError
from explainee.explainers.kinds import OwnMap
from explainee.explainers.methods import Function
from explainee.files.user_code import load_function


def own(network: Network, image: Tensor, outputs: Sequence[int], options: Function) -> Tensor:
    function = options.call if callable(options.call) else load_function(options.call)
    network.adapter.check_outputs([outputs])
    image = image.clone(memory_format=torch.contiguous_format)
    returned = function(network.module, image, list(outputs), **options.options)
    try:
        raw = torch.as_tensor(returned).detach().double()
    except TypeError, ValueError, RuntimeError:
        raise InputError(
            f"{options.call} returned a {type(returned).__name__}. Return a tensor or an array."
        ) from None
    while raw.ndim > 2 and len(raw) == 1:
        raw = raw[0]
    if not (raw.ndim == 2 or (raw.ndim == 3 and len(raw) == 3)):
        raise InputError(
            f"{options.call} returned the shape {tuple(raw.shape)}. Return (h, w) or (3, h, w)."
        )
    return raw


def models_own(network: Network, image: Tensor, outputs: Sequence[int], options: OwnMap) -> Tensor:
    model: Any = network.module
    if getattr(getattr(model, "options", None), "kind", None) not in options.kinds:
        kinds = " or ".join(options.kinds)
        raise InputError(f"`{options.method}` needs a trained model of the kind {kinds}.")
    return torch.as_tensor(model.own_map(image, outputs))
