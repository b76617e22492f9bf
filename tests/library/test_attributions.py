"""Each method on a model whose answer is known."""

import numpy as np
import pytest
import timm
import torch
import torchvision
from captum import attr
from networks import convnet, images, linear, scaled
from torch import nn

import explainee
from explainee.classifiers.network import Network
from explainee.errors import InputError
from explainee.explainers.attention import attention_matrices
from explainee.explainers.deeplift import deeplift
from explainee.explainers.gradients import integrated_gradients
from explainee.explainers.methods import DeepLift, IntegratedGradients
from explainee.explainers.rescaling import compute_max_pool
from explainee.report.gallery import overlay

CPU = torch.device("cpu")
RULES = {"positive": torch.relu, "absolute": torch.abs, "both": torch.clone}


def one_map(model, image, label, method, **options):
    return explainee.explain(model, image[None], [label], method, **options)[0]


def vit(**options):
    torch.manual_seed(0)
    shape = {"img_size": (24, 32), "patch_size": 8, "embed_dim": 16, "depth": 2, "num_heads": 2}
    model = timm.models.VisionTransformer(**shape, num_classes=3, **options).eval()
    for block in model.blocks:
        block.attn.qkv.weight.data *= 20  # far from even attention
    return model


@pytest.mark.parametrize("sign", RULES)
def test_a_linear_model_gives_its_weights_and_their_product_with_the_image(sign):
    (model, weights), image = linear(), images()[0]
    for method, expected in (
        ("gradient", weights[1]),
        ("integrated_gradients", weights[1] * image),
        ("deeplift", weights[1] * image),
    ):
        found = one_map(model, image, 1, method, score="logit", sign=sign)
        np.testing.assert_allclose(found, scaled(RULES[sign](expected.sum(0))), atol=1e-5)


def test_integrated_gradients_sum_to_the_change_in_score_at_any_batch_size():
    model, image = convnet(), images()[0] * 5
    scores = model(torch.stack([image, 0 * image])).log_softmax(1)[:, 1].detach()
    network, found = Network(model, (32, 24), CPU), []
    for network.batch_size in (1, 1000):
        found.append(integrated_gradients(network, image, [1], IntegratedGradients(steps=200)))
    assert found[0].sum().item() == pytest.approx((scores[0] - scores[1]).item(), rel=2e-3)
    torch.testing.assert_close(*found, atol=1e-6, rtol=1e-3)


@pytest.mark.parametrize("name", ["resnet18", "squeezenet1_1"])
def test_deeplift_sums_to_the_change_in_score_despite_reused_relus_and_overlapping_pools(name):
    torch.manual_seed(0)
    model, image = (
        torchvision.models.get_model(name, num_classes=3).eval(),
        3 * torch.randn(3, 64, 60),
    )
    scores = model(torch.stack([image, 0 * image])).softmax(1)[:, [0, 2]].sum(1).log().detach()
    found = deeplift(Network(model, (60, 64), CPU), image[None], [[0, 2]], DeepLift())
    assert found.sum().item() == pytest.approx((scores[0] - scores[1]).item(), rel=1e-3)


@pytest.mark.filterwarnings("ignore:Setting forward")
def test_deeplift_equals_captums_own_rules_where_nothing_is_max_pooled():
    model, image = convnet(), images(1).requires_grad_()
    model[0].extend([nn.Conv2d(6, 6, 3), nn.Tanh(), nn.Conv2d(6, 6, 1), nn.ReLU()])
    expected = attr.DeepLift(model).attribute(image, target=1)[0].sum(0)
    found = one_map(model, image[0], 1, "deeplift", score="logit", sign="both")
    np.testing.assert_allclose(found, scaled(expected), atol=1e-4)


def test_deeplift_credits_a_saturated_unit_where_the_gradient_is_zero():
    model = nn.Sequential(nn.Flatten(), nn.Linear(3 * 24 * 32, 1), nn.ReLU())
    model[1].weight.data, model[1].bias.data = -torch.eye(1, 3 * 24 * 32), torch.ones(1)
    image = torch.full((3, 24, 32), 2.0)
    assert not one_map(model, image, 0, "gradient").any()
    assert np.array_equal(one_map(model, image, 0, "deeplift"), np.eye(1, 24 * 32).reshape(24, 32))


class Activation(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, features):
        return self.function(features)


def apply_relu_as_statement(features):
    features.relu_()
    return features


