"""The random masks of RISE and Bayesian teaching. They are the same on any device."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from explainee.explainers.methods import BayesianTeaching, Rise

SMALLEST_EIGENVALUE = 1e-8  # relative to the largest
# A mask of 1e-13 hides as well as one of 1e-44, and denormal numbers would slow every layer.
LOWEST_MASK_LOGIT = -30


class Masks(NamedTuple):
    freedoms: int  # random numbers a mask
    draw: Callable[[np.random.Generator, int], Tensor]  # those of so many masks
    render: Callable[[Tensor, Tensor, Tensor], Tensor]  # from them, at some rows and columns


def grid_masks(options: Rise, size: tuple[int, int], device: torch.device) -> Masks:
    """A grid of kept cells, enlarged to one cell more than the image and shifted at random."""
    cells, freedoms = options.cells, options.cells**2 + 2

    def enlarger(pixels: int, wanted: Tensor, shift: Tensor) -> Tensor:
        """Bilinear weights as (mask, pixel, cell)."""
        cell = math.ceil(pixels / cells)
        position = wanted + (shift[:, None] * cell).floor() + 0.5
        centre = (position * cells / ((cells + 1) * cell) - 0.5).clamp(0, cells - 1)
        return torch.relu(1 - (centre[..., None] - torch.arange(cells, device=device)).abs())

    def draw(generator: np.random.Generator, count: int) -> Tensor:
        return torch.from_numpy(generator.random((count, freedoms), np.float32)).to(device)

    def render(draws: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
        kept = (draws[:, 2:] < options.keep).float().reshape(-1, cells, cells)
        down, across = enlarger(size[1], rows, draws[:, 0]), enlarger(size[0], columns, draws[:, 1])
        return down @ kept @ across.mT

    return Masks(freedoms, draw, render)


def smooth_masks(options: BayesianTeaching, size: tuple[int, int], device: torch.device) -> Masks:
    """The kernel is separable, so a Gaussian-process sample is `L Z Rᵀ` with Z standard normal."""
    length = options.length_scale * size[0]
    across, down = (kernel_root(pixels, length).to(device) for pixels in size)
    shape = down.shape[1], across.shape[1]

    def draw(generator: np.random.Generator, count: int) -> Tensor:
        return torch.from_numpy(generator.standard_normal((count, *shape), np.float32)).to(device)

    def render(latents: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
        field = down[rows] @ latents @ across[columns].T
        return field.mul_(options.sd).add_(options.mean).clamp_(min=LOWEST_MASK_LOGIT).sigmoid_()

    return Masks(math.prod(shape), draw, render)


@cache
def kernel_root(pixels: int, length: float) -> Tensor:
    """A thin L with L Lᵀ equal to the RBF kernel along one axis."""
    position = np.arange(pixels)
    values, vectors = np.linalg.eigh(np.exp(-0.5 * ((position[:, None] - position) / length) ** 2))
    kept = values > SMALLEST_EIGENVALUE * values[-1]
    root = vectors[:, kept] * np.sqrt(values[kept])
    # LAPACK builds differ in the eigenvectors' signs, which would change every mask.
    return torch.from_numpy(root * np.where(root[0] < 0, -1, 1)).float()


def every_pixel(size: tuple[int, int], device: torch.device) -> tuple[Tensor, Tensor]:
    return torch.arange(size[1], device=device), torch.arange(size[0], device=device)
