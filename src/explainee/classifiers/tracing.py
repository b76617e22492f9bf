"""What one forward pass shows of a model: its layers, its attention and its output."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.graph import Node

from explainee.classifiers.operations import AttentionRecorder


@dataclass(frozen=True)
class LayerCall:
    name: str
    """As in `named_modules()`."""
    kind: type[nn.Module]
    shape: torch.Size
    reaches_output: bool = True


@dataclass
class ForwardTrace:
    calls: list[LayerCall] = field(default_factory=list)
    """The layers that return a tensor, in the order in which they finish."""
    attention_shapes: list[torch.Size] = field(default_factory=list)
    calls_before_last_attention: int = 0
    """How many calls had finished when the layer that computes the last attention started."""


def get_first_tensor(output: Any) -> Tensor | None:
    """Return a layer's output, which a transformer's block may put first in a tuple."""
    first = output[0] if type(output) in (tuple, list) and output else output
    return first if isinstance(first, Tensor) else None


def list_ancestors(tensor: Tensor) -> set[Node]:
    """Return the nodes of the autograd graph through which `tensor` was computed."""
    ancestors: set[Node] = set()
    pending = [tensor.grad_fn]
    while pending:
        if (node := pending.pop()) is not None and node not in ancestors:
            ancestors.add(node)
            pending += [parent for parent, _ in node.next_functions]
    return ancestors


def list_hookable_layers(model: nn.Module) -> dict[nn.Module, str]:
    """Return each layer's name. TorchScript's layers take no hooks."""
    return {
        layer: name
        for name, layer in model.named_modules()
        if not isinstance(layer, torch.jit.ScriptModule)
    }


class TraceRecorder:
    def __init__(self, model: nn.Module) -> None:
        self._names = list_hookable_layers(model)
        self._attention = AttentionRecorder()
        self._calls: list[tuple[nn.Module, torch.Size, Node | None]] = []
        self._running: list[int] = []  # for each running layer, the calls finished at its start
        self._calls_before_last_attention = 0
        self._attention_count = 0
        self.last_linear_input: Tensor | None = None
        self.last_unbounded_output: Tensor | None = None
        """Of the last linear layer, convolution or ReLU, averaged over any rows and columns."""

    @contextmanager
    def record(self) -> Iterator[None]:
        with ExitStack() as hooks, self._attention:
            for layer in self._names:
                hooks.enter_context(layer.register_forward_pre_hook(self._enter_layer))
                hooks.enter_context(layer.register_forward_hook(self._exit_layer))
            yield

    def get_trace(self, output: Tensor) -> ForwardTrace:
        """Without an autograd graph behind `output`, every layer is taken to reach it."""
        ancestors = list_ancestors(output)
        calls = [
            LayerCall(self._names[layer], type(layer), shape, not ancestors or node in ancestors)
            for layer, shape, node in self._calls
        ]
        shapes = [weights.shape for weights in self._attention.weights]
        return ForwardTrace(calls, shapes, self._calls_before_last_attention)

    def _enter_layer(self, *_: Any) -> None:
        self._attribute_attention()
        self._running.append(len(self._calls))

    def _exit_layer(self, layer: nn.Module, inputs: tuple[Any, ...], output: Any) -> None:
        self._attribute_attention()
        self._running.pop()
        if (tensor := get_first_tensor(output)) is not None:
            # An operation in place replaces a view's node, and keeps that of its base.
            base = tensor if tensor._base is None else tensor._base
            self._calls.append((layer, tensor.shape, base.grad_fn))
            if isinstance(layer, nn.Linear) and inputs:
                self.last_linear_input = inputs[0]
            if isinstance(layer, nn.Linear | nn.Conv2d | nn.ReLU):
                values = tensor.detach()
                is_map = values.ndim == 4
                self.last_unbounded_output = values.mean((2, 3)) if is_map else values.clone()

    def _attribute_attention(self) -> None:
        """Assign any attention since the last hook to the innermost running layer."""
        if len(self._attention.weights) > self._attention_count and self._running:
            self._attention_count = len(self._attention.weights)
            self._calls_before_last_attention = self._running[-1]
