"""Sampled methods converge to known answers, and know how far they are from them."""

import itertools
import math

import numpy as np
import pytest
import torch
from captum import attr
from captum._utils.models.linear_model import SkLearnLinearRegression
from networks import convnet, drawn, images, linear, scaled
from scipy.special import owens_t
from scipy.stats import norm
from torch import nn

import explainee
from explainee.classifiers.network import Network
from explainee.explainers.masks import grid_masks, smooth_masks
from explainee.explainers.methods import METHODS, BayesianTeaching, Rise
from explainee.explainers.running import explain_each
from explainee.explainers.superpixels import superpixels
from explainee.seeds import hash_rank

CPU = torch.device("cpu")
EXACT = {"precision": "float32", "sign": "both"}
# Smooth, so that it has superpixels.
IMAGE = nn.functional.interpolate(images(1)[..., :3, :4], (24, 32), mode="bilinear")


def distance(first, second):
    return 1 - np.corrcoef(np.ravel(first), np.ravel(second))[0, 1]


def test_rises_masks_are_shifted_crops_of_an_enlarged_grid():
    draws = np.random.default_rng(0).random((5, 51), np.float32)
    masks = drawn(grid_masks(Rise(keep=0.3), (32, 24), CPU), 5)
    for mask, (down, across, *cells) in zip(masks, draws, strict=True):
        grid = (torch.tensor(cells) < 0.3).float().reshape(1, 1, 7, 7)
        enlarged = nn.functional.interpolate(grid, (8 * 4, 8 * 5), mode="bilinear")[0, 0]
        expected = enlarged[int(down * 4) :, int(across * 5) :][:24, :32]
        torch.testing.assert_close(mask, expected, atol=1e-5, rtol=0)


def rise_by_definition(weights):
    """E[score × mask] of a linear model, from the masks' second moments in another long run."""
    masks = drawn(grid_masks(Rise(), (32, 24), CPU), 40_000, seed=99).flatten(1) - 0.5
    return masks.T @ (masks @ weights.flatten())


@pytest.mark.parametrize(("estimator", "many"), [("guided", 4000), ("plain", 20_000)])
def test_rise_converges_to_its_definition_and_reports_its_real_error(estimator, many):
    model, weights = linear()
    truth = rise_by_definition((weights[1] * IMAGE[0]).sum(0))
    options = EXACT | {"score": "logit", "estimator": estimator}
    assert (
        distance(explainee.explain(model, IMAGE, [1], "rise", masks=many, **options), truth) < 0.005
    )
    runs = [
        explainee.explain_with_errors(model, IMAGE, [1], "rise", masks=400, seed=seed, **options)
        for seed in range(20)
    ]
    real = np.mean([distance(run.maps, truth) for run in runs])
    assert np.mean([run.errors for run in runs]) == pytest.approx(real, rel=0.25)


def test_guided_teaching_converges_to_a_linear_models_exact_map():
    """Two pixels of a sharp mask are both kept with a bivariate normal's orthant probability."""
    model, weights = linear()
    row, column = (axis.ravel() for axis in np.indices((24, 32)))
    squared = (row[:, None] - row) ** 2 + (column[:, None] - column) ** 2
    correlation = np.exp(-squared / (2 * 3.2**2))
    both = norm.sf(1) - 2 * owens_t(1, np.sqrt((1 - correlation) / (1 + correlation)))
    truth = both @ (weights[1] * IMAGE[0]).sum(0).flatten().numpy()
    options = EXACT | {"score": "logit", "mean": -1e5, "sd": 1e5}
    few, many = (
        distance(
            explainee.explain(model, IMAGE, [1], "bayesian_teaching", masks=n, **options), truth
        )
        for n in (300, 6000)
    )
    assert many < min(0.005, few / 8)


class Corners(nn.Module):
    """Rarely likely, and only where two places agree: no linear surrogate can be right."""

    def forward(self, batch):
        first, second = batch[:, 0, 4:8, 4:10].mean((1, 2)), batch[:, 0, 14:20, 22:26].mean((1, 2))
        third = batch[:, 0, 2:6, 24:30].mean((1, 2))
        return (8 * first * second - 4 * (third - 0.5).abs() - 5)[:, None]


@pytest.mark.parametrize(
    ("method", "masks"),
    [
        ("bayesian_teaching", smooth_masks(BayesianTeaching(), (32, 24), CPU)),
        ("rise", grid_masks(Rise(), (32, 24), CPU)),
    ],
)
def test_a_wrong_surrogate_still_leads_to_the_definition_and_sooner(method, masks):
    model, ones, truth = Corners(), torch.ones(1, 3, 24, 32), 0
    for seed in range(100, 110):
        some = drawn(masks, 40_000, seed)
        scores = model(some[:, None]).sigmoid()[:, 0]
        truth += (scores - scores.mean()) @ some.flatten(1)

    def run(**options):
        found = explainee.explain_with_errors(model, ones, [1], method, **EXACT, **options)
        return distance(found.maps, truth), found.errors[0]

    assert run(masks=5000)[0] < 0.004
    real, reported = np.mean([run(masks=500, seed=seed) for seed in range(8)], axis=0)
    plain = np.mean([run(masks=500, seed=seed, estimator="plain")[0] for seed in range(8)])
    assert real < plain / 2
    assert 0.7 * real < reported < 2 * real


