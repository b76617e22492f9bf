"""Generative visual rationales: an autoencoder's code, changed as invisibly as will do."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from explainee.training.classifiers import fit_ridge
from explainee.training.examples import Examples
from explainee.training.generative import Generative, least_visible_step, narrowing, resized, widths
from explainee.training.loop import train
from explainee.training.options import Autoencoder

FEATURES, LEARNING_RATE = 128, 1e-3
NOISE = 0.1  # on the code in training, so that the decoder is smooth around the codes that it saw
LEAST_SD = 5 * NOISE


class CodeClassifier(Generative):
    def __init__(self, options: Autoencoder, classes: int) -> None:
        super().__init__(options.size, FEATURES, classes)
        self.options, channels = options, widths(options.size)
        self.projection = nn.Linear(FEATURES, FEATURES, bias=False).requires_grad_(False)
        nn.init.eye_(self.projection.weight)
        scaled = nn.BatchNorm1d(FEATURES, affine=False)
        self.encoder = nn.Sequential(narrowing(options.size, FEATURES), scaled, self.projection)
        widened = nn.Linear(FEATURES, 16 * channels[0]), nn.Unflatten(1, (-1, 4, 4))
        layers: list[nn.Module] = [self.projection, *widened]
        for wide, narrow in pairwise([*channels[:-1], 3]):
            layers += [
                nn.SiLU(),
                nn.Upsample(scale_factor=2),
                nn.Conv2d(wide, narrow, 3, padding=1),
            ]
        self.decoder = nn.Sequential(*layers)

    def loss(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        code = self.encode(batch[0])
        code = code + NOISE * self.training * torch.randn_like(code)
        return nn.functional.mse_loss(self.decoder(code), resized(batch[0], self.size))

    def fit(self, examples: Examples) -> None:
        def score() -> float:
            errors = examples.through(
                lambda one: self.loss((one, one))[None], examples.places("dev")
            )
            return -float(errors.mean())

        both = nn.ModuleList([self.encoder, self.decoder])  # lists their shared layer once
        optimiser = torch.optim.Adam(both.parameters(), LEARNING_RATE)
        train(self, optimiser, self.options.epochs, examples.epoch, self.loss, score)
        self._keep_what_varies(examples)
        fit_ridge(self.head, self.encode, examples)
        self.remember_means(examples)

    @torch.no_grad()
    def _keep_what_varies(self, examples: Examples) -> None:
        """The decoder is blind along the other directions, where a search would hide its step."""
        variances, axes = torch.linalg.eigh(
            examples.through(self.encode, examples.places("train")).T.cov()
        )
        kept = axes[:, variances >= variances[-1].clamp(max=LEAST_SD**2)]
        self.projection.weight.copy_(kept @ kept.T)

    def step(self, code: Tensor, outputs: Sequence[int]) -> Tensor:
        """A change of the code also costs, at the shortest step's own rate. Without that the
        search flips the score with a faint ripple that no other classifier follows.
        """
        shortest = super().step(code, outputs)
        rate = (
            self.decoder(code + shortest) - self.decoder(code)
        ).detach().norm() / shortest.norm()

        def costed(codes: Tensor) -> Tensor:
            return torch.cat([self.decoder(codes).flatten(1), rate * codes], dim=1)

        return least_visible_step(costed, code, shortest)
