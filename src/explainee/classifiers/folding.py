"""Fold each batch norm into the convolution before it, keeping the module tree."""

import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights


def fold(module: nn.Module, pairs: list[tuple[str, str]]) -> nn.Module:
    """Fold `pairs` in place."""
    for source, name in pairs:
        norm: Any = module.get_submodule(name)
        convolution: Any = module.get_submodule(source)
        statistics = norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        weights = fuse_conv_bn_weights(convolution.weight, convolution.bias, *statistics)
        convolution.weight, convolution.bias = weights
        # timm's norm layers carry their activation as a child.
        module.set_submodule(name, nn.Sequential(*norm.children()))
    return module.requires_grad_(False)


@contextmanager
def find_foldable_pairs(module: nn.Module) -> Iterator[list[tuple[str, str]]]:
    """Watch a forward pass, then list each convolution and the batch norm that it feeds."""
    names = {layer: name for name, layer in module.named_modules()}
    producers: dict[int, tuple[weakref.ref[Tensor], str]] = {}
    pairs: dict[tuple[str, str], None] = {}

    def record(layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        if isinstance(layer, nn.Conv2d):
            producers[id(output)] = weakref.ref(output), names[layer]
        elif inputs and (source := producers.get(id(inputs[0]))) and source[0]() is inputs[0]:
            pairs[source[1], names[layer]] = None

    foldable: list[tuple[str, str]] = []
    with ExitStack() as hooks:
        for layer in names:
            is_batch_norm = isinstance(layer, nn.BatchNorm2d) and layer.track_running_stats
            if is_batch_norm or isinstance(layer, nn.Conv2d):
                hooks.enter_context(layer.register_forward_hook(record))
        yield foldable
    use_counts = Counter(name for pair in pairs for name in pair)
    foldable += [pair for pair in pairs if all(use_counts[name] == 1 for name in pair)]
