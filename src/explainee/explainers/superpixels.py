"""Methods that switch superpixels off. Captum draws and scores the samples."""

import itertools
from collections.abc import Sequence
from typing import Any

import torch
from captum import attr
from skimage.segmentation import slic
from torch import Tensor

from explainee.classifiers.network import Network
from explainee.explainers.kinds import SuperpixelMethod
from explainee.explainers.methods import KernelShap, Lime, ShapleySampling
from explainee.explainers.sampling import (
    GROUPS,
    Estimate,
    Sampler,
    estimate,
    in_batches,
    memberships,
)
from explainee.seeds import hash_rank

FEWEST_SAMPLES_PER_SEGMENT = 3
ANCHORS = 2  # each run of Captum's Kernel SHAP starts with the whole and the empty image


def superpixels(image: Tensor, about: int) -> Tensor:
    """(H, W) labels from 0 up, by SLIC."""
    colours = image.expand(3, -1, -1).permute(1, 2, 0).cpu().numpy()  # compactness is in Lab units
    labels = slic(colours, about, compactness=20, sigma=1, start_label=0)
    return torch.from_numpy(labels).long().to(image.device)


class _Switches:
    """An image as one number a superpixel, because Captum's work a sample grows with its input.

    Each number is that superpixel's norm, so LIME's cosine distances are those between images.
    """

    def __init__(
        self, network: Network, image: Tensor, outputs: Sequence[int], options: SuperpixelMethod
    ) -> None:
        self._network, self._image, self._options = network, image, options
        self._scorer, self._runs = network.scorer(outputs, options.score), itertools.count()
        self._on_device = superpixels(image, options.segments)
        self.segments = self._on_device.cpu()
        squares = image.cpu().double().square().sum(dim=0)
        self.norms = self.segments.flatten().bincount(squares.flatten()).sqrt().float()

    def scores(self, norms: Tensor) -> Tensor:
        kept = (norms != 0).to(self._image.device)[:, None, self._on_device]
        return self._scorer(self._image * kept).cpu()

    def run(self, method: Any, samples: int) -> Tensor:
        """Captum draws from torch's global generator, which the caller must find unchanged."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(hash_rank(self._options.seed, next(self._runs)))
            attributions: Tensor = method.attribute(
                self.norms[None], n_samples=samples, perturbations_per_eval=self._network.batch_size
            )
        return attributions[0]


def lime(network: Network, image: Tensor, outputs: Sequence[int], options: Lime) -> Estimate:
    switches = _Switches(network, image, outputs, options)
    return _regression(attr.Lime(switches.scores, _Samples()), switches, options, anchors=0)


def kernel_shap(
    network: Network, image: Tensor, outputs: Sequence[int], options: KernelShap
) -> Estimate:
    switches = _Switches(network, image, outputs, options)
    method = attr.KernelShap(switches.scores)
    method.interpretable_model = _Samples()
    return _regression(method, switches, options, ANCHORS)


def shapley_sampling(
    network: Network, image: Tensor, outputs: Sequence[int], options: ShapleySampling
) -> Estimate:
    switches = _Switches(network, image, outputs, options)
    method = attr.ShapleyValueSampling(switches.scores)
    orders = in_batches(lambda _: switches.run(method, 1)[None], 1)
    return estimate(orders._replace(solve=lambda total: total[switches.segments]), options)


class _Samples:
    """Takes the place of Captum's regression, so that any groups of samples can be fitted."""

    def fit(self, samples: Any) -> None:
        kept, scores, weights = (column.double() for column in samples.dataset.tensors)
        self.design = torch.cat([torch.ones(len(kept), 1), kept], dim=1)
        self.scores, self.weights = scores.flatten(), weights.flatten()

    def representation(self) -> Tensor:
        return torch.zeros(1, self.design.shape[1] - 1)


def _regression(
    method: Any, switches: _Switches, options: SuperpixelMethod, anchors: int
) -> Estimate:
    segments = switches.segments
    if not segments.any():  # a single superpixel has nothing to be compared with
        return Estimate(segments.double().numpy())

    def draw(numbers: range) -> list[Tensor]:
        switches.run(method, anchors + len(numbers))
        drawn = method.interpretable_model
        members = memberships(numbers, drawn.design.device)
        members = torch.cat([members.new_full((GROUPS, anchors), 1 / GROUPS), members], dim=1)
        grams, moments = [], []
        for weights in members * drawn.weights:
            rows = weights > 0
            weighted = drawn.design[rows].T * weights[rows]
            grams.append(weighted @ drawn.design[rows])
            moments.append(weighted @ drawn.scores[rows])
        return [torch.stack(grams), torch.stack(moments)]

    def solve(gram: Tensor, moments: Tensor) -> Tensor:
        weights: Tensor = torch.linalg.pinv(gram, hermitian=True) @ moments
        return weights[1:][segments]

    fewest = FEWEST_SAMPLES_PER_SEGMENT * (int(segments.max()) + 1)
    return estimate(Sampler(draw, solve, max(GROUPS, fewest)), options)
