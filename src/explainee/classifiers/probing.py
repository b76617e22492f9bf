"""Establish what a model returns by running it, and refuse what remains ambiguous."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from explainee.classifiers.adapter import (
    FINAL_ACTIVATIONS,
    Conversion,
    ModelAdapter,
    list_outputs,
    select_output,
)
from explainee.classifiers.operations import ForcedGradients, InputRecorder
from explainee.classifiers.tracing import ForwardTrace, TraceRecorder, list_hookable_layers
from explainee.classifiers.uses import OutputOptions
from explainee.errors import InputError

# Logits leave the range 0 to 1 when the image is multiplied by one of these.
PROBE_SCALES = (-1, 1000, -1000)


class ModelInputError(InputError):
    """The model raises an exception on an image of the given shape."""


class ProbeResult(NamedTuple):
    adapter: ModelAdapter
    trace: ForwardTrace


def probe_model(
    model: nn.Module, image: Tensor, options: OutputOptions, build_graph: bool
) -> ProbeResult:
    """Run `model` on a (1, C, H, W) `image`.

    With `build_graph`, the trace also shows which layers reach the output.
    """
    if build_graph:
        with suppress(ModelInputError):  # a forward pass through NumPy runs only without a graph
            return _run_probe(model, image.detach().requires_grad_(), options)
    return _run_probe(model, image.detach(), options)


@torch.enable_grad()
def _run_probe(model: nn.Module, image: Tensor, options: OutputOptions) -> ProbeResult:
    recorder, activations = TraceRecorder(model), InputRecorder(FINAL_ACTIVATIONS)
    forced_gradients = ForcedGradients()
    try:
        with activations, recorder.record(), forced_gradients:
            returned = model(image.clone())
    except InputError, torch.OutOfMemoryError:
        raise
    except Exception as error:
        _, channel_count, height, width = image.shape
        raise ModelInputError(
            f"The model fails on an image of {width} × {height} pixels with {channel_count} "
            f"channel{'' if channel_count == 1 else 's'} ({type(error).__name__}: {error}). "
            "Check the size and the channels that it expects, and that its forward pass takes "
            "only the images."
        ) from error
    key = _find_output_key(returned, options.output_key, recorder.last_linear_input)
    output = select_output(returned, key)

    @torch.no_grad()
    def run_scaled_probes() -> Tensor:
        rows = [select_output(model(scale * image), key) for scale in PROBE_SCALES]
        return torch.stack([row.flatten() for row in (output, *rows)])

    values = output.detach().flatten()
    activation = _identify_activation(values, activations.operands)
    kind = options.output
    if kind == "auto":
        kind = activation or _infer_kind(values, recorder.last_unbounded_output, run_scaled_probes)
    adapter = ModelAdapter(
        output_key=key,
        conversion=_choose_conversion(kind, values, activation),
        output_count=len(values),
        is_multilabel=kind.startswith("multilabel") and len(values) > 1,
        disables_gradients=forced_gradients.was_needed,
    )
    return ProbeResult(adapter, recorder.get_trace(output))


def _is_score_vector(value: Any) -> bool:
    """Whether `value` can be one image's class scores, such as (1, K) or (1, K, 1, 1)."""
    return (
        isinstance(value, Tensor)
        and value.is_floating_point()
        and value.squeeze().ndim <= 1
        and value.numel() > 0
    )


def _are_equal(first: Tensor, second: Tensor | None) -> bool:
    if second is None or first.numel() != second.numel():
        return False
    return torch.allclose(first.flatten(), second.flatten().to(first), rtol=1e-5, atol=0)


