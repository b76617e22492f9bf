"""The mean of random masks, weighted by the class's score under each."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from explainee.classifiers.network import Network
from explainee.explainers.guided import guided_estimate
from explainee.explainers.kinds import MaskMethod
from explainee.explainers.masks import Masks, every_pixel, grid_masks, smooth_masks
from explainee.explainers.methods import BayesianTeaching, Rise
from explainee.explainers.sampling import GROUPS, Estimate, Sampler, batches, estimate, memberships

MOST_GUIDED_FREEDOMS = 1100  # finer masks have too much detail for a surrogate to learn


def bayesian_teaching(
    network: Network, image: Tensor, outputs: Sequence[int], options: BayesianTeaching
) -> Estimate:
    masks = smooth_masks(options, network.size, image.device)
    return _mean(network, image, outputs, options, masks, lambda weighted, *_: weighted)


def rise(network: Network, image: Tensor, outputs: Sequence[int], options: Rise) -> Estimate:
    # Every pixel's true mean mask is `keep`, so centring the scores removes noise and no signal.
    def centred(weighted: Tensor, plain: Tensor, scores: Tensor, count: Tensor) -> Tensor:
        return weighted - plain * scores / count

    masks = grid_masks(options, network.size, image.device)
    return _mean(network, image, outputs, options, masks, centred)


@torch.no_grad()
def _mean(
    network: Network,
    image: Tensor,
    outputs: Sequence[int],
    options: MaskMethod,
    masks: Masks,
    solve: Callable[..., Tensor],
) -> Estimate:
    scorer, generator = network.scorer(outputs, options.score), np.random.default_rng(options.seed)
    image = image[None].contiguous(memory_format=torch.channels_last)

    def score(some: Tensor) -> Tensor:
        return scorer(image * some[:, None])

    if options.estimator == "guided" and masks.freedoms <= MOST_GUIDED_FREEDOMS:
        return guided_estimate(network, masks, score, options)

    def draw(numbers: range) -> list[Tensor]:
        members = memberships(numbers, image.device)
        pixels = every_pixel(network.size, image.device)
        weighted, plain = members.new_zeros((2, GROUPS, *image.shape[2:]))
        totals = members.new_zeros(GROUPS)
        for batch in batches(len(numbers), network.batch_size):
            groups = members[:, batch]
            some = masks.render(masks.draw(generator, groups.shape[1]), *pixels)
            scores = groups * score(some)
            weighted += torch.tensordot(scores, some.double(), 1)
            plain += torch.tensordot(groups, some.double(), 1)
            totals += scores.sum(dim=1)
        return [weighted, plain, totals, members.sum(dim=1)]

    return estimate(Sampler(draw, solve), options)
