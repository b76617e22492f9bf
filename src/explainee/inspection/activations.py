"""A layer's output, without running the layers after it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from torch import Tensor, nn

from explainee.classifiers.network import Network
from explainee.classifiers.tracing import get_first_tensor
from explainee.errors import InputError

MOST_STAGES = 5


class _Reached(Exception):
    pass


def activations(network: Network, name: str | None) -> Callable[[Tensor], Tensor]:
    """Without a name, the last linear layer's input, which for a generative model is its code."""
    matches = [call for call in network.trace.calls if call.name == name]
    if name is None:
        matches = [call for call in network.trace.calls if issubclass(call.kind, nn.Linear)][-1:]
    if len(matches) != 1:
        expected = f"layer {name!r} that runs once" if name else "linear layer"
        raise InputError(
            f"The model has no {expected}. Name another, such as {', '.join(stages(network))}."
        )

    def of(images: Tensor) -> Tensor:
        seen: list[Any] = []

        def keep(_: nn.Module, inputs: Any, output: Tensor) -> None:
            seen.append(inputs[0] if name is None else get_first_tensor(output))
            raise _Reached

        with (
            network.module.get_submodule(matches[0].name).register_forward_hook(keep),
            suppress(_Reached),
        ):
            network.logits(images)
        values: Tensor = seen[0]
        return values

    return of


def stages(network: Network) -> list[str]:
    """The last outermost layer at each resolution; or in a transformer, some of its blocks."""
    trace = network.trace.calls
    names = [one.name for one in trace]
    once = [one for one in trace if names.count(one.name) == 1 and one.shape[2:].numel() > 1]
    maps = [one for one in once if len(one.shape) == 4]
    outermost = {one.shape[2:]: one.name for one in sorted(maps, key=lambda c: -c.name.count("."))}
    last = sorted(outermost.values(), key=names.index)
    if len(last) < 2:
        last += [one.name for one in once if one.name.partition(".")[2].isdigit()]
    return last[:: -(-len(last) // MOST_STAGES) or 1]
