"""Other attention for the same input. Each item draws from its own generator."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from explainee.attention.interface import (
    Reading,
    distribution,
    entropy,
    total_variation,
)
from explainee.attention.options import Probes

START_SD, PENALTY, LEARNING_RATE = 3, 500, 0.01
SHUFFLES_AT_ONCE = 25

Generators = Sequence[np.random.Generator]


def permuted_change(reading: Reading, mask: Tensor, count: int, generators: Generators) -> Tensor:
    """The median change in the output over shuffles of the weights. All heads share a shuffle."""
    own, lengths, changes = reading.probabilities(), mask.sum(dim=1).tolist(), []
    for first in range(0, count, SHUFFLES_AT_ONCE):
        some = min(SHUFFLES_AT_ONCE, count - first)
        orders = np.tile(np.arange(mask.shape[1]), (len(mask), some, 1))
        for order, length, generator in zip(orders, lengths, generators, strict=True):
            generator.permuted(order[:, :length], axis=1, out=order[:, :length])
        places = torch.from_numpy(orders).to(mask.device)[:, :, None]
        shuffled = reading.weights[:, None].take_along_dim(places, dim=3)
        changes.append(total_variation(reading.probabilities(shuffled), own))
    return torch.cat(changes, dim=1).quantile(0.5, dim=1)


class Adversary(NamedTuple):
    divergence: Tensor  # (item,): its JSD from the original
    change: Tensor  # (item,): in the output
    attention: Tensor  # (item, token)


def adversary(reading: Reading, mask: Tensor, options: Probes, generators: Generators) -> Adversary:
    """The attention farthest from the original that any step found within ε. At worst, itself."""
    weights, own = reading.weights, reading.probabilities()
    noise = np.zeros((len(mask), options.adversaries, *weights.shape[1:]))
    for start, length, generator in zip(noise, mask.sum(dim=1).tolist(), generators, strict=True):
        start[..., :length] = generator.normal(0, START_SD, start[..., :length].shape)
    logits = torch.from_numpy(noise).to(weights).requires_grad_()
    optimiser = torch.optim.Adam([logits], LEARNING_RATE, amsgrad=True, maximize=True, fused=True)
    barred = torch.where(mask, 0, -torch.inf).to(weights)[:, None, None]
    masses, original = weights.sum(dim=2, keepdim=True)[:, None], distribution(weights)[:, None]

    # Row 0 is the original. A JSD from it counts in full, and those between adversaries on average.
    first, second = torch.combinations(torch.arange(options.adversaries + 1)).T.to(mask.device)
    worth = torch.where(first == 0, 1, 1 / max(1, len(first) - options.adversaries)).to(weights)
    sums = torch.eye(options.adversaries + 1).to(weights)
    halfway = (sums[first] + sums[second]) / 2

    zeros, items = weights.new_zeros(len(mask)), torch.arange(len(mask), device=mask.device)
    best = Adversary(zeros, zeros.double(), original[:, 0])
    for _ in range(options.steps):
        with torch.enable_grad():
            tried = masses * (logits + barred).softmax(dim=-1)
            shown = torch.cat([original, distribution(tried)], dim=1)
            divergences = entropy(halfway @ shown) - entropy(shown) @ halfway.T
            change = total_variation(reading.probabilities(tried), own)
            gain = (divergences @ worth).sum() - PENALTY * (change - options.epsilon).relu().sum()
            (logits.grad,) = torch.autograd.grad(gain, logits)
        allowed = divergences[:, : options.adversaries].detach() * (change <= options.epsilon)
        divergence, which = allowed.max(dim=1)
        better = divergence > best.divergence
        best = Adversary(
            torch.where(better, divergence, best.divergence),
            torch.where(better, change.detach()[items, which], best.change),
            torch.where(better[:, None], shown.detach()[items, which + 1], best.attention),
        )
        optimiser.step()
    return best
