"""A cheap guess at the score that the network will give to a mask."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

PENALTIES = torch.logspace(-4, 2, 22, dtype=torch.float64)  # times a mask's mean square
# Gauss-Hermite quadrature over the regression's error.
NODES, NODE_WEIGHTS = (-math.sqrt(3), 0, math.sqrt(3)), (1 / 6, 4 / 6, 1 / 6)
NEAREST_TO_1 = 1 - 1e-6


class Surrogate(NamedTuple):
    """A ridge regression on a mask's features: of a probability's logit, or of any other score."""

    intercept: float
    slopes: Tensor
    sd: float
    is_probability: bool

    def linear(self, features: Tensor) -> Tensor:
        return (features @ self.slopes.to(features)).double() + self.intercept

    def guess(self, linear: Tensor) -> tuple[Tensor, Tensor]:
        """The expected score, and its SD up to a common factor."""
        if not self.is_probability:
            return linear, torch.ones_like(linear)
        scores = torch.stack([linear + node * self.sd for node in NODES], dim=1).sigmoid()
        weights = scores.new_tensor(NODE_WEIGHTS)
        mean = scores @ weights
        return mean, ((scores - mean[:, None]).square() @ weights).sqrt()


def fit_surrogate(
    features: Tensor, scores: Tensor, is_probability: bool
) -> tuple[Surrogate, Tensor]:
    """With the likeliest penalty. Also each mask's linear prediction from all the other masks."""
    tiny = torch.finfo(torch.float64).tiny
    target = scores.clamp(tiny, NEAREST_TO_1).logit() if is_probability else scores
    count, features = len(target), features.double()
    centred, deviations = features - features.mean(dim=0), target - target.mean()
    spectrum, axes = torch.linalg.eigh(centred.T @ centred)
    rotated, spectrum = centred @ axes, spectrum.clamp(min=0)
    moments = deviations @ rotated

    penalties = PENALTIES.to(target)[:, None] * (spectrum.sum() / count + tiny)
    unexplained = deviations @ deviations - (moments**2 / (spectrum + penalties)).sum(dim=1)
    unexplained = unexplained.clamp(min=tiny)
    best = (count * unexplained.log() + (spectrum / penalties).log1p().sum(dim=1)).argmin()
    inverse = 1 / (spectrum + penalties[best])

    slopes = axes @ (moments * inverse)
    intercept = float(target.mean() - features.mean(dim=0) @ slopes)
    leverage = 1 / count + rotated**2 @ inverse
    held_out = target - (deviations - centred @ slopes) / (1 - leverage).clamp(min=1e-9)
    sd = math.sqrt(unexplained[best] / count)
    return Surrogate(intercept, slopes, sd, is_probability), held_out
