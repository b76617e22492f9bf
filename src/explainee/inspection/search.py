"""One search for an image, to invert a layer or please a class (Mahendran and Vedaldi 2015)."""

from collections.abc import Callable

import torch
from torch import Tensor

from explainee.classifiers.devices import true_float32

RATE, START_SD = 0.1, 0.1
PIXEL_WEIGHT, TYPICAL_PIXEL = 0.01, 2.0  # in normalised colours


def search(
    objective: Callable[[Tensor], Tensor],
    like: Tensor,
    steps: int,
    smoothing: float,
    pixel_weight: float = PIXEL_WEIGHT,
    jitter: int = 0,
    seed: int = 0,
) -> Tensor:
    """From noise, lower each image's objective, its sixth powers and its squared variation."""
    generator = torch.Generator().manual_seed(seed)
    images = (START_SD * torch.randn(like.shape, generator=generator)).to(like).requires_grad_()
    optimiser = torch.optim.Adam([images], RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        shift = torch.randint(-jitter, jitter + 1, (2,), generator=generator).tolist()
        with torch.enable_grad(), true_float32():
            variation = sum(images.diff(dim=axis).square().mean(dim=(1, 2, 3)) for axis in (2, 3))
            size = (images / TYPICAL_PIXEL).pow(6).mean(dim=(1, 2, 3))
            loss = (
                objective(images.roll(shift, (2, 3))) + pixel_weight * size + smoothing * variation
            )
            (images.grad,) = torch.autograd.grad(loss.sum(), images)
        optimiser.step()
        schedule.step()
    return images.detach()


def mismatch(features: Callable[[Tensor], Tensor], originals: Tensor) -> Callable[[Tensor], Tensor]:
    """The objective of an inversion: the features' squared error, as a share of their size."""
    with torch.no_grad():
        wanted = features(originals).flatten(1)
    sizes = wanted.square().sum(dim=1).clamp(min=torch.finfo().tiny)
    return lambda images: (features(images).flatten(1) - wanted).square().sum(dim=1) / sizes
