"""Attributions from the gradient at the input, through Captum."""

from collections.abc import Sequence

import numpy as np
import torch
from captum import attr
from torch import Tensor

from explainee.classifiers.network import Network
from explainee.explainers.methods import Gradient, IntegratedGradients, SmoothGrad
from explainee.explainers.sampling import Estimate, estimate, in_batches


def gradient(
    network: Network, images: Tensor, outputs: Sequence[Sequence[int]], options: Gradient
) -> Tensor:
    method = attr.Saliency(network.row_scorer(outputs, options.score))
    attributions: Tensor = method.attribute(images.detach().requires_grad_(), abs=False)
    return attributions


def smoothgrad(
    network: Network, image: Tensor, outputs: Sequence[int], options: SmoothGrad
) -> Estimate:
    # Captum's own noise would differ with the batch size.
    method = attr.Saliency(network.scorer(outputs, options.score))
    generator, sd = np.random.default_rng(options.seed), options.noise * (image.max() - image.min())

    def attribute(count: int) -> Tensor:
        noise = torch.from_numpy(generator.standard_normal((count, *image.shape), np.float32))
        noisy = image + sd * noise.to(image.device)
        gradients: Tensor = method.attribute(noisy.requires_grad_(), abs=False)
        return gradients.sum(dim=1)

    return estimate(in_batches(attribute, network.batch_size), options)


def integrated_gradients(
    network: Network, image: Tensor, outputs: Sequence[int], options: IntegratedGradients
) -> Tensor:
    method = attr.IntegratedGradients(network.scorer(outputs, options.score))
    attributions: Tensor = method.attribute(
        image[None], n_steps=options.steps, internal_batch_size=network.batch_size
    )
    return attributions[0]