@pytest.mark.parametrize("masks", [1, 2, 33, 100])
def test_a_score_that_no_mask_changes_gives_an_empty_map(masks):
    assert not explainee.explain(convnet(), 0 * IMAGE, [0], "rise", masks=masks).any()


@pytest.mark.parametrize("method", ["bayesian_teaching", "rise"])
def test_sampling_stops_at_the_requested_error(method):
    model, options = linear()[0], EXACT | {"score": "logit", "masks": 8000}
    early = explainee.explain_with_errors(model, IMAGE, [1], method, max_error=0.05, **options)
    assert early.samples[0] < 8000
    assert early.errors[0] <= 0.05
    assert (
        distance(early.maps, explainee.explain(model, IMAGE, [1], method, seed=1, **options)) < 0.1
    )


@pytest.mark.parametrize("method", ["lime", "kernel_shap", "shapley_sampling"])
def test_a_model_linear_in_the_superpixels_is_recovered(method):
    (model, weights), segments = linear(), superpixels(IMAGE[0], 10)
    sums = torch.bincount(segments.flatten(), (weights[0] * IMAGE[0]).sum(0).flatten())
    found = explainee.explain(
        model, IMAGE, [0], method, segments=10, samples=60, score="logit", **EXACT
    )
    assert len(sums) > 5
    np.testing.assert_allclose(found[0], scaled(sums[segments]), atol=1e-4)


@pytest.mark.parametrize(("method", "samples"), [("kernel_shap", 4000), ("shapley_sampling", 400)])
def test_shap_equals_brute_force(method, samples):
    model, segments = convnet(), superpixels(IMAGE[0], 10)
    model[3].weight.data *= 40  # far from additive
    count = int(segments.max()) + 1
    coalitions = torch.tensor(list(itertools.product([0, 1], repeat=count)))
    worth = model(IMAGE * coalitions[:, None, segments]).softmax(1)[:, 0].detach()
    shares = torch.tensor([1 / count / math.comb(count - 1, size) for size in range(count)])
    values = torch.zeros(count)
    for player in range(count):
        present = coalitions[:, player] == 1
        values[player] = shares[coalitions[~present].sum(1)] @ (worth[present] - worth[~present])
    found = explainee.explain(model, IMAGE, [0], method, segments=10, samples=samples, **EXACT)
    assert distance(found, values[segments]) < 0.01
    np.testing.assert_allclose(found[0], scaled(values[segments]), atol=0.08)


@pytest.mark.parametrize("method", ["lime", "kernel_shap", "shapley_sampling"])
def test_superpixel_methods_equal_captums_on_the_whole_image(method):
    model, image = convnet(), IMAGE.clone()
    model[3].weight.data *= 40
    image[..., :8, :10] = 0  # a superpixel that is off already
    image[..., 16:, :] *= 4  # LIME's distances weigh these more

    def scores(batch):
        return model(batch).double().softmax(1)

    captums, samples, extra = {
        "lime": (attr.Lime(scores, SkLearnLinearRegression()), 60, 0),
        "kernel_shap": (attr.KernelShap(scores), 60, 2),
        "shapley_sampling": (attr.ShapleyValueSampling(scores), 1, 0),
    }[method]
    mask = superpixels(image[0], 12)[None, None]
    torch.manual_seed(hash_rank(0, 0))
    expected = captums.attribute(image, target=0, feature_mask=mask, n_samples=samples + extra)
    settings = METHODS[method].model_construct(segments=12, samples=samples, **EXACT)
    found = next(explain_each(Network(model, (32, 24), CPU), [(image[0], [0])], settings))
    np.testing.assert_allclose(found.values, scaled(expected[0, 0]), atol=2e-3)


def test_smoothgrad_of_a_cubic_is_its_gradient_plus_the_noises_variance():
    class Cubic(nn.Module):
        def forward(self, batch):
            return (weights[0] * batch**3).sum((1, 2, 3))[:, None]

    weights, variance = linear()[1], (0.3 * (IMAGE.max() - IMAGE.min())) ** 2
    options = EXACT | {"samples": 2000, "noise": 0.3, "score": "logit"}
    found = explainee.explain(Cubic(), IMAGE, [1], "smoothgrad", **options)
    assert distance(found, (weights[0] * (IMAGE[0] ** 2 + variance)).sum(0)) < 0.002
    assert distance(found, (weights[0] * IMAGE[0] ** 2).sum(0)) > 0.05


def test_deep_shap_of_a_linear_model_measures_from_the_mean_background():
    (model, weights), background = linear(), images(5)
    options = EXACT | {"background_images": background, "samples": 10, "score": "logit"}
    expected = (weights[2] * (IMAGE[0] - background.mean(0))).sum(0)
    found = explainee.explain(model, IMAGE, [2], "deep_shap", **options)
    np.testing.assert_allclose(found[0], scaled(expected), atol=1e-5)
