"""Maps that can be differentiated, each standing in for a family of explainers."""

import pkgutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode

from explainee.classifiers.network import Network
from explainee.classifiers.uses import Score
from explainee.errors import InputError
from explainee.explainers import methods
from explainee.explainers.kinds import NetworkMethod
from explainee.explainers.layers import FeatureLayer, find_feature_layer

SHARPNESS = 20  # of the softplus
# Its slope there is 3e-7. Smaller ones end as denormal numbers, which slow every layer.
LOWEST_INPUT = -0.75
PATH_POINTS = (0.25, 0.75)
RELUS = {nn.functional.relu, torch.relu, torch.relu_, Tensor.relu, Tensor.relu_}

StandIn = Callable[[Tensor, Sequence[int]], Tensor]  # an image's map, with no negative part


def stand_in(network: Network, method: NetworkMethod) -> tuple[str, StandIn]:
    """Its name, and the map through a copy of the network whose ReLUs are softplus."""
    name, function = _choose(network, method)

    def softly(image: Tensor, outputs: Sequence[int]) -> Tensor:
        with _Softplus(), sdpa_kernel(SDPBackend.MATH):  # the fused kernels have one derivative
            raw = function(image, outputs)
        raw = raw.sum(dim=0) if raw.ndim == 3 else raw
        signed = {"positive": raw.relu(), "absolute": raw.abs(), "both": raw - raw.min()}
        values = signed[method.sign][None, None]
        return nn.functional.interpolate(values, image.shape[1:], mode="bilinear")[0, 0]

    return name, softly


def _choose(network: Network, method: NetworkMethod) -> tuple[str, StandIn]:
    score: Score = getattr(method, "score", "logit")
    if isinstance(
        method, methods.Attention | methods.Rollout | methods.LearnedAttention | methods.Prototypes
    ):
        own = pkgutil.resolve_name(method.function)
        return method.method, lambda image, outputs: own(network, image, outputs, method)
    if isinstance(method, methods.IntegratedGradients | methods.DeepLift | methods.DeepShap):
        return "integrated_gradients", partial(_integrated, network, score)
    if not isinstance(method, methods.Gradient | methods.SmoothGrad):
        with suppress(InputError):
            layer = find_feature_layer(network, getattr(method, "layer", None))
            score = "log_probability" if score == "probability" else score
            return "gradcam", partial(_gradcam, network, layer, score)
    return "gradient", lambda image, outputs: _gradients(network, score, image[None], outputs)[0]


def _gradients(network: Network, score: Score, images: Tensor, outputs: Sequence[int]) -> Tensor:
    total = network.scorer(outputs, score)(images).sum()
    return torch.autograd.grad(total, images, create_graph=True)[0]


def _integrated(network: Network, score: Score, image: Tensor, outputs: Sequence[int]) -> Tensor:
    path = torch.stack([share * image for share in PATH_POINTS])
    return image * _gradients(network, score, path, outputs).mean(dim=0)


def _gradcam(
    network: Network, layer: FeatureLayer, score: Score, image: Tensor, outputs: Sequence[int]
) -> Tensor:
    seen: list[Tensor] = []
    with (
        layer.hook_maps(network.module) as tap,
        tap.register_forward_hook(lambda _, __, output: seen.append(output)),
    ):
        total = network.scorer(outputs, score)(image[None]).sum()
    slopes = torch.autograd.grad(total, seen[0], create_graph=True)[0]
    return (slopes.mean(dim=(2, 3), keepdim=True) * seen[0]).sum(dim=1)[0]


class _Softplus(TorchFunctionMode):
    """A ReLU has no second derivative to follow."""

    def __torch_function__(
        self, function: Callable[..., Any], _: Any, arguments: Any = (), options: Any = None
    ) -> Any:
        if function in RELUS:
            return nn.functional.softplus(arguments[0].clamp(min=LOWEST_INPUT), SHARPNESS)
        return function(*arguments, **(options or {}))
