"""Private copies of a user's model, including one that `copy.deepcopy` rejects."""

import copy
from collections import OrderedDict
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn


def copy_model[Model: nn.Module](model: Model, share_weights: bool = True) -> Model:
    """Return a copy whose layers can be replaced, hooked or cast without changing `model`.

    With `share_weights`, the parameters share their memory with the original's, so they must
    not be modified in place.
    """
    parameters = {
        id(parameter): nn.Parameter(
            parameter.data if share_weights and not parameter.is_inference() else parameter.clone(),
            parameter.requires_grad,
        )
        for parameter in model.parameters()
        if type(parameter) is nn.Parameter
    }
    with suppress(Exception):  # an attribute's own copying code can raise anything
        return copy.deepcopy(model, dict(parameters))
    memo: dict[int, Any] = parameters | {
        id(layer): object.__new__(type(layer)) for layer in model.modules()
    }
    for layer in model.modules():
        for name, value in vars(layer).items():
            vars(memo[id(layer)])[name] = _copy_attribute(value, memo)
    duplicate: Model = memo[id(model)]
    return duplicate


def _copy_attribute(value: Any, memo: dict[int, Any]) -> Any:
    """Copy `value` as deeply as it allows. An object such as a lock is shared."""
    attempt_memo = dict(memo)  # a failed attempt leaves incomplete copies in its memo
    with suppress(Exception):
        duplicate = copy.deepcopy(value, attempt_memo)
        memo.update(attempt_memo)
        return duplicate
    if isinstance(value, Tensor):
        return value.detach().clone()
    if type(value) in (list, tuple):
        return type(value)(_copy_attribute(item, memo) for item in value)
    if type(value) in (dict, OrderedDict):
        return type(value)((key, _copy_attribute(item, memo)) for key, item in value.items())
    return value


def copy_for_inference(
    model: nn.Module, device: torch.device, share_weights: bool = True
) -> nn.Module:
    """Return a float32 copy on `device`, in evaluation mode."""
    # These wrappers are removed in a way that keeps the layers' names.
    if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel):
        model = nn.Sequential(OrderedDict(module=model.module))
    elif hasattr(model, "_orig_mod"):  # from `torch.compile`
        model = nn.Sequential(OrderedDict(_orig_mod=model.get_submodule("_orig_mod")))
    # Some layers, such as LoRA's, modify their weights in place when they leave training mode.
    is_training = any(layer.training for layer in model.modules())
    duplicate = copy_model(model, share_weights and not is_training)
    return duplicate.to(device, torch.float32).eval()