def _find_output_key(
    returned: Any, stated_key: int | str | None, features: Tensor | None
) -> int | str | None:
    """Return where the class scores are in `returned`, or None if it is the scores."""
    if isinstance(returned, Tensor):
        if not _is_score_vector(returned):
            raise InputError(
                f"For one image the model returns {returned.dtype} values of shape "
                f"{tuple(returned.shape)}. It must return one floating-point score per class."
            )
        return None
    entries = list_outputs(returned)
    keys = [key for key, value in entries.items() if _is_score_vector(value)]
    if stated_key is not None:
        matches = [stated_key] if stated_key in keys else []
    elif "logits" in keys:
        matches = ["logits"]
    else:  # a named tuple lists each entry twice, and the head's input is no class score
        distinct = {id(entries[key]): key for key in keys}.values()
        matches = [key for key in distinct if not _are_equal(entries[key], features)]
    if len(matches) == 1:
        return matches[0]
    if not keys:
        raise InputError(
            f"The model returns a {type(returned).__name__} without a tensor of class scores. "
            "Use a model with a classification head."
        )
    raise InputError(
        f"The model returns a {type(returned).__name__}. Set `output_key` to the entry that holds "
        f"its logits or probabilities: {' or '.join(map(repr, keys))}."
    )


def _identify_activation(values: Tensor, operands: list[Tensor]) -> Any:
    """Return the kind of output, if `values` are an activation of the last of `operands`."""
    if not operands or operands[-1].numel() != len(values):
        return None
    logits = operands[-1].detach().flatten().to(values)
    expected_values = {
        "multilabel_probabilities": logits.sigmoid(),
        "multilabel_log_probabilities": nn.functional.logsigmoid(logits),
    }
    if len(values) > 1:
        expected_values |= {
            "probabilities": logits.softmax(0),
            "log_probabilities": logits.log_softmax(0),
        }
    for kind, expected in expected_values.items():
        if torch.allclose(values, expected, rtol=1e-4, atol=1e-6 if "log" in kind else 1e-30):
            return kind
    return None


def _infer_kind(
    values: Tensor, unbounded_output: Tensor | None, run_scaled_probes: Callable[[], Tensor]
) -> Any:
    """Return the kind of output from its values. Log-probabilities can be read as logits."""
    if not (values >= 0).all() or _are_equal(values, unbounded_output):
        return "logits"
    rows = run_scaled_probes()
    totals = rows.sum(dim=1)
    has_constant_total = len(values) > 1 and torch.allclose(totals, totals[0], rtol=1e-3)
    if has_constant_total and abs(totals[0] - 1) < 1e-3 and not (rows < 0).any():
        return "probabilities"
    if (rows < 0).any() or ((rows > 1).any() and not has_constant_total):
        return "logits"
    raise InputError(
        "The model's outputs are never negative and stay bounded, but they are not those of one "
        "softmax or sigmoid. Set `output` to `logits`, to `probabilities` that sum to 1, or to "
        "`multilabel_probabilities` from independent sigmoids."
    )


def _choose_conversion(kind: str, values: Tensor, activation: str | None) -> Conversion:
    if kind == activation:
        return "skip_activation"
    if kind not in ("probabilities", "multilabel_probabilities"):
        return "identity"
    is_distribution = kind == "probabilities" and len(values) > 1
    if values.min() < 0 or values.max() > 1 or (is_distribution and abs(values.sum() - 1) > 1e-3):
        raise InputError(
            f"`output` is `{kind}`, but on a test image the model's outputs range from "
            f"{values.min():.3g} to {values.max():.3g} and sum to {values.sum():.3g}. "
            "Correct `output`, or remove it."
        )
    return "log" if is_distribution else "log_odds"


@contextmanager
def detect_calls(original: nn.Module) -> Iterator[list[str]]:
    """Collect the layers of `original` that run. A closure can lead a copy back to them."""
    names, called = list_hookable_layers(original), []

    def record_call(layer: nn.Module, _: Any) -> None:
        if layer.training:  # a forward pass would update the user's batch norm statistics
            raise InputError(
                "The model's forward pass reaches its layers through a closure or a global "
                "variable, so a copy cannot be put in evaluation mode. Call `model.eval()` first."
            )
        called.append(names[layer])

    with ExitStack() as hooks:
        for layer in names:
            hooks.enter_context(layer.register_forward_pre_hook(record_call))
        yield called
