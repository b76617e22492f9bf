"""The one interface to a user's model: images in, and a matrix of logits out."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn

from explainee.classifiers.operations import ForcedGradients, InputRecorder
from explainee.classifiers.uses import Score
from explainee.errors import InputError

FINAL_ACTIVATIONS = {
    "softmax",
    "log_softmax",
    "sigmoid",
    "sigmoid_",
    "log_sigmoid",
    "special_expit",
}
# How logits are recovered: as returned, from the input of a final activation, or by inverting it.
Conversion = Literal["identity", "skip_activation", "log", "log_odds"]


@dataclass(frozen=True)
class ModelAdapter:
    """How to call a model and read its output. `probing.probe_model` establishes this."""

    output_key: int | str | None = None
    conversion: Conversion = "identity"
    output_count: int = 0
    is_multilabel: bool = False
    """Whether each output has its own sigmoid, and not a share of one softmax."""
    disables_gradients: bool = False

    @property
    def class_count(self) -> int:
        return max(2, self.output_count)

    def compute_logits(self, model: nn.Module, images: Tensor) -> Tensor:
        """Return (N, classes) logits in float32. A head with one logit counts as two classes.

        The model may modify `images` in place.
        """
        recorder = InputRecorder(FINAL_ACTIVATIONS)
        needs_gradient = images.requires_grad and torch.is_grad_enabled()
        with ExitStack() as modes:
            if self.conversion == "skip_activation":
                modes.enter_context(recorder)
            if self.disables_gradients and torch.is_grad_enabled():
                modes.enter_context(ForcedGradients())
            output = select_output(model(images), self.output_key)
        values = (recorder.operands[-1] if recorder.operands else output).float()
        if needs_gradient:
            require_gradient(values)
        if self.conversion == "log":
            values = values.clamp(min=torch.finfo().tiny).log()
        elif self.conversion == "log_odds":
            values = values.clamp(torch.finfo().tiny, 1 - torch.finfo().eps).logit()
        logits = values.reshape(len(images), -1)
        return torch.cat([-logits, logits], dim=1) / 2 if logits.shape[1] == 1 else logits

    def compute_scores(
        self, logits: Tensor, groups: Sequence[Sequence[int]], score: Score
    ) -> Tensor:
        """Return the score of each row of (..., rows, classes) logits for that row's class.

        A class is a group of output indices, and its probability is that of any of them. A single
        group applies to every row.
        """
        self.check_outputs(groups)
        excluded = torch.ones(len(groups), logits.shape[-1], dtype=torch.bool)
        for row, group in zip(excluded, groups, strict=True):
            row[list(group)] = False
        excluded = excluded.to(logits.device, non_blocking=True)
        if self.is_multilabel:
            # The odds of "any" are the sum of each output's odds over P(no earlier output).
            surprisals = -nn.functional.logsigmoid(-logits).masked_fill(excluded, 0)
            logits = logits + (surprisals.cumsum(dim=-1) - surprisals)
        logit = logits.masked_fill(excluded, -torch.inf).logsumexp(dim=-1)
        if score == "logit":
            return logit
        if self.is_multilabel:
            log_probability = nn.functional.logsigmoid(logit)
        else:
            log_probability = logit - logits.logsumexp(dim=-1)
        return log_probability.exp() if score == "probability" else log_probability

    def check_outputs(self, groups: Sequence[Sequence[int]]) -> None:
        if (index := max(map(max, groups))) >= self.class_count:
            raise InputError(
                f"`classes` contains index {index}, but the model has {self.class_count} classes "
                f"(0 to {self.class_count - 1})."
            )


def list_outputs(output: Any) -> dict[int | str, Any]:
    """Return the entries of a model's return value, by index, key or attribute name."""
    if isinstance(output, Mapping):
        return dict(output)
    if isinstance(output, tuple | list):
        return dict(enumerate(output)) | getattr(output, "_asdict", dict)()
    return dict(getattr(output, "__dict__", {}))


def select_output(output: Any, key: int | str | None) -> Tensor:
    selected: Tensor = output if key is None else list_outputs(output)[key]
    return selected


def require_gradient(values: Tensor) -> None:
    if not values.requires_grad:
        raise InputError(
            "The model's output has no gradient, because its forward pass leaves autograd, as "
            "`detach()` and NumPy do. Remove that step, or use a method that needs no gradient, "
            "such as `occlusion`."
        )
