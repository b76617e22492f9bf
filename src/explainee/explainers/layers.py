"""Find a layer that holds a map of the image, and expose its output as (N, C, H, W)."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from explainee.classifiers.network import Network
from explainee.classifiers.tracing import LayerCall
from explainee.errors import InputError
from explainee.explainers.layouts import (
    PROBE_COUNT,
    Layout,
    infer_layout,
    is_fully_mixed,
    run_layout_probes,
)

# Their outputs are (N, C, H, W) by definition.
CHANNELS_FIRST_LAYERS = nn.Conv2d, nn.BatchNorm2d, nn.MaxPool2d, nn.AvgPool2d
ALTERNATIVE = "use a method that suits any classifier, such as `occlusion`"


@dataclass(frozen=True)
class FeatureLayer:
    call: LayerCall
    layout: Layout

    @contextmanager
    def hook_maps(self, model: nn.Module) -> Iterator[nn.Module]:
        """Yield a module through which the layer's output passes as (N, C, H, W), in float32."""
        passthrough = nn.Identity()

        def pass_maps(values: Tensor) -> Tensor:
            maps = passthrough(self.layout.get_maps(values).float())
            return self.layout.replace_maps(values, maps)

        with _hook_output(model.get_submodule(self.call.name), pass_maps):
            yield passthrough


def _hook_output(layer: nn.Module, transform: Callable[[Tensor], Tensor]) -> Any:
    def replace_output(_: nn.Module, __: Any, output: Any) -> Any:
        if isinstance(output, Tensor):
            return transform(output)
        return type(output)([transform(output[0]), *output[1:]])

    return layer.register_forward_hook(replace_output)


_layouts: WeakKeyDictionary[nn.Module, dict[str, Layout | None]] = WeakKeyDictionary()
_feature_layers: WeakKeyDictionary[nn.Module, dict[str | None, FeatureLayer]] = WeakKeyDictionary()


def find_feature_layer(network: Network, name: str | None) -> FeatureLayer:
    """Return the named layer, or by default the last one from which patches reach the output."""
    layers = _feature_layers.setdefault(network.plain_module, {})
    if name not in layers:
        layers[name] = (
            _find_default_layer(network) if name is None else _find_named_layer(network, name)
        )
    return layers[name]


def _find_default_layer(network: Network) -> FeatureLayer:
    trace = network.trace
    calls = _list_unpooled_calls(network, trace.calls)
    if calls and trace.attention_shapes:
        last_shape = trace.attention_shapes[-1]
        has_windows = any(len(shape) > 3 and shape[0] > 1 for shape in trace.attention_shapes)
        is_vit = len(calls[-1].shape) == 3 and not has_windows
        if is_vit or last_shape[-2] == 1 or not _list_read_layers(network, calls[-1:]):
            # After the last attention, only a class token may still reach the output.
            return find_last_map(network, trace.calls[: trace.calls_before_last_attention])
    layer = find_last_map(network, calls)
    if _has_only_cells(layer):
        return layer
    same_tokens = [call for call in calls if call.shape == layer.call.shape]
    if read_layers := _list_read_layers(network, same_tokens):
        return read_layers[-1]
    raise InputError(f"No layer's patch tokens reach the model's output, so {ALTERNATIVE}.")


def find_last_map(network: Network, calls: list[LayerCall]) -> FeatureLayer:
    """Return the last of `calls` that is not yet pooled and whose layer runs only once."""
    if not (calls := _list_unpooled_calls(network, calls)):
        raise InputError(f"No layer of the model holds a map of the image, so {ALTERNATIVE}.")
    if not (layout := _find_layout(network, calls[-1])):
        raise InputError(
            f"Probing finds no map of the image in {calls[-1].name!r}, the last layer before "
            f"pooling. Name an earlier `layer` for `gradcam`, or {ALTERNATIVE}."
        )
    return FeatureLayer(calls[-1], layout)


def _list_unpooled_calls(network: Network, calls: list[LayerCall]) -> list[LayerCall]:
    call_counts = Counter(call.name for call in network.trace.calls)
    return [
        call
        for call in calls
        if call.reaches_output
        and call_counts[call.name] == 1
        and sum(n > 1 for n in call.shape) > 1
    ]


