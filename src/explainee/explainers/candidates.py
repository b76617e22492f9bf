"""Masks that cost no forward pass: many of them, seen only on a coarse grid of pixels."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy.interpolate import make_interp_spline
from torch import Tensor, nn

from explainee.explainers.masks import Masks

GRID = 24  # points a side
CHUNK = 1536
CHUNKS_KEPT = 32  # every image has the same candidates; later ones are drawn again


class Chunk(NamedTuple):
    draws: Tensor
    coarse: Tensor  # (mask, point)
    features: Tensor
    luck: Tensor  # uniform, to choose among them


class Candidates:
    def __init__(
        self, masks: Masks, seed: int, size: tuple[int, int], device: torch.device
    ) -> None:
        self._masks, self._seed, self._device = masks, seed, device
        self._kept: dict[int, Chunk] = {}
        self._points, self._splines = [], []
        for pixels in size[::-1]:
            points = np.linspace(0, pixels - 1, min(GRID, pixels)).round()
            spline = make_interp_spline(points, np.eye(len(points)), k=min(3, len(points) - 1))
            self._points.append(torch.tensor(points, device=device).long())
            self._splines.append(torch.tensor(spline(np.arange(pixels)), device=device))

    def chunks(self, numbers: range) -> Iterator[Chunk]:
        for number in numbers:
            chunk = self._kept.get(number) or self._draw(number)
            if number < CHUNKS_KEPT:
                self._kept[number] = chunk
            yield chunk

    def enlarged(self, coarse: Tensor) -> Tensor:
        down, across = self._splines
        return down @ coarse.reshape(down.shape[1], -1) @ across.T

    def _draw(self, number: int) -> Chunk:
        generator = np.random.default_rng([self._seed, number])
        draws = self._masks.draw(generator, CHUNK)
        coarse = self._masks.render(draws, *self._points)
        features = nn.functional.avg_pool2d(coarse, 2, ceil_mode=True)
        luck = torch.from_numpy(1 - generator.random(CHUNK)).to(self._device)
        return Chunk(draws, coarse.flatten(1), features.flatten(1), luck)
