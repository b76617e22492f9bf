"""Classifiers on a backbone's features, and how they are fine-tuned."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import timm
import torch
from sklearn.linear_model import RidgeClassifier
from torch import Tensor, nn

from explainee.errors import InputError
from explainee.statistics.classification import auc
from explainee.training.examples import Examples
from explainee.training.loop import train
from explainee.training.options import FineTuned, OnABackbone

DECAY, WARMING = 0.01, 0.15
RIDGES = np.logspace(4, 0, 9)  # the strongest wins a tie
ATTENTION_FEATURES = 64


def backbone(options: OnABackbone, pretrained: bool = False) -> Any:
    try:
        strides = timm.create_model(options.backbone, features_only=True).feature_info.reduction()
        last = strides.index(options.stride)
        return timm.create_model(
            options.backbone, pretrained, features_only=True, out_indices=[last]
        )
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(
            f"The configuration, `training.models`: timm cannot give {options.backbone!r} at "
            f"stride {options.stride} ({error}). Name a convolutional one, or check the connection."
        ) from None


def dev_auc(model: Callable[[Tensor], Tensor], examples: Examples) -> float:
    """A lower loss decides between equal ones."""
    dev = examples.places("dev")
    logits, targets = examples.through(model, dev), examples.targets(dev)
    loss = float(nn.functional.cross_entropy(logits, targets))
    return auc(targets.cpu().numpy(), logits.double().log_softmax(1).cpu().numpy()) - 1e-6 * loss


@torch.no_grad()
def fit_ridge(head: nn.Linear, features: Callable[[Tensor], Tensor], examples: Examples) -> None:
    """With the penalty that is best on the dev split."""
    (known, dev), (targets, dev_targets) = (
        [of(examples.places(split)).cpu().numpy() for split in ("train", "dev")]
        for of in (lambda places: examples.through(features, places).double(), examples.targets)
    )
    spread, classes = known.std(axis=0).mean() or 1, head.out_features

    def fitted(ridge: float) -> tuple[np.ndarray, np.ndarray]:
        found = RidgeClassifier(ridge).fit(known / spread, targets)
        weights = np.column_stack([np.atleast_2d(found.coef_) / spread, found.intercept_])
        weights = np.vstack([-weights, weights]) if classes == 2 else weights
        return weights[:, :-1], weights[:, -1]

    def score(fit: tuple[np.ndarray, np.ndarray]) -> float:
        return auc(dev_targets, torch.tensor(dev @ fit[0].T + fit[1]).log_softmax(1).numpy())

    weight, bias = max(map(fitted, RIDGES), key=score)
    head.weight.copy_(torch.tensor(weight))
    head.bias.copy_(torch.tensor(bias))


class Pooling(nn.Module):
    def __init__(self, options: FineTuned, classes: int) -> None:
        super().__init__()
        self.options, self.backbone = options, backbone(options)
        self.channels: int = self.backbone.feature_info.channels()[0]
        self.head = nn.Linear(self.channels, classes)

    def pooled(self, images: Tensor) -> Tensor:
        return torch.mean(self.backbone(images)[0], dim=(2, 3))

    def forward(self, images: Tensor) -> Tensor:
        return torch.as_tensor(self.head(self.pooled(images)))

    def loss(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        return nn.functional.cross_entropy(self(batch[0]), batch[1])

    def fit(self, examples: Examples) -> None:
        self.tune({1: list(self.parameters())}, self.options.epochs, examples)

    def tune(self, paces: Mapping[int, Sequence[Tensor]], epochs: int, examples: Examples) -> None:
        """`paces` has the parameters that learn, by their multiple of the learning rate."""
        self.requires_grad_(False)
        rate, steps = self.options.learning_rate, epochs * examples.steps
        groups = [
            {"params": [one.requires_grad_() for one in some], "lr": pace * rate}
            for pace, some in paces.items()
        ]
        optimiser = torch.optim.AdamW(groups, weight_decay=DECAY, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / (WARMING * steps), 1 - step / steps)
        )
        train(
            self,
            optimiser,
            epochs,
            examples.epoch,
            self.loss,
            lambda: dev_auc(self, examples),
            schedule.step,
        )


class FrozenFeatures(Pooling):
    def fit(self, examples: Examples) -> None:
        fit_ridge(self.head, self.eval().pooled, examples)


class AttentionPooling(Pooling):
    """A position's compatibility is the dot product of its features with the whole image's."""

    def __init__(self, options: FineTuned, classes: int) -> None:
        super().__init__(options, classes)
        self.local, self.whole = (nn.Linear(self.channels, ATTENTION_FEATURES) for _ in range(2))

    def attend(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The features, (image, row, column, channel), and each position's weight."""
        features = self.backbone(images)[0].permute(0, 2, 3, 1)
        query = self.whole(features.mean(dim=(1, 2), keepdim=True))
        scores = (self.local(features) * query).sum(dim=3) / ATTENTION_FEATURES**0.5
        return features, scores.flatten(1).softmax(dim=1).reshape_as(scores)

    def pooled(self, images: Tensor) -> Tensor:
        features, weights = self.attend(images)
        return (features * weights[..., None]).sum(dim=(1, 2))

    def own_map(self, image: Tensor, _: Sequence[int]) -> Tensor:
        return self.attend(image[None])[1][0]
