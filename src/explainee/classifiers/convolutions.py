"""Convolutions whose weights are laid out for the processor once, and not at every call."""

from collections.abc import Callable
from functools import cache
from typing import Any, cast

import torch
from torch import Tensor, nn

from explainee.classifiers.devices import best_layout

ONEDNN = torch.ops.mkldnn  # the operators that `torch.compile` uses, without its wait
FEW_CHANNELS = 4
# By oneDNN's names. A ReLU's gradient needs only its output, so it is fused on the way back too.
SMOOTH_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "gelu": nn.functional.gelu,
    "swish": nn.functional.silu,
    "hardswish": nn.functional.hardswish,
}
ACTIVATIONS = SMOOTH_ACTIVATIONS | {"relu": torch.relu}


def _suits_onednn(values: Tensor) -> bool:
    """It has no bfloat16 on a processor with only AVX2."""
    return values.is_cpu and (values.dtype == torch.float32 or ONEDNN._is_mkldnn_bf16_supported())


class FixedConv2d(nn.Conv2d):
    """Its weights never change. On the CPU it can also add and activate, in the same pass."""

    backward_dtype: torch.dtype | None = None  # None for the forward pass's
    _packed: dict[Any, Tensor]

    def forward(self, input: Tensor, addend: Tensor | None = None, then: str = "none") -> Tensor:
        wanted = input.requires_grad or (addend is not None and addend.requires_grad)
        if wanted and torch.is_grad_enabled():
            output: Tensor = _Backward.apply(input, addend, then == "relu", self)
            if then in SMOOTH_ACTIVATIONS:  # torch's fast kernels want a contiguous tensor
                return SMOOTH_ACTIVATIONS[then](output.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
            return output
        if not _suits_onednn(input):
            plain = super().forward(input)
            plain = plain if addend is None else plain + addend
            return plain if then == "none" else ACTIVATIONS[then](plain)
        geometry = self.padding, self.stride, self.dilation, self.groups
        key = "forward", input.shape[1:], input.dtype
        if key not in self._packed:
            pack = ONEDNN._reorder_convolution_weight
            self._packed[key] = pack(self.weight, *geometry, input.shape)
        arguments = self._packed[key], self.bias, *geometry
        activation: Any = then, [], "none" if then == "gelu" else ""
        convolve = ONEDNN._convolution_pointwise
        if addend is None:
            return cast(Tensor, convolve(input, *arguments, *activation))
        return cast(Tensor, convolve.binary(input, addend, *arguments, "add", None, *activation))

    def input_gradient(self, gradient: Tensor, shape: torch.Size) -> Tensor:
        # Depthwise layers gain nothing from bfloat16, and strided ones take ten times as long.
        dtype = None if self.groups == self.in_channels else self.backward_dtype
        layout = best_layout(gradient.device, dtype or gradient.dtype)
        values = gradient.to(dtype, memory_format=layout)
        is_stem = self.in_channels <= FEW_CHANNELS and self.stride[0] == self.stride[1] > 1
        if values.is_cpu and is_stem and self.groups == 1 and self.dilation == (1, 1):
            return self._by_phases(values, shape).to(gradient.dtype)
        return self._by_transposing(values, shape).to(gradient.dtype)

    def _by_transposing(self, gradient: Tensor, shape: torch.Size) -> Tensor:
        axes: Any = shape[2:], self.padding, self.stride, self.dilation, self.kernel_size
        unread = [
            (pixels + 2 * padding - dilation * (kernel - 1) - 1) % stride
            for pixels, padding, stride, dilation, kernel in zip(*axes, strict=True)
        ]
        geometry = self.padding, unread, self.stride, self.dilation, self.groups
        key, packs = ("backward", shape[1:], gradient.dtype), _suits_onednn(gradient)
        if key not in self._packed:
            weight, pack = self.weight.to(gradient), ONEDNN._reorder_convolution_transpose_weight
            self._packed[key] = pack(weight, *geometry, gradient.shape) if packs else weight
        if not packs:
            options: Any = self.stride, self.padding, unread, self.groups, self.dilation
            return torch.conv_transpose2d(gradient, self._packed[key], None, *options)
        convolve = ONEDNN._convolution_transpose_pointwise
        output: Tensor = convolve(gradient, self._packed[key], None, *geometry, "none", [], "")
        return output

    def _by_phases(self, gradient: Tensor, shape: torch.Size) -> Tensor:
        """Three colours leave a vector register empty, so each phase of the stride is a channel."""
        stride, (rows, columns) = self.stride[0], self.kernel_size
        weight = nn.functional.pad(self.weight, (0, -columns % stride, 0, -rows % stride))
        weight = nn.functional.pixel_unshuffle(weight, stride).transpose(0, 1).flip(2, 3)
        reach = [taps - 1 for taps in weight.shape[2:]]
        phases = torch.conv2d(gradient, weight.to(gradient), padding=reach)
        padded = nn.functional.pixel_shuffle(phases, stride)
        top, left = map(int, self.padding)
        bottom, right = top + shape[2] - padded.shape[2], left + shape[3] - padded.shape[3]
        return nn.functional.pad(padded, (-left, right, -top, bottom))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_packed": {}}  # packed tensors cannot be copied


class _Backward(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, values: Tensor, addend: Tensor | None, rectify: bool, layer: FixedConv2d
    ) -> Tensor:
        output = layer.forward(values, addend, "relu" if rectify else "none")
        context.layer, context.shape, context.adds = layer, values.shape, addend is not None
        context.save_for_backward(*[output] * rectify)
        return output

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor | None, None, None]:
        for rectified in context.saved_tensors:
            gradient = torch.ops.aten.threshold_backward(gradient, rectified, 0)
        of_input = context.layer.input_gradient(gradient, context.shape)
        return of_input, gradient if context.adds else None, None, None


def fix_convolutions(module: nn.Module) -> nn.Module:
    for layer in module.modules():
        ordinary = type(layer) is nn.Conv2d and layer.padding_mode == "zeros"
        if ordinary and not isinstance(layer.padding, str) and not layer._forward_pre_hooks:
            layer.__class__ = FixedConv2d
            vars(layer)["_packed"] = {}
    return module


@cache
def can_fix_convolutions(device: torch.device) -> bool:
    """Whether this build of torch has the operators, and they give its ordinary results."""
    values = torch.arange(392.0, device=device).sin().reshape(1, 8, 7, 7).requires_grad_()
    layer = nn.utils.skip_init(nn.Conv2d, 8, 4, 2, stride=2, bias=False, device=device)
    layer.requires_grad_(False).weight.copy_(torch.arange(128.0).cos().reshape(4, 8, 2, 2))

    @torch.enable_grad()
    def gradient() -> Tensor:
        return torch.autograd.grad(layer(values).square().sum(), values)[0]

    expected = gradient()
    fix_convolutions(layer)
    try:
        return torch.allclose(gradient(), expected, atol=1e-4)
    except AttributeError, RuntimeError:
        return False