def _find_named_layer(network: Network, name: str) -> FeatureLayer:
    calls = [call for call in network.trace.calls if call.name == name]
    if not calls:
        children = ", ".join(child for child, _ in network.plain_module.named_children())
        raise InputError(
            f"The model runs no layer {name!r} that returns a tensor. Its top level has {children}."
        )
    if len(calls) > 1:
        raise InputError(f"Layer {name!r} runs {len(calls)} times per image. Name another.")
    if not calls[0].reaches_output:
        raise InputError(f"The model's output does not depend on layer {name!r}. Name another.")
    if not (layout := _find_layout(network, calls[0])):
        raise InputError(
            f"Probing finds no map of the image in layer {name!r}, whose output has the shape "
            f"{tuple(calls[0].shape)}. Name another."
        )
    layer = FeatureLayer(calls[0], layout)
    if not _has_only_cells(layer) and not _list_read_layers(network, calls):
        raise InputError(
            f"From layer {name!r}, only the class token reaches the model's output, so the map "
            "would be empty. Name an earlier `layer`, such as the input of the last attention."
        )
    return layer


def _find_layout(network: Network, call: LayerCall) -> Layout | None:
    layouts = _layouts.setdefault(network.plain_module, {})
    if call.name not in layouts and len(call.shape) in (3, 4):
        layouts[call.name] = _deduce_layout(network, call) or _probe_layout(network, call)
    return layouts.get(call.name)


def _deduce_layout(network: Network, call: LayerCall) -> Layout | None:
    """Return the layout of a 4-D output in which only one pair of axes has a convolution's grid."""
    calls = network.trace.calls
    convolutions = [
        earlier
        for earlier in calls[: calls.index(call) + 1]
        if issubclass(earlier.kind, CHANNELS_FIRST_LAYERS) and earlier.shape[2:].numel() > 1
    ]
    if not convolutions or len(call.shape) != 4 or call.shape[0] != 1:
        return None
    rows, columns = grid = convolutions[-1].shape[-2:]
    is_channels_first, is_channels_last = call.shape[2:] == grid, call.shape[1:3] == grid
    if convolutions[-1] is call or (is_channels_first and not is_channels_last):
        return Layout(0, 1, (rows, columns))
    if is_channels_last and not is_channels_first:
        return Layout(0, 3, (rows, columns))
    return None


def _probe_layout(network: Network, call: LayerCall) -> Layout | None:
    calls = [*_list_unpooled_calls(network, network.trace.calls), call]
    first = next(other for other in calls if other.shape == call.shape)
    outputs: dict[str, Tensor] = {}

    def record_output(name: str, values: Tensor) -> Tensor:
        outputs[name] = values.clone()
        return values

    with ExitStack() as hooks:
        for name in {call.name, first.name}:
            layer = network.plain_module.get_submodule(name)
            hooks.enter_context(_hook_output(layer, partial(record_output, name)))
        run_layout_probes(network)
    sizes = enumerate(zip(call.shape, outputs[call.name].shape, strict=False))
    batch_axes = [axis for axis, pair in sizes if pair == (1, PROBE_COUNT)]
    if not batch_axes:
        return None
    other_axes = [axis for axis in range(len(call.shape)) if axis != batch_axes[0]]
    options = batch_axes[0], [other_axes[-1], other_axes[0]]
    layout = infer_layout(outputs[call.name], *options, network.size)
    if not layout and is_fully_mixed(outputs[call.name], *options):
        # An MLP-Mixer hides each position's origin, and keeps the order of its first such layer.
        return infer_layout(outputs[first.name], *options, network.size)
    return layout


def _has_only_cells(layer: FeatureLayer) -> bool:
    shape, (rows, columns) = layer.call.shape, layer.layout.grid
    return shape.numel() == shape[layer.layout.channel_axis] * rows * columns


@torch.enable_grad()
def _list_read_layers(network: Network, calls: list[LayerCall]) -> list[FeatureLayer]:
    """Return those of `calls`, which have one shape, whose cells affect the model's output."""
    if not (layout := _find_layout(network, calls[-1])):
        return []
    offsets = [torch.zeros(call.shape, device=network.device, requires_grad=True) for call in calls]
    with ExitStack() as hooks:
        for call, offset in zip(calls, offsets, strict=True):
            layer = network.plain_module.get_submodule(call.name)
            hooks.enter_context(_hook_output(layer, partial(torch.add, other=offset)))
        logits = network.adapter.compute_logits(network.plain_module, network.probe.clone())
    if not logits.requires_grad:
        return []
    gradients = torch.autograd.grad(logits[0, -1], offsets, materialize_grads=True)
    is_constant = not any(gradient.any() for gradient in gradients)  # as with a head of zeros
    return [
        FeatureLayer(call, layout)
        for call, gradient in zip(calls, gradients, strict=True)
        if is_constant or layout.get_maps(gradient).any()
    ]
