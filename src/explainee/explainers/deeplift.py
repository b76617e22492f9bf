"""DeepLIFT, checked against the change in score that its attributions must sum to."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from explainee.classifiers.network import Network
from explainee.classifiers.tracing import list_ancestors, list_hookable_layers
from explainee.classifiers.uses import Score
from explainee.errors import InputError
from explainee.explainers.methods import DeepLift, DeepShap
from explainee.explainers.rescaling import RescaleRule
from explainee.explainers.sampling import Estimate, batches, estimate, in_batches

TOLERANCE = 0.01  # of the change in score
ROUNDING = 1e-5  # of the attributions' summed size
PATH = np.polynomial.legendre.leggauss(200)
NOISE_CELLS = 7
ALTERNATIVE = "Use `integrated_gradients`, which suits any network."


def deeplift(
    network: Network, images: Tensor, outputs: Sequence[Sequence[int]], options: DeepLift
) -> Tensor:
    zeros = torch.zeros_like(images)
    found = [
        _from_baselines(network, images[at], zeros[at], outputs[at], options.score)
        for at in batches(len(images), _pairs_a_batch(network))
    ]
    return torch.cat(found)


def deep_shap(
    network: Network, image: Tensor, outputs: Sequence[int], options: DeepShap
) -> Estimate:
    baselines = _baselines(options, image)

    def attribute(count: int) -> Tensor:
        some = torch.stack([next(baselines).to(image) for _ in range(count)])
        copies = image.repeat(count, 1, 1, 1)
        return _from_baselines(network, copies, some, [outputs] * count, options.score).sum(dim=1)

    return estimate(in_batches(attribute, _pairs_a_batch(network)), options)


def _pairs_a_batch(network: Network) -> int:
    """Each image brings its baseline, and the way back keeps every activation and chord."""
    return max(1, network.batch_size // 8)


def _baselines(options: DeepShap, image: Tensor) -> Iterator[Tensor]:
    generator, given = np.random.default_rng(options.seed), options.background_images
    is_valid = given is None or (
        isinstance(given, Tensor) and len(given) and given.shape[1:] == image.shape
    )
    if options.background or not is_valid:
        raise InputError("Give `background_images` as a normalised tensor, shaped like `images`.")
    while True:
        if given is None:
            shape = 1, len(image), NOISE_CELLS, NOISE_CELLS
            colours = torch.from_numpy(generator.standard_normal(shape))
            yield nn.functional.interpolate(colours, image.shape[1:], mode="bilinear")[0]
        else:
            yield from (given[index].detach() for index in generator.permutation(len(given)))


def _from_baselines(
    network: Network,
    images: Tensor,
    baselines: Tensor,
    outputs: Sequence[Sequence[int]],
    score: Score,
) -> Tensor:
    batch = torch.cat([images, baselines]).detach().requires_grad_()
    with _track_layers(network.module) as describe_location, RescaleRule(describe_location) as rule:
        logits = network.logits(batch)
    ancestors = list_ancestors(logits)
    for node, operation in rule.unsupported.items():
        if node in ancestors:
            raise InputError(f"DeepLIFT has no rule for {operation}. {ALTERNATIVE}")

    ends, starts = logits.detach().double().chunk(2)
    slopes = _compute_mean_slopes(network, starts, ends, outputs, score)
    (multipliers,) = torch.autograd.grad((logits[: len(images)] * slopes.float()).sum(), batch)
    attributions = multipliers[: len(images)] * (images - baselines)

    changes = (slopes * (ends - starts)).sum(dim=1)
    totals, sizes = attributions.flatten(1).sum(dim=1), attributions.flatten(1).abs().sum(dim=1)
    rounding = ROUNDING * sizes + torch.finfo().eps * (slopes * ends).abs().sum(dim=1)
    missed = (totals - changes).abs() > TOLERANCE * changes.abs() + rounding
    if missed.any():
        raise InputError(
            f"DeepLIFT's attributions sum to {totals[missed][0]:.3g}, and not to the change in "
            f"score, {changes[missed][0]:.3g}, so it has no rule for one of the model's "
            f"operations. {ALTERNATIVE}"
        )
    return attributions


def _compute_mean_slopes(
    network: Network, starts: Tensor, ends: Tensor, outputs: Sequence[Sequence[int]], score: Score
) -> Tensor:
    """Return the score's mean gradient between two sets of logits. A softmax has no chord."""
    points, weights = map(ends.new_tensor, PATH)
    paths = torch.lerp(starts, ends, (points[:, None, None] + 1) / 2).requires_grad_()
    means = weights @ network.adapter.compute_scores(paths, outputs, score) / 2
    return torch.autograd.grad(means.sum(), paths)[0].sum(dim=0)


@contextmanager
def _track_layers(model: nn.Module) -> Iterator[Callable[[], str]]:
    """Yield a function that describes the innermost running layer."""
    names, running = list_hookable_layers(model), [model]

    def enter_layer(layer: nn.Module, _: Any) -> None:
        running.append(layer)

    def exit_layer(*_: Any) -> None:
        running.pop()

    with ExitStack() as hooks:
        for layer in names:
            hooks.enter_context(layer.register_forward_pre_hook(enter_layer))
            hooks.enter_context(layer.register_forward_hook(exit_layer))
        yield lambda: f"{names.get(running[-1]) or 'the model'} ({type(running[-1]).__name__})"