@pytest.mark.filterwarnings("ignore:Setting forward")
@pytest.mark.parametrize(
    ("function", "layer"),
    [
        (lambda features: nn.ReLU()(features), nn.ReLU()),
        (nn.functional.relu, nn.ReLU()),
        (apply_relu_as_statement, nn.ReLU()),
        (lambda features: features.clamp(min=0), nn.ReLU()),
        (lambda features: torch.sigmoid(input=features), nn.Sigmoid()),
        (lambda features: nn.functional.elu(features, inplace=True), nn.ELU()),
        (torch.Tensor.tanh, nn.Tanh()),
    ],
)
def test_deeplift_of_a_functional_activation_equals_captums_of_the_layer(function, layer):
    functional, modular, image = convnet(), convnet(), 3 * images(1).requires_grad_()
    functional[0][2], modular[0][2] = Activation(function), layer
    expected = attr.DeepLift(modular).attribute(image, target=1)[0].sum(0)
    actual = one_map(functional, image[0], 1, "deeplift", score="logit", sign="both")
    np.testing.assert_allclose(actual, scaled(expected), atol=1e-4)


@pytest.mark.parametrize(
    ("function", "operation"),
    [
        (lambda features: features * features.sigmoid(), "a product of two activations"),
        (lambda features: nn.functional.group_norm(features, 2), "`group_norm`"),
        (lambda features: features + 1e-4 * features**2, "`pow`"),
    ],
)
def test_deeplift_names_an_operation_without_a_rule_however_small_its_effect(function, operation):
    model = convnet()
    model[0][2] = Activation(function)
    with pytest.raises(InputError, match=rf"no rule for {operation} in 0\.2 \(Activation\)"):
        one_map(model, images()[0], 0, "deeplift")


def test_occlusion_of_a_linear_model_is_each_windows_sum_averaged_where_they_overlap():
    (model, weights), image = linear(), images()[0]
    total, covered = torch.zeros(24, 32), torch.zeros(24, 32)
    for top in range(0, 17, 4):
        for left in range(0, 25, 4):
            window = slice(top, top + 8), slice(left, left + 8)
            total[window] += (weights[2] * image).sum(0)[window].sum()
            covered[window] += 1
    options = {"window": 8, "stride": 4, "score": "logit", "sign": "both", "precision": "float32"}
    found = one_map(model, image, 2, "occlusion", **options)
    np.testing.assert_allclose(found, scaled(total / covered), atol=1e-5)


@pytest.mark.parametrize(("window", "stride"), [(8, 4), (7, 5), (5, 5), (24, 3), (1, 1)])
def test_occlusion_equals_captums_even_where_windows_overhang(window, stride):
    model, image = convnet(), 5 * images(1)
    expected = attr.Occlusion(lambda batch: model(batch).double().log_softmax(1)).attribute(
        image, (3, window, window), (3, stride, stride), target=1, perturbations_per_eval=64
    )
    options = {"window": window, "stride": stride, "sign": "both", "precision": "float32"}
    found = one_map(model, image[0], 1, "occlusion", **options)
    np.testing.assert_allclose(found, scaled(expected[0, 0]), atol=1e-3)


@pytest.mark.parametrize("method", ["gradient", "gradcam", "deeplift"])
def test_each_image_of_a_batch_keeps_its_own_class(method):
    model, some, classes = convnet(), 3 * images(5), [2, [0, 1], 0, [2, 1, 2], 1]
    options = {"score": "log_probability", "sign": "both", "precision": "float32"}
    alone = [one_map(model, *task, method, **options) for task in zip(some, classes, strict=True)]
    together = explainee.explain(model, some, classes, method, **options)
    np.testing.assert_allclose(together, alone, atol=1e-3)
    np.testing.assert_allclose(alone[3], one_map(model, some[3], [1, 2], method, **options))


@pytest.mark.parametrize("method", ["gradient", "integrated_gradients", "deeplift"])
def test_adding_a_function_to_every_logit_changes_no_default_map(method):
    shifted, image = convnet(), images()[0]
    shifted.register_forward_hook(lambda _, x, logits: logits + x[0][:, 0, :5].sum((1, 2))[:, None])
    maps = [one_map(model, image, 0, method) for model in (convnet(), shifted)]
    np.testing.assert_allclose(*maps, atol=2e-3)
    assert np.abs(one_map(shifted, image, 0, method, score="logit") - maps[0]).max() > 0.5


@pytest.mark.parametrize(("outputs", "label"), [(1, 0), (1, 1), (3, [0, 2])])
def test_cam_equals_gradcam_for_one_logit_and_for_a_group(outputs, label):
    model, image = convnet(outputs), images()[0]
    exact = {"sign": "both", "precision": "float32"}
    maps = [one_map(model, image, label, method, **exact) for method in ("cam", "gradcam")]
    assert maps[0].any()
    np.testing.assert_allclose(*maps, atol=1e-5)


