"""Classifiers that work on a code from which the image can be drawn, and their counterfactuals."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from explainee.training.examples import Examples

SEARCH_STEPS = 30


def widths(size: int) -> list[int]:
    """The channels at each side from 4 up to `size`."""
    return [min(64, 1024 // 2**level) for level in range(2, size.bit_length())]


def narrowing(size: int, features: int) -> nn.Sequential:
    """From pictures to a vector each."""
    channels = [3, *widths(size)[-2::-1]]
    steps = [
        (nn.Conv2d(a, b, 4, stride=2, padding=1), nn.LeakyReLU(0.2)) for a, b in pairwise(channels)
    ]
    ending = nn.Flatten(), nn.Linear(16 * channels[-1], features)
    return nn.Sequential(*(layer for step in steps for layer in step), *ending)


def resized(images: Tensor, side: int) -> Tensor:
    if images.shape[-1] >= side:
        return nn.functional.adaptive_avg_pool2d(images, side)
    return nn.functional.interpolate(images, side, mode="bilinear")


def least_visible_step(decode: Callable[[Tensor], Tensor], code: Tensor, step: Tensor) -> Tensor:
    """Of the steps that go as far along `step`, the one that changes the picture least.

    That also minimises a linear score plus a penalty on the squared change, if that goes so far.
    """
    original, along = decode(code).detach(), step / step.norm()
    aside = torch.zeros_like(code, requires_grad=True)
    optimiser = torch.optim.LBFGS([aside], max_iter=SEARCH_STEPS, line_search_fn="strong_wolfe")

    def whole() -> Tensor:
        return torch.addcmul(step + aside, (aside * along).sum(), along, value=-1)

    def change() -> Tensor:
        squared = (decode(code + whole()) - original).square().sum()
        (aside.grad,) = torch.autograd.grad(squared, aside)
        return squared.detach()

    with torch.enable_grad():
        optimiser.step(change)
    return whole().detach()


class Generative(nn.Module):
    """A subclass has `encoder` and `decoder`, between codes and small pictures."""

    encoder: nn.Module
    decoder: nn.Module
    means: Tensor  # (class, feature): of the training images' codes

    def __init__(self, size: int, features: int, classes: int) -> None:
        super().__init__()
        self.size, self.head = size, nn.Linear(features, classes)
        self.register_buffer("means", torch.zeros(classes, features))

    def encode(self, images: Tensor) -> Tensor:
        return torch.as_tensor(self.encoder(resized(images, self.size)))

    def forward(self, images: Tensor) -> Tensor:
        return torch.as_tensor(self.head(self.encode(images)))

    def remember_means(self, examples: Examples) -> None:
        places = examples.places("train")
        codes, targets = examples.through(self.encode, places), examples.targets(places)
        self.means.copy_(torch.stack([codes[targets == n].mean(0) for n in range(len(self.means))]))

    @torch.no_grad()
    def step(self, code: Tensor, outputs: Sequence[int]) -> Tensor:
        """The shortest step from one code, (1, feature), to the score of the rival class's mean.

        It goes at least half of the way between the two classes' means.
        """
        logits = self.head(code)[0]
        own = max(outputs, key=lambda output: float(logits[output]))
        rival = logits.index_fill(0, torch.tensor(outputs).to(code.device), -torch.inf).argmax()
        direction = self.head.weight[own] - self.head.weight[rival]
        here, between = (
            (one - self.means[rival]) @ direction for one in (code[0], self.means[own])
        )
        return -torch.maximum(here, between.abs() / 2) * direction[None] / direction.square().sum()

    def own_map(self, image: Tensor, outputs: Sequence[int]) -> Tensor:
        """The redrawn image less its counterfactual."""
        code = self.encode(image[None]).detach()
        return torch.as_tensor(self.decoder(code) - self.decoder(code + self.step(code, outputs)))[
            0
        ]
