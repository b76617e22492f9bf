"""The fastest form of a model that still gives its outputs."""

import io
from collections.abc import Callable
from contextlib import redirect_stderr, suppress

import torch
from torch import Tensor, nn

from explainee.classifiers.adapter import ModelAdapter
from explainee.classifiers.convolutions import can_fix_convolutions, fix_convolutions
from explainee.classifiers.copying import copy_model
from explainee.classifiers.devices import set_layout
from explainee.classifiers.folding import find_foldable_pairs, fold
from explainee.classifiers.fusing import fused
from explainee.classifiers.linears import fix_linears
from explainee.classifiers.uses import Use

# Errors are measured against how far two images' logits differ, which a large bias does not hide.
TOLERANCE = 1e-3
ROUNDING = 1e-5  # of the largest logit


@torch.no_grad()
def optimize_model(
    plain: nn.Module, adapter: ModelAdapter, image: Tensor, use: Use
) -> tuple[nn.Module, list[str]]:
    """Return an optimized copy of `plain` with the names of its steps, or `plain` itself.

    Steps are dropped, last first, until the copy gives the plain model's logits.
    """
    # A batch of one has ambiguous strides, and would hide a `view` that fails on larger ones.
    images = torch.cat([image, -image.flip(2, 3)])
    with find_foldable_pairs(plain) as pairs:
        expected = adapter.compute_logits(plain, images.clone())
    tolerance = TOLERANCE * expected.diff(dim=0).abs().max() + ROUNDING * expected.abs().max()

    steps: dict[str, Callable[[nn.Module], nn.Module]] = {}
    if use != "named_layers":  # folding changes a convolution's output to its batch norm's
        steps["folded"] = lambda model: fold(model, pairs)
    hides_gradients = adapter.disables_gradients and use != "scores"
    if use != "anything" and not hides_gradients and can_fix_convolutions(image.device):
        steps["packed"] = lambda model: fix_linears(fix_convolutions(model))
        if use in ("scores", "gradients") and image.is_cpu:
            steps["fused"] = fused
    while steps:
        # A model's own code can reject any step in any way, and torch.fx then prints a traceback.
        with suppress(Exception), redirect_stderr(io.StringIO()):
            model = copy_model(plain)
            for step in steps.values():
                model = step(model)
            set_layout(model, torch.channels_last)
            actual = adapter.compute_logits(model, images.clone(memory_format=torch.channels_last))
            if (actual - expected).abs().max() <= tolerance:
                return model, list(steps)
        steps.popitem()
    return plain, []


def cast_precision(model: nn.Module, dtype: torch.dtype, output_count: int) -> None:
    """Cast all but the head, because a logit of 16 has steps of 0.125 in bfloat16."""
    heads = [layer for layer in model.modules() if isinstance(layer, nn.Linear)][-1:]
    exact = {head: copy_model(head) for head in heads if head.out_features == output_count}
    model.to(dtype)
    for head, original in exact.items():
        head._parameters.update(original._parameters)
        head.register_forward_pre_hook(lambda _, inputs: inputs[0].float())
