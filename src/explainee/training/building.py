"""A recipe's network: built, trained and described."""

import pkgutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from explainee.seeds import hash_rank
from explainee.training.examples import Examples
from explainee.training.options import RECIPES


def build(recipe: Mapping[str, Any], classes: int) -> nn.Module:
    options = RECIPES[recipe["kind"]].model_validate(recipe)
    network: nn.Module = pkgutil.resolve_name(options.network)(options, classes)
    return network


def trained(
    recipe: Mapping[str, Any],
    examples: Examples,
    backbone: Path | None = None,
    teacher: Callable[[Tensor], Tensor] | None = None,
) -> nn.Module:
    torch.manual_seed(hash_rank("training", examples.seed))
    model: Any = build(recipe, examples.table["target"].max() + 1)
    if backbone:
        model.backbone.load_state_dict(load_file(backbone))
    model.to(examples.device, memory_format=torch.channels_last)
    with torch.backends.cudnn.flags(enabled=True, deterministic=True):
        model.fit(examples, *[teacher] * bool(teacher))
    network: nn.Module = model.eval().requires_grad_(False)
    return network
