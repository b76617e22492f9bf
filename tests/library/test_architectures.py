"""Every method on every tiny architecture equals its reference, or is refused for a true reason."""

import numpy as np
import pytest
import torch
from architectures import ARCHITECTURES, build_model, format_support_table
from reference_maps import MASK_COUNT, SAMPLE_COUNT, SEGMENT_COUNT, Reference
from studies import ROOT
from torch import nn

import explainee
from explainee.errors import InputError
from explainee.explainers import running
from explainee.explainers.kinds import NetworkMethod, OwnMap
from explainee.explainers.methods import METHODS

TARGET, LONG_CALL_COUNT = 3, 12
SQUARE, WIDE = (64, 64), (64, 96)
# Every pair of these three factors occurs in all four combinations.
CALLS = [(SQUARE, False, False), (SQUARE, True, True), (WIDE, False, True), (WIDE, True, False)]


def compute_gradient(model, image, outputs):
    image = image[None].requires_grad_()
    returned = model(image.clone())
    logits = returned["scores"] if type(returned) is dict else getattr(returned, "logits", returned)
    return torch.autograd.grad(logits.log_softmax(1)[0, outputs[0]], image)[0]


MASK_OPTIONS = {"masks": MASK_COUNT, "estimator": "plain"}
SUPERPIXEL_OPTIONS = {"segments": SEGMENT_COUNT, "samples": SAMPLE_COUNT}
OPTIONS = {
    "bayesian_teaching": MASK_OPTIONS,
    "rise": MASK_OPTIONS,
    "occlusion": {},
    "lime": SUPERPIXEL_OPTIONS,
    "kernel_shap": SUPERPIXEL_OPTIONS,
    "shapley_sampling": SUPERPIXEL_OPTIONS | {"samples": 2},
    "cam": {},
    "gradcam": {},
    "gradient": {},
    "smoothgrad": {"samples": 2},
    "integrated_gradients": {"steps": 3},
    "deeplift": {"score": "logit"},
    "deep_shap": {"score": "logit", "samples": 1},
    "attention": {},
    "rollout": {},
    "function": {"call": compute_gradient},
}
INPUT_GRADIENT_METHODS = {"gradient", "smoothgrad", "integrated_gradients", "deeplift", "deep_shap"}
# Each advises a method that this sweep verifies on every architecture.
REFUSALS = {
    "cam": "ends in average pooling and one linear layer.*Use `gradcam`",
    **dict.fromkeys(["attention", "rollout"], "attends over the whole image.*use `gradcam`"),
    **dict.fromkeys(
        ["deeplift", "deep_shap"],
        "no rule for (`layer_norm`|a product of two activations) in .*Use `integrated_gradients`",
    ),
}


class Wrapper(nn.Module):
    """Hides the model's attributes, modifies its input in place, and returns a dictionary."""

    def __init__(self, model):
        super().__init__()
        self.inner = model

    def forward(self, images):
        output = self.inner(images.mul_(2) / 2)
        return {"scores": getattr(output, "logits", output)}


def create_images(size):
    """Return smooth images with noise, which have superpixels and no tied maxima."""
    generator = torch.Generator().manual_seed(0)
    coarse = torch.randn(LONG_CALL_COUNT, 3, 4, 4, generator=generator)
    smooth = nn.functional.interpolate(coarse, size, mode="bilinear")
    return smooth + 0.1 * torch.randn(smooth.shape, generator=generator)


def check_method(architecture, method, model, images, expected):
    options = OPTIONS[method] | {"sign": "both", "precision": "float32"}
    if method == "deep_shap":
        options["background_images"] = images[-1:].flip(3)
    classes = [0] * (len(images) - 1) + [TARGET]
    if not architecture.supports(method):
        with pytest.raises(InputError, match=REFUSALS[method]):
            explainee.explain(model, images, classes, method, **options)
        return
    actual = explainee.explain(model, images, classes, method, **options)[-1]
    if method in INPUT_GRADIENT_METHODS:
        # Rounding can switch one ReLU or one tie in max pooling, which moves a few pixels.
        assert np.std(actual - expected) < 0.02 * np.std(expected)
    else:
        np.testing.assert_allclose(actual, expected, atol=2e-3)


@pytest.mark.parametrize("architecture", ARCHITECTURES, ids=lambda a: f"{a.library}-{a.name}")
def test_every_method_equals_its_reference_or_is_refused(architecture, monkeypatch, subtests):
    monkeypatch.undo()  # so that a short call skips the optimization, as it does for users
    assert running.PASSES_WORTH_TUNING <= LONG_CALL_COUNT
    expected_maps = {}
    for size, is_wrapped, is_long in CALLS:
        size = SQUARE if architecture.is_square_only else size
        model, images = build_model(architecture, size), create_images(size)
        reference = Reference(architecture, model, images[-1:], TARGET)
        for method in OPTIONS:
            with subtests.test(method=method, size=size, is_wrapped=is_wrapped, is_long=is_long):
                if architecture.supports(method) and (method, size) not in expected_maps:
                    expected_maps[method, size] = reference.compute_map(method)
                # The other methods optimize the model in every call, and take one image at a time.
                long_count = LONG_CALL_COUNT if METHODS[method].batched else 2
                check_method(
                    architecture,
                    method,
                    Wrapper(model).eval() if is_wrapped else model,
                    images[-long_count if is_long else -1 :],
                    expected_maps.get((method, size)),
                )


def test_sweep_has_every_method_that_suits_any_model():
    expected = {
        name
        for name, method in METHODS.items()
        if issubclass(method, NetworkMethod) and not issubclass(method, OwnMap)
    }
    assert set(OPTIONS) == expected


def test_documented_support_table_is_current():
    assert format_support_table() in (ROOT / "docs/models.md").read_text()
