"""Weighted sums of a layer's feature maps."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from captum.attr import LayerGradCam
from torch import Tensor, nn

from explainee.classifiers.adapter import require_gradient
from explainee.classifiers.network import Network
from explainee.classifiers.operations import InputRecorder
from explainee.errors import InputError
from explainee.explainers.layers import find_feature_layer, find_last_map
from explainee.explainers.methods import Cam, GradCam

POOLING_FUNCTIONS = {"adaptive_avg_pool2d", "avg_pool2d", "mean"}


def gradcam(
    network: Network, images: Tensor, outputs: Sequence[Sequence[int]], options: GradCam
) -> Tensor:
    def compute_scores(batch: Tensor) -> Tensor:
        scores = network.row_scorer(outputs, options.score)(batch)
        require_gradient(scores)
        return scores

    # The weights need no gradient, so autograd records only what follows the layer.
    with find_feature_layer(network, options.layer).hook_maps(network.module) as layer:
        maps: Tensor = LayerGradCam(compute_scores, layer).attribute(images)
    return maps[:, 0]


def cam(network: Network, image: Tensor, outputs: Sequence[int], options: Cam) -> Tensor:
    features, head, logits = find_pooled_features(network, image)
    weights = head.weight.flatten(1)
    if len(weights) == 1:
        weights = torch.cat([-weights, weights]) / 2
    with torch.enable_grad():  # each output of a group counts by its effect on the group's logit
        score = network.compute_score(logits.requires_grad_(), outputs, "logit")
        (output_weights,) = torch.autograd.grad(score, logits)
    return torch.einsum("k,kc,chw->hw", output_weights[0], weights, features)


class PooledFeatures(NamedTuple):
    features: Tensor  # (C, H, W)
    head: Any  # a linear layer, or a 1 × 1 convolution
    logits: Tensor  # (1, classes)


@torch.no_grad()
def find_pooled_features(network: Network, image: Tensor) -> PooledFeatures:
    """Return the feature maps whose means the head turns into the logits, which is verified."""
    calls = network.trace.calls
    layer = find_last_map(network, calls)
    heads = [
        network.module.get_submodule(call.name)
        for call in calls
        if call.reaches_output and issubclass(call.kind, nn.Linear | nn.Conv2d)
    ]
    if heads:
        candidates: list[Tensor] = []
        head_calls: list[tuple[Tensor, Tensor]] = []
        with (
            layer.hook_maps(network.module) as maps,
            maps.register_forward_hook(lambda _, __, output: candidates.append(output.clone())),
            heads[-1].register_forward_hook(lambda _, x, y: head_calls.append((x[0], y.clone()))),
            InputRecorder(POOLING_FUNCTIONS) as pooling,
        ):
            logits = network.logits(image[None])
        # A functional activation can come between the last layer and the pooling, as in DenseNet.
        pooled_inputs = [values for values in pooling.operands if values.shape == layer.call.shape]
        candidates += map(layer.layout.get_maps, pooled_inputs)
        head_input, head_output = head_calls[-1]
        own_logits = logits.diff() if network.adapter.output_count == 1 else logits
        for features in candidates:
            if _are_close(head_input, features.mean((2, 3))) and _are_close(
                head_output, own_logits
            ):
                return PooledFeatures(features[0], heads[-1], logits)
    raise InputError(
        "CAM needs a network that ends in average pooling and one linear layer, and this one does "
        "not. Use `gradcam`, which extends it to any head."
    )


def _are_close(actual: Tensor, expected: Tensor) -> bool:
    if actual.numel() != expected.numel():
        return False
    return bool((actual.flatten() - expected.flatten()).norm() <= 1e-4 * expected.norm())
