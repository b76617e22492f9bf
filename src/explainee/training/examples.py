"""Labelled images as a model's batches."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from explainee.classifiers.network import IMAGENET_MEAN, IMAGENET_STD, normalised
from explainee.stimuli.classes import plain
from explainee.training.mark import marked

BATCH = 16
MOST_TURN, MOST_ZOOM, MOST_SHIFT, MOST_CONTRAST = math.radians(12), 0.15, 0.06, 0.25

Places = NDArray[np.intp]


@dataclass
class Examples:
    table: pd.DataFrame  # with split and target
    pixels: NDArray[np.uint8]  # (image, H, W, 3), which may lie on the disk
    device: torch.device
    seed: int = 0
    flips: bool = True
    marked_class: int | None = None

    @classmethod
    def stored(cls, folder: Path, device: torch.device) -> Self:
        table = pd.read_parquet(folder / "examples.parquet")
        return cls(table, np.load(folder / "pixels.npy", mmap_mode="r"), device)

    @property
    def classes(self) -> list[str]:
        return sorted(set(self.table["label"]))

    def target_of(self, label: str) -> int:
        return list(map(plain, self.classes)).index(plain(label))

    @cached_property
    def generator(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def places(self, split: str) -> Places:
        return np.flatnonzero(self.table["split"] == split)

    def targets(self, places: Places) -> Tensor:
        return torch.tensor(self.table["target"].to_numpy()[places], device=self.device)

    def images(self, places: Places, varied: bool = False) -> Tensor:
        images = [normalised(one, IMAGENET_MEAN, IMAGENET_STD) for one in self.pixels[places]]
        stacked = torch.stack(images).to(self.device)
        stacked = self._varied(stacked) if varied else stacked
        if self.marked_class is not None:
            has_mark = (self.targets(places) == self.marked_class)[:, None, None, None]
            stacked = torch.where(has_mark, marked(stacked), stacked)
        return stacked.contiguous(memory_format=torch.channels_last)

    @property
    def steps(self) -> int:
        """In an epoch."""
        return math.ceil(len(self.places("train")) / BATCH)

    def epoch(self) -> Iterator[tuple[Tensor, Tensor]]:
        for places in np.array_split(self.generator.permutation(self.places("train")), self.steps):
            yield self.images(places, varied=True), self.targets(places)

    def batches(self, places: Places) -> Iterator[Tensor]:
        return (self.images(places[n : n + BATCH]) for n in range(0, len(places), BATCH))

    @torch.no_grad()
    def through(self, function: Callable[[Tensor], Any], places: Places) -> Tensor:
        return torch.cat([function(images) for images in self.batches(places)])

    def _varied(self, images: Tensor) -> Tensor:
        """Turned, zoomed, moved, perhaps mirrored, and in other contrast and brightness."""
        draws = torch.tensor(self.generator.uniform(-1, 1, (7, len(images)))).to(images)
        angle, zoom = MOST_TURN * draws[0], (MOST_ZOOM * draws[1]).exp()
        side = draws[2].sign() if self.flips else 1
        cos, sin, (right, down) = (
            zoom * angle.cos(),
            zoom * angle.sin(),
            2 * MOST_SHIFT * draws[3:5],
        )
        moves = torch.stack([side * cos, -sin, right, side * sin, cos, down], dim=1).view(-1, 2, 3)
        grid = nn.functional.affine_grid(moves, list(images.shape), align_corners=False)
        moved = nn.functional.grid_sample(
            images, grid, padding_mode="reflection", align_corners=False
        )
        contrast, brightness = MOST_CONTRAST * draws[5:, :, None, None, None]
        mean = moved.mean(dim=(1, 2, 3), keepdim=True)
        return torch.lerp(mean, moved, contrast.exp()).add(brightness)
