"""What an audit works on: an explainer of a model, and the cases that it explained."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from explainee.classifiers.network import Network, Precision
from explainee.classifiers.uses import OutputOptions, Use
from explainee.explainers.controls import control_map
from explainee.explainers.kinds import Control, NetworkMethod
from explainee.explainers.running import explain_each

Shown = NDArray[np.floating]
Row = dict[str, Any]  # measures; a `note` if one is missing; maps and images to show, as arrays


class Case(NamedTuple):
    image: Tensor  # normalised, on the device
    outputs: Sequence[int]  # of the class that is explained
    rival: Sequence[int]  # of the trial's other class, if it has one
    shown: Shown


@dataclass
class Classifier:
    model: nn.Module
    size: tuple[int, int]
    device: torch.device
    mean: Sequence[float]
    std: Sequence[float]
    output_options: OutputOptions = field(default_factory=OutputOptions)
    networks: dict[Use, Network] = field(default_factory=dict, init=False)

    def network(self, use: Use) -> Network:
        if use not in self.networks:
            self.networks[use] = Network(
                self.model,
                self.size,
                self.device,
                use,
                channel_count=len(self.mean),
                output_options=self.output_options,
            )
        return self.networks[use]

    def colours(self, image: Tensor) -> Tensor:
        """From 0 to 255."""
        mean, std = (image.new_tensor(one)[:, None, None] for one in (self.mean, self.std))
        return 255 * (image * std + mean)

    def normalised(self, colours: Tensor) -> Tensor:
        mean, std = (colours.new_tensor(one)[:, None, None] for one in (self.mean, self.std))
        return (colours / 255 - mean) / std


@dataclass
class Subject:
    classifier: Classifier
    method: NetworkMethod | Control | None  # None for imported maps
    precision: Precision = "float32"
    seed: int = 0

    @cached_property
    def network(self) -> Network:
        use = self.method.get_use() if isinstance(self.method, NetworkMethod) else "scores"
        return self.classifier.network(use).at(self.precision)

    def explain(self, image: Tensor, outputs: Sequence[int], on: Network | None = None) -> Shown:
        assert self.method, "an imported map cannot be computed again"
        if isinstance(self.method, NetworkMethod):
            return next(explain_each(on or self.network, [(image, outputs)], self.method)).values
        # Rounded, so that an unchanged image has its own bytes again.
        colours = self.classifier.colours(image).round(decimals=2).abs()
        return control_map(colours.cpu().numpy(), self.method)
