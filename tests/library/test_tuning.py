"""The fast paths give the plain network's results, or step aside."""

from functools import partial

import numpy as np
import pytest
import timm
import torch
import torchvision
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import convnet, images
from torch import nn

import explainee
from explainee.classifiers import convolutions
from explainee.classifiers.convolutions import fix_convolutions
from explainee.classifiers.linears import fix_linears
from explainee.classifiers.network import Network
from explainee.explainers import running
from explainee.explainers.methods import BayesianTeaching, Gradient

CPU = torch.device("cpu")


@pytest.mark.parametrize("name", ["resnet10t", "mobilenetv3_small_050"])
def test_the_tuned_network_has_no_batch_norm_and_the_same_outputs(name):
    torch.manual_seed(0)
    model, batch = timm.create_model(name), torch.randn(4, 3, 64, 64)
    model(batch)  # gives the batch norms statistics of their own
    network = Network(model, (64, 64), CPU, "scores")
    assert network.tuning == ["folded", "packed", "fused"]
    assert not any(isinstance(layer, nn.BatchNorm2d) for layer in network.module.modules())
    torch.testing.assert_close(network.logits(batch), model.eval()(batch), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", ["resnet10t", "mobilenetv3_small_050"])
@pytest.mark.parametrize("layout", [torch.channels_last, torch.contiguous_format])
def test_without_onednn_as_on_a_gpu_or_in_bfloat16_on_avx2(name, layout, monkeypatch):
    monkeypatch.setattr("explainee.classifiers.convolutions._suits_onednn", lambda values: False)
    for module in ("convolutions", "network"):
        monkeypatch.setattr(f"explainee.classifiers.{module}.best_layout", lambda *_: layout)
    torch.manual_seed(0)
    model, batch = timm.create_model(name), torch.randn(4, 3, 64, 64, requires_grad=True)
    model(batch)
    network = Network(model, (64, 64), CPU, "gradients")
    assert network.tuning == ["folded", "packed", "fused"]
    outputs = network.logits(batch), model.eval()(batch)
    gradients = [torch.autograd.grad(one[:, 0].sum(), batch)[0] for one in outputs]
    for found, expected in (outputs, gradients):
        assert (found - expected).norm() < 1e-3 * expected.norm()


def test_a_convolution_that_also_skips_its_batch_norm_is_not_folded():
    class Forked(nn.Module):
        def __init__(self):
            super().__init__()
            self.convolution, self.norm, _ = convnet()[0]

        def forward(self, batch):
            features = self.convolution(batch)
            return (features + self.norm(features)).mean((2, 3))

    model = Forked().eval()
    torch.testing.assert_close(Network(model, (32, 24), CPU).logits(images()), model(images()))


@pytest.mark.parametrize(("offset", "precision"), [(0, "bfloat16"), (100, "float32")])
def test_bfloat16_is_taken_only_if_the_map_survives_it(monkeypatch, offset, precision):
    monkeypatch.setattr(running, "has_bfloat16", lambda device: True)
    model = convnet()
    model[3].weight.data *= 100
    model[0][1].bias.data += offset  # 8 bits no longer hold the features' differences
    model[3].bias.data -= offset * model[3].weight.data.sum(1)
    chosen, _ = running.choose_precision(Network(model, (32, 24), CPU), BayesianTeaching())
    assert chosen == precision


def pairs(least, most):
    return st.tuples(st.integers(least, most), st.integers(least, most))


@settings(max_examples=300)
@given(
    pairs(1, 4), pairs(1, 3), pairs(0, 2), pairs(1, 2), st.sampled_from([1, 1, 2, 4]), pairs(7, 12)
)
def test_a_packed_convolution_has_torchs_output_and_gradient(
    kernel, stride, padding, dilation, groups, size
):
    torch.manual_seed(0)
    layer = nn.Conv2d(4, 8, kernel, stride, padding, dilation, groups).requires_grad_(False)
    batch = torch.randn(2, 4, *size, requires_grad=True)

    def results():
        output = layer(batch)
        return output, torch.autograd.grad(output.sin().sum(), batch)[0]

    expected = results()
    assert type(fix_convolutions(layer)) is not nn.Conv2d
    torch.testing.assert_close(results(), expected, atol=1e-5, rtol=1e-4)


@given(st.lists(st.integers(1, 5), min_size=1, max_size=3), pairs(1, 40), st.booleans())
def test_a_fixed_linear_layer_has_torchs_output_and_gradient(positions, widths, bias):
    torch.manual_seed(0)
    layer = nn.Linear(*widths, bias).requires_grad_(False)
    batch = torch.randn(widths[0], *positions, requires_grad=True)

    def results():
        output = layer(batch.movedim(0, -1)).mul_(2)  # strided, and then changed in place
        return output, torch.autograd.grad(output.sin().sum(), batch)[0]

    expected = results()
    assert type(fix_linears(layer)) is not nn.Linear
    torch.testing.assert_close(results(), expected, atol=1e-5, rtol=1e-4)


def test_every_relu_of_a_resnet_is_fused_away():
    torch.manual_seed(0)
    model, batch = torchvision.models.resnet18().eval(), torch.randn(3, 3, 64, 64)
    network = Network(model, (64, 64), CPU, "scores")
    assert "relu" not in network.module.code
    assert "add" not in network.module.code
    found, expected = network.logits(batch.requires_grad_()), model(batch)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    slopes = [torch.autograd.grad(one[:, 0].sum(), batch)[0] for one in (found, expected)]
    # Rounding can switch a ReLU, which moves part of that image's gradient.
    assert torch.isclose(*slopes, atol=1e-6).flatten(1).all(dim=1).any()
    assert torch.dist(*slopes) < 0.01 * slopes[1].norm()


@pytest.mark.parametrize("activation", [nn.GELU(), nn.GELU("tanh"), nn.SiLU(), nn.Hardswish()])
def test_a_fused_activation_keeps_the_output_and_its_gradient(activation):
    model, batch = convnet(), images()
    model[0][2] = activation
    network = Network(model, (32, 24), CPU, "gradients")
    assert ("fused" in network.module.code) == (getattr(activation, "approximate", "") != "tanh")
    torch.testing.assert_close(network.logits(batch), model(batch), atol=1e-6, rtol=1e-5)
    batch.requires_grad_()
    slopes = [torch.autograd.grad(one(batch).sum(), batch) for one in (network.logits, model)]
    torch.testing.assert_close(*slopes, atol=1e-7, rtol=1e-4)


class Odd(nn.Module):
    def __init__(self, rest):
        super().__init__()
        self.convolution, self.rest = convnet()[0][0], rest
        self.position = nn.Parameter(torch.randn(1, 6, 6, 8))

    def forward(self, batch):
        return self.rest(self, self.convolution(batch)).mean(1).flatten(1)


@pytest.mark.parametrize(
    ("rest", "tuning"),
    [
        (lambda model, x: torch.relu(model.position + x), ["folded", "packed", "fused"]),
        (lambda model, x: x if x.sum() > 1e9 else -x, ["folded", "packed"]),
        (lambda model, x: x.view(len(x), 2, -1), []),
    ],
    ids=["a broadcast sum", "a branch on the data", "a view"],
)
def test_tuning_goes_as_far_as_the_models_code_allows(rest, tuning):
    model = Odd(rest)
    network = Network(model, (32, 24), CPU, "scores")
    assert network.tuning == tuning
    torch.testing.assert_close(network.logits(images(3)), model(images(3)))


def test_a_torch_without_the_operators_is_not_packed(monkeypatch):
    monkeypatch.setattr(convolutions, "ONEDNN", None)
    assert not convolutions.can_fix_convolutions.__wrapped__(CPU)


def test_the_head_stays_in_float32():
    model = convnet()
    model[3].bias.data += 1000
    found = Network(model, (32, 24), CPU, "scores").at("bfloat16").logits(images())
    torch.testing.assert_close(found, model(images()), atol=0.01, rtol=0)


@pytest.mark.parametrize(("name", "side"), [("resnet10t", 64), ("test_vit", 160)])
def test_gradients_are_rounded_only_on_the_way_back(name, side):
    torch.manual_seed(0)
    model, batch = timm.create_model(name).eval(), torch.randn(1, 3, side, side)
    network = Network(model, (side, side), CPU, "gradients")
    assert "packed" in network.tuning
    assert torch.equal(network.at("bfloat16").logits(batch), network.logits(batch))
    exact, rough = (
        explainee.explain(model, batch, [0], "gradient", precision=precision).ravel()
        for precision in ("float32", "bfloat16")
    )
    assert not np.array_equal(exact, rough)
    assert np.corrcoef(exact, rough)[0, 1] > 0.999


@pytest.mark.parametrize(("groups", "exact"), [(3, True), (1, False)])
def test_depthwise_layers_go_back_in_float32(groups, exact):
    model = nn.Sequential(nn.Conv2d(3, 3, 3, stride=2, groups=groups), nn.Flatten())
    network, batch = Network(model, (32, 24), CPU, "gradients"), images().requires_grad_()
    both = network, network.at("bfloat16")
    slopes = [torch.autograd.grad(one.logits(batch).square().sum(), batch)[0] for one in both]
    assert torch.equal(*slopes) == exact


def test_a_gradient_passes_the_test_of_bfloat16(monkeypatch):
    monkeypatch.setattr(running, "has_bfloat16", lambda device: True)
    network = Network(convnet(), (32, 24), CPU, "gradients")
    assert running.choose_precision(network, Gradient())[0] == "bfloat16"


def test_a_users_function_may_change_its_model_and_differentiate_twice():
    def curvature(model, image, outputs):
        model[0][0].weight.data.mul_(2)
        image = image[None].requires_grad_()
        (slope,) = torch.autograd.grad(model(image).square().sum(), image, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), image)[0]

    model = convnet()
    assert explainee.explain(model, images(1), [0], "function", call=curvature).any()
    assert torch.equal(model[0][0].weight, convnet()[0][0].weight)


@pytest.mark.parametrize("method", ["gradcam", "gradient"])
def test_a_few_maps_skip_the_tuning_and_are_the_same(method, monkeypatch):
    given = convnet(), images(), [0, 2], method
    expected = explainee.explain(*given, precision="float32")
    monkeypatch.undo()
    monkeypatch.setattr("explainee.classifiers.network.optimize_model", None)
    np.testing.assert_allclose(explainee.explain(*given), expected, atol=1e-5)


@pytest.mark.parametrize(("masks", "exact"), [(383, True), (384, False)])
def test_bfloat16_is_tested_only_for_work_that_repays_the_test(masks, exact, monkeypatch):
    monkeypatch.undo()
    monkeypatch.setattr(running, "has_bfloat16", lambda device: True)
    monkeypatch.setattr(running, "LEAST_AGREEMENT", 0)
    options = {"masks": masks, "estimator": "plain"}
    maps = partial(explainee.explain, convnet(), images(1), [0], "rise", **options)
    assert np.array_equal(maps(), maps(precision="float32")) == exact
