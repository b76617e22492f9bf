"""Linear layers over tokens or positions, by oneDNN. Torch's own use half of an AMD core."""

from typing import Any, cast

import torch
from torch import Tensor, nn

from explainee.classifiers.convolutions import ONEDNN


class FixedLinear(nn.Linear):
    """Its weights never change, so the way back needs only the input's gradient."""

    backward_dtype: torch.dtype | None = None  # None for the forward pass's

    def forward(self, input: Tensor) -> Tensor:
        if input.ndim > 2 and input.is_cpu and input.dtype == torch.float32:
            return cast(Tensor, _Backward.apply(input, self))
        return super().forward(input)


class _Backward(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, layer: FixedLinear) -> Tensor:
        context.layer = layer
        return _product(values, layer.weight, layer.bias).detach()  # a view may not be changed

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        layer = context.layer
        if dtype := layer.backward_dtype:
            return (gradient.to(dtype) @ layer.weight.to(dtype)).float(), None
        return _product(gradient, layer.weight.T, None), None


def _product(values: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    arguments = values.contiguous(), weight.contiguous(), bias
    return cast(Tensor, ONEDNN._linear_pointwise(*arguments, "none", [], ""))


def fix_linears(module: nn.Module) -> nn.Module:
    for layer in module.modules():
        if type(layer) is nn.Linear:
            layer.__class__ = FixedLinear
    return module
