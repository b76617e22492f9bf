"""ProtoPNet: each logit is a weighted sum of likenesses to patches of training images."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from explainee.training.classifiers import Pooling
from explainee.training.examples import BATCH, Examples
from explainee.training.loop import train
from explainee.training.options import ProtoPNet

FEATURES, EPSILON = 128, 1e-4
CLUSTER, SEPARATION, SPARSITY = 0.8, 0.08, 1e-4
WARM_SHARE, ADDED_PACE, LAST_STEPS, LAST_RATE = 0.2, 10, 300, 0.01


def similarity(distances: Tensor) -> Tensor:
    return torch.log((distances + 1) / (distances + EPSILON))


class PrototypeNetwork(Pooling):
    own: Tensor  # (class, prototype): whether it is that class's
    sources: Tensor  # (prototype, 3): the image, row and column that it was pushed onto

    def __init__(self, options: ProtoPNet, classes: int) -> None:
        super().__init__(options, classes)
        count = classes * options.prototypes
        first, second = nn.Conv2d(self.channels, FEATURES, 1), nn.Conv2d(FEATURES, FEATURES, 1)
        self.add_on = nn.Sequential(first, nn.ReLU(), second, nn.Sigmoid())
        for layer in (first, second):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        self.prototypes = nn.Parameter(torch.rand(count, FEATURES))
        self.register_buffer("own", torch.eye(classes).repeat_interleave(options.prototypes, 1) > 0)
        self.register_buffer("sources", torch.zeros(count, 3, dtype=torch.int64))
        self.head = nn.Linear(count, classes, bias=False)
        self.head.weight.data = torch.where(self.own, 1, -0.5)

    def patches(self, images: Tensor) -> Tensor:
        return torch.as_tensor(self.add_on(self.backbone(images)[0]))

    def distances(self, patches: Tensor) -> Tensor:
        """(image, prototype, row, column). Expanding the square would round a distance of 0."""
        return (patches[:, None] - self.prototypes[..., None, None]).square().sum(dim=2)

    def pooled(self, images: Tensor) -> Tensor:
        return similarity(self.distances(self.patches(images)).amin(dim=(2, 3)))

    def own_map(self, image: Tensor, outputs: Sequence[int]) -> Tensor:
        """Each position's likeness to the prototypes that speak for the class, by their weights."""
        weights = self.head.weight[list(outputs)].relu().sum(dim=0)
        return torch.einsum(
            "p,prc->rc", weights, similarity(self.distances(self.patches(image[None])))[0]
        )

    def loss(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        nearest, own = self.distances(self.patches(batch[0])).amin(dim=(2, 3)), self.own[batch[1]]
        cluster, separation = (
            nearest.masked_fill(m, torch.inf).amin(1).mean() for m in (~own, own)
        )
        return (
            self._last_loss((similarity(nearest), batch[1]))
            + CLUSTER * cluster
            - SEPARATION * separation
        )

    def _last_loss(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        others = self.head.weight[~self.own].abs().sum()
        return nn.functional.cross_entropy(self.head(batch[0]), batch[1]) + SPARSITY * others

    def fit(self, examples: Examples) -> None:
        added = {ADDED_PACE: [*self.add_on.parameters(), self.prototypes]}
        warm = max(1, round(WARM_SHARE * self.options.epochs))
        self.tune(added, warm, examples)
        self.tune(added | {1: [*self.backbone.parameters()]}, self.options.epochs, examples)
        self.push(examples)

        # On varied images, since a prototype's own source now resembles it far more than others.
        with torch.no_grad():
            seen = [(self.pooled(images), targets) for images, targets in examples.epoch()]
        whole = torch.cat([one for one, _ in seen]), torch.cat([one for _, one in seen])
        optimiser = torch.optim.Adam(self.head.requires_grad_().parameters(), LAST_RATE)
        train(self.head, optimiser, 1, lambda: [whole] * LAST_STEPS, self._last_loss)

    @torch.no_grad()
    def push(self, examples: Examples) -> None:
        """Each prototype becomes the nearest patch among its class's training images."""
        self.eval()
        places, pushed = examples.places("train"), self.prototypes.clone()
        least = torch.full_like(pushed[:, 0], torch.inf)
        for some in np.split(places, range(BATCH, len(places), BATCH)):
            patches, foreign = (
                self.patches(examples.images(some)),
                ~self.own[examples.targets(some)],
            )
            distances = self.distances(patches).masked_fill(foreign[..., None, None], torch.inf)
            for number, own in enumerate(distances.unbind(1)):
                if own.min() < least[number]:
                    image, row, column = map(int, torch.unravel_index(own.argmin(), own.shape))
                    least[number], pushed[number] = own.min(), patches[image, :, row, column]
                    self.sources[number] = torch.tensor([some[image], row, column])
        self.prototypes.copy_(pushed)
