"""DeepLIFT's rescale rule, applied to a model's operations wherever its code calls them.

A batch holds the images and then their baselines. Each elementwise nonlinearity passes gradients
back along its chord from the baseline to the image (Shrikumar et al. 2017).
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.graph import Node
from torch.nn.functional import pad

from explainee.classifiers.operations import OperationMode, TorchFunction, get_operand

ELEMENTWISE = re.compile(
    r"(leaky_|p)?relu6?|[cgs]?elu|silu|mish|(hard)?(sigmoid|tanh)|hardswish|softplus|softsign"
    r"|clamp(_min|_max)?|clip|threshold|abs"
)
NONLINEAR = re.compile(
    r"soft|glu|shrink|(?<!batch_)norm|max|^a?min|attention|pow|square|sqrt|^(exp|log|erf|var|std)$"
)
# These are linear while at most one operand depends on the image.
PRODUCTS = re.compile(r"[ri]?(mul|matmul|b?mm|einsum|div|truediv|linear|conv\dd)")
MIN_CHORD_LENGTH = 1e-5  # a shorter one is mostly rounding, so the derivative replaces it


class _Rescale(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, values: Tensor, activate: Callable[[Tensor], Tensor], is_relu: bool
    ) -> Tensor:
        """`activate` may modify `values` in place."""
        end, start = values.detach().chunk(2)
        if is_relu:  # its chord needs no copy of the input
            slopes = (
                torch.maximum(end, start).div_((end - start).abs_()).clamp_(0, 1).nan_to_num_(0)
            )
            output = activate(values)
        else:
            with torch.enable_grad():
                point = end.clone().requires_grad_()
                (derivatives,) = torch.autograd.grad(activate(point.clone()).sum(), point)
            lengths, output = end - start, activate(values)
            chords = torch.sub(*output.chunk(2)) / lengths
            slopes = torch.where(lengths.abs() < MIN_CHORD_LENGTH, derivatives, chords)
        if output is values:
            context.mark_dirty(values)
        context.save_for_backward(slopes)
        return output

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        rescaled: Tensor = gradient.unflatten(0, (2, -1)) * context.saved_tensors[0]
        return rescaled.flatten(0, 1), None, None


def compute_max_pool(
    input: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Tensor:
    """Compute an undilated `max_pool2d` as max(a, b) = a + relu(b − a), which has a rule."""
    values = input
    pairs = kernel_size, stride or kernel_size, padding
    geometry = [np.broadcast_to(pair, 2).tolist() for pair in pairs]
    for axis, (window, step, margin) in enumerate(zip(*geometry, strict=True), start=2):
        size = values.shape[axis]
        count = int((np.ceil if ceil_mode else np.floor)((size + 2 * margin - window) / step)) + 1
        count = min(count, -(-(size + margin) // step))  # no window starts past the edge
        after = max(0, (count - 1) * step + window - size - margin)
        edges = (0, 0, margin, after) if axis == 2 else (margin, after, 0, 0)
        padded = pad(values, edges, "replicate") if any(edges) else values
        slices = [slice(n, n + (count - 1) * step + 1, step) for n in range(window)]
        values, *others = [padded[:, :, at] if axis == 2 else padded[..., at] for at in slices]
        for other in others:
            values = values + _Rescale.apply(other - values, torch.relu, True)
    return values


class RescaleRule(OperationMode):
    """`describe_location` names the running layer, for the operations that have no rule."""

    def __init__(self, describe_location: Callable[[], str]) -> None:
        super().__init__()
        self._describe_location = describe_location
        self.unsupported: dict[Node | None, str] = {}

    def run_operation(
        self, function: TorchFunction, arguments: Any, options: dict[str, Any]
    ) -> Any:
        name = function.__name__.strip("_")
        variable_count = _count_variables([*arguments, *options.values()])
        if variable_count == 1 and ELEMENTWISE.fullmatch(name):
            other_options = {key: value for key, value in options.items() if key != "input"}
            return _Rescale.apply(
                get_operand(arguments, options),
                lambda values: function(values, *arguments[1:], **other_options),
                name == "relu",
            )
        if variable_count and name == "max_pool2d" and options.get("dilation", 1) in (1, (1, 1)):
            return compute_max_pool(*arguments, **options)
        output = function(*arguments, **options)
        is_product = variable_count > 1 and PRODUCTS.fullmatch(name)
        if is_product or (variable_count and NONLINEAR.search(name)):
            operation = "a product of two activations" if is_product else f"`{name}`"
            result = output[0] if isinstance(output, tuple) else output
            node = getattr(result, "grad_fn", None)
            self.unsupported.setdefault(node, f"{operation} in {self._describe_location()}")
        return output


def _count_variables(arguments: list[Any] | tuple[Any, ...]) -> int:
    """Count the tensors that depend on the image. The model's weights need no gradient."""
    return sum(
        _count_variables(argument)
        if type(argument) in (list, tuple)
        else isinstance(argument, Tensor) and argument.requires_grad
        for argument in arguments
    )