def test_cam_refuses_a_head_that_is_not_linear_in_the_mean():
    model = convnet()
    model[1] = nn.AdaptiveMaxPool2d(1)
    with pytest.raises(InputError, match="Use `gradcam`"):
        one_map(model, images()[0], 0, "cam")


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({}, slice(0, 1)),
        ({"reg_tokens": 4}, slice(0, 1)),
        ({"class_token": False, "global_pool": "avg"}, slice(None)),
    ],
    ids=["class token", "registers", "pooled"],
)
def test_attention_and_rollout_by_hand(options, rows):
    model, image = vit(**options), images()[0]
    tokens, matrices = model._pos_embed(model.patch_embed(image[None])), []
    for block in model.blocks:
        query, key, _ = block.attn.qkv(block.norm1(tokens))[0].unflatten(1, (3, 2, 8)).unbind(1)
        matrices.append((torch.einsum("qhd,khd->hqk", query, key) / 8**0.5).softmax(2).mean(0))
        tokens = block(tokens)
    first, last = ((matrix + torch.eye(len(matrix))) / 2 for matrix in matrices)
    for method, matrix in (("attention", matrices[1]), ("rollout", last @ first)):
        grid = matrix[rows].mean(0)[-12:].reshape(1, 1, 3, 4)
        expected = nn.functional.interpolate(grid, (24, 32), mode="bilinear")[0, 0]
        np.testing.assert_allclose(one_map(model, image, 0, method), scaled(expected), atol=1e-4)


def test_torchvisions_fused_attention_gives_one_matrix_a_block():
    model = torchvision.models.VisionTransformer(32, 8, 3, 2, 16, 16)
    matrices = attention_matrices(Network(model, (32, 32), CPU), torch.randn(3, 32, 32))
    torch.testing.assert_close(torch.stack(matrices).sum(2), torch.ones(3, 17))


def swin():
    shape = {"img_size": (64, 96), "embed_dim": 16, "depths": (1, 1), "num_heads": (1, 1)}
    return timm.models.SwinTransformer(**shape, window_size=4, num_classes=3)


@pytest.mark.parametrize(
    "build",
    [
        lambda: timm.create_model("test_convnext", num_classes=3),
        lambda: timm.create_model("test_vit", img_size=(64, 96), num_classes=3, reg_tokens=4),
        swin,
    ],
    ids=["convnext", "vit with registers", "swin"],
)
def test_gradcam_keeps_a_hot_corner_in_its_corner(build):
    torch.manual_seed(0)
    image = torch.zeros(3, 64, 96)
    image[:, :16, -16:] = 3 * torch.randn(3, 16, 16)
    found = one_map(build(), image, 0, "gradcam", sign="both")
    row, column = np.unravel_index(np.abs(found - np.median(found)).argmax(), found.shape)
    assert row < 24
    assert column >= 72


def test_windowed_attention_is_refused():
    with pytest.raises(InputError, match="over the whole image"):
        one_map(swin(), torch.zeros(3, 64, 96), 0, "attention")


@pytest.mark.parametrize("window", [(2, 2, 0), (3, 2, 1), (3, 2, 0), (3, 1, 1), (2, 3, 1)])
@pytest.mark.parametrize("ceil_mode", [False, True])
def test_pairwise_maxima_are_max_pooling(window, ceil_mode):
    pool, batch = nn.MaxPool2d(*window, ceil_mode=ceil_mode), images()[..., :11, :12]
    torch.testing.assert_close(compute_max_pool(batch, *window, ceil_mode=ceil_mode), pool(batch))


def test_one_hot_pixel_gets_the_hottest_colour():
    values = np.eye(1, 6, 4, np.float32).reshape(2, 3)
    seen = overlay(np.zeros((2, 3, 3), np.uint8), values)
    assert seen[1, 1].tolist() == [176, 177, 114]  # 70% of inferno's pale yellow
    assert seen[values == 0].max() <= 2


def test_the_controls():
    step = torch.zeros(3, 24, 32)
    step[1, :, 20:] = 1
    blob = np.outer(*(np.exp(-8 * ((np.arange(n) + 0.5) / n - 0.5) ** 2) for n in (24, 32)))
    np.testing.assert_allclose(
        one_map(None, step, 0, "centre"), scaled(torch.tensor(blob)), 0, 1e-6
    )
    edges = one_map(None, step, 0, "edges")
    assert (edges[:, 19:21] > 0.999).all()
    assert not edges[:, :10].any()
    first, again, other = (one_map(None, image, 0, "random") for image in (step, step, -step))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


def test_a_users_function_gets_its_options_and_the_rule_for_signs():
    def power(model, image, outputs, exponent):
        return image[outputs].numpy() ** exponent

    image = images()[0]
    found = one_map(convnet(), image, 2, "function", call=power, options={"exponent": 3})
    np.testing.assert_allclose(found, scaled((image[2] ** 3).relu()), atol=1e-6)
