"""Torch function modes that intercept a model's operations, wherever its code calls them."""

import math
from collections.abc import Callable
from inspect import signature
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

TorchFunction = Callable[..., Any]


class OperationMode(TorchFunctionMode):
    def __torch_function__(
        self, function: TorchFunction, _: Any, arguments: Any = (), options: Any = None
    ) -> Any:
        return self.run_operation(function, arguments, options or {})

    def run_operation(
        self, function: TorchFunction, arguments: Any, options: dict[str, Any]
    ) -> Any:
        raise NotImplementedError


def get_operand(arguments: Any, options: dict[str, Any]) -> Tensor:
    """Return the first argument of an operation, whether it is positional or named."""
    operand: Tensor = arguments[0] if arguments else options["input"]
    return operand


class ForcedGradients(OperationMode):
    """Records gradients even where the model uses `torch.no_grad` or `torch.inference_mode`."""

    was_needed = False

    def run_operation(
        self, function: TorchFunction, arguments: Any, options: dict[str, Any]
    ) -> Any:
        if torch.is_grad_enabled() or function is torch._C._set_grad_enabled:
            return function(*arguments, **options)
        self.was_needed = True
        with torch.inference_mode(False), torch.enable_grad():
            return function(*arguments, **options)


class InputRecorder(OperationMode):
    """Keeps the operand of each call to a function with one of the given names."""

    def __init__(self, function_names: set[str]) -> None:
        super().__init__()
        self.function_names = function_names
        self.operands: list[Tensor] = []

    def run_operation(
        self, function: TorchFunction, arguments: Any, options: dict[str, Any]
    ) -> Any:
        if function.__name__ in self.function_names:
            self.operands.append(get_operand(arguments, options).clone())
        return function(*arguments, **options)


class AttentionRecorder(OperationMode):
    """Keeps the weights of each attention: fused, `nn.MultiheadAttention` or an explicit softmax.

    `get_bias(query_count, key_count)` returns a matrix that is added to the attention's scores.
    """

    def __init__(self, get_bias: Callable[[int, int], Tensor] | None = None) -> None:
        super().__init__()
        self._get_bias = get_bias or (lambda *shape: torch.zeros(shape))
        self.weights: list[Tensor] = []
        """Each has the shape (batch, ..., query, key)."""
        self.token_features: list[Tensor] = []
        """For each, (batch, ..., query) values that depend on only that query's input token."""

    def run_operation(
        self, function: TorchFunction, arguments: Any, options: dict[str, Any]
    ) -> Any:
        if function is nn.functional.scaled_dot_product_attention:
            return self._run_fused_attention(*arguments, **options)
        if function is nn.functional.multi_head_attention_forward:
            return self._run_multihead_attention(
                signature(function).bind(*arguments, **options).arguments
            )
        if function.__name__ == "softmax":
            scores = get_operand(arguments, options)
            axis = arguments[1] if len(arguments) > 1 else options.get("dim")
            if scores.ndim > 2 and axis in (-1, scores.ndim - 1):
                return self._normalize_scores(scores, scores.diagonal(dim1=-2, dim2=-1))
        return function(*arguments, **options)

    def _normalize_scores(self, scores: Tensor, token_features: Tensor) -> Tensor:
        self.token_features.append(token_features)
        self.weights.append((scores + self._get_bias(*scores.shape[-2:]).to(scores)).softmax(-1))
        return self.weights[-1]

    def _run_fused_attention(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attn_mask: Tensor | None = None,
        dropout_p: float = 0,
        is_causal: bool = False,
        scale: float | None = None,
        enable_gqa: bool = False,
    ) -> Tensor:
        """Compute `scaled_dot_product_attention` by its definition, which has explicit weights."""
        if enable_gqa:
            group_size = query.shape[-3] // key.shape[-3]
            key, value = (part.repeat_interleave(group_size, -3) for part in (key, value))
        scores = query @ key.mT * (query.shape[-1] ** -0.5 if scale is None else scale)
        if is_causal:
            attn_mask = scores.new_ones(scores.shape[-2:], dtype=torch.bool).tril()
        if attn_mask is not None:
            is_boolean = attn_mask.dtype == torch.bool
            scores = scores.masked_fill(~attn_mask, -math.inf) if is_boolean else scores + attn_mask
        return self._normalize_scores(scores, query.mT) @ value

    def _run_multihead_attention(self, arguments: dict[str, Any]) -> tuple[Tensor, Tensor]:
        query, mask = arguments["query"], arguments.get("attn_mask")
        bias = self._get_bias(len(query), len(arguments["key"])).to(query)
        if mask is not None:
            bias = bias.masked_fill(mask, -math.inf) if mask.dtype == torch.bool else bias + mask
        overrides: dict[str, Any] = {
            "attn_mask": bias,
            "need_weights": True,
            "average_attn_weights": False,
        }
        output, weights = nn.functional.multi_head_attention_forward(**arguments | overrides)
        assert weights is not None
        self.token_features.append(query.movedim(0, -1))
        self.weights.append(weights)
        return output, weights.mean(dim=-3) if arguments.get("average_attn_weights") else weights
