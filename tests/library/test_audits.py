"""Each audit finds a planted answer, and fails the control that it should fail."""

import numpy as np
import pytest
import timm
import torch
from networks import convnet, images, linear
from scipy.stats import spearmanr
from torch import nn

import explainee
from explainee.audits.agreement import rank_correlations, top_overlap, within_outline
from explainee.classifiers.network import IMAGENET_MEAN, IMAGENET_STD
from explainee.errors import InputError

EXACT = {"precision": "float32"}


def watching_a_square():
    """Class 0 is the brightness of one 12 × 8 patch, an eighth of the image."""
    model, weights = linear()
    weights.zero_()[0, :, 12:, 8:16] = 1 / 48
    model[1].bias.data = torch.tensor([-3.0, 0, 0])
    return model, weights[0, 0].numpy() > 0


def in_colour_range(count=2):
    colours = torch.rand(count, 3, 24, 32, generator=torch.Generator().manual_seed(0))
    mean, std = (torch.tensor(one)[:, None, None] for one in (IMAGENET_MEAN, IMAGENET_STD))
    return (colours - mean) / std


def deeper():
    torch.manual_seed(0)
    layers = [nn.Conv2d(3, 32, 3, 2, 1), nn.ReLU(), nn.Conv2d(32, 96, 3, 2, 1), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(96, 3)).eval()


def test_deletion_and_insertion_of_a_planted_square():
    (model, square), bright = watching_a_square(), torch.ones(1, 3, 24, 32)
    seen, unseen = (np.exp(logit) / (np.exp(logit) + 2) for logit in (3, -3))
    right, backward, blind = (
        explainee.audit(model, bright, [0], explainer, "deletion", steps=8, **EXACT).iloc[0]
        for explainer in ([square], [~square], "random")
    )
    # The first of eight steps moves the whole square.
    assert right["deletion"] == pytest.approx((seen + 15 * unseen) / 16, rel=1e-5)
    assert right["insertion"] == pytest.approx((15 * seen + unseen) / 16, rel=1e-5)
    assert backward["faithfulness"] == pytest.approx(-right["faithfulness"], rel=1e-5)
    assert blind["faithfulness"] < right["faithfulness"] - 0.2


@pytest.mark.parametrize("steps", [2, 7, 16])
def test_deletion_equals_a_plain_loop(steps):
    model, (image,), values = convnet(), images(1), np.random.default_rng(0).permutation(24 * 32)
    found = explainee.audit(
        model, image[None], [[0, 2]], [values.reshape(24, 32)], "deletion", steps=steps, **EXACT
    )
    counts = np.ceil(np.arange(steps + 1) * values.size / steps)
    top = torch.tensor(values.max() - values < counts[:, None]).reshape(-1, 1, 24, 32)
    for measure, kept in (("deletion", ~top), ("insertion", top)):
        curve = model(image * kept).softmax(1)[:, [0, 2]].sum(1).detach()
        assert found[measure][0] == pytest.approx(np.trapezoid(curve) / steps, abs=1e-6)


def test_randomisation_passes_the_gradient_and_fails_an_edge_detector():
    model, before = linear()[0], linear()[1].clone()
    gradient, edges = (
        explainee.audit(model, images(), [0, 1], one, "randomisation")
        for one in ("gradient", "edges")
    )
    assert gradient.to_numpy().max() < 0.12  # 3.3 SD of a correlation among 768 pixels
    np.testing.assert_allclose(edges, 1)
    assert torch.equal(model[1].weight.flatten(), before.flatten())


def test_attention_does_not_notice_a_scrambled_head():
    torch.manual_seed(0)
    vit = timm.create_model("test_vit", img_size=(64, 64), num_classes=3).eval()
    found = explainee.audit(vit, torch.randn(1, 3, 64, 64), [0], "attention", "randomisation")
    assert found["scrambled_head"][0] == pytest.approx(1)
    assert found["scrambled_all"][0] < 0.9
    attacked = explainee.audit(vit, torch.zeros(1, 3, 64, 64), [0], "rollout", "fragility").iloc[0]
    assert attacked["attack_through"] == "rollout"
    assert attacked["attack_overlap"] < 0.5


def test_a_linear_models_gradient_cannot_be_moved_but_noise_moves_a_random_map():
    method = {"method": "gradient", "score": "logit", **EXACT}
    found = explainee.audit(linear()[0], in_colour_range(), [0, 1], method, "fragility")
    assert (found[["noise_overlap", "attack_overlap"]] == 1).all(axis=None)
    noise = explainee.audit(linear()[0], in_colour_range(), [0, 1], "random", "fragility")
    assert noise["noise_overlap"].mean() < 0.3


@pytest.mark.parametrize("method", ["gradient", "integrated_gradients", "gradcam"])
def test_the_attack_beats_noise_within_its_ball_and_keeps_the_answer(method):
    model, pictures = deeper(), in_colour_range(3)
    answers = model(pictures).argmax(1)
    found = explainee.audit(model, pictures, answers, {"method": method, **EXACT}, "fragility")
    assert found["attack_overlap"].mean() < found["noise_overlap"].mean() - 0.2
    attacked = torch.tensor(np.stack(found["attacked_image"]))
    original = pictures.permute(0, 2, 3, 1) * torch.tensor(IMAGENET_STD) + torch.tensor(
        IMAGENET_MEAN
    )
    assert (attacked - original).abs().max() == pytest.approx(8 / 255, abs=1e-5)
    normalised = (attacked - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_STD)
    assert torch.equal(model(normalised.permute(0, 3, 1, 2)).argmax(1), answers)


def test_an_attack_that_always_changes_the_answer_has_no_result(monkeypatch):
    model, pictures = deeper(), in_colour_range(1)
    monkeypatch.setattr(
        "explainee.audits.fragility._answer", lambda _, case, image: torch.equal(case.image, image)
    )
    found = explainee.audit(model, pictures, [0], "gradient", "fragility", steps=2).iloc[0]
    assert np.isnan(found["attack_overlap"])
    assert "changed the AI’s answer" in found["note"]


@pytest.mark.parametrize(
    ("options", "least"),
    [
        ({"method": "gradient", "score": "logit"}, 0.999),
        ({"method": "integrated_gradients", "score": "logit"}, 0.98),
        ({"method": "deeplift", "score": "logit"}, 0.98),
        ({"method": "occlusion", "score": "logit", "window": 2}, 0.9),
        ({"method": "gradcam"}, 0.8),  # on a grid of 6 × 8
        ({"method": "cam"}, 0.8),
    ],
    ids=str,
)
def test_a_shift_of_the_logits_forges_any_map_of_a_logit(options, least):
    found = explainee.audit(deeper(), images(), [0, 1], options | EXACT, "logit_shift")
    assert found["forged"].min() > least
    assert found["probability_change"].max() < 1e-5


@pytest.mark.parametrize("method", ["gradient", "integrated_gradients", "gradcam", "occlusion"])
def test_maps_of_the_log_probability_are_immune(method):
    options = {"method": method, "score": "log_probability", **EXACT}
    options |= {"window": 8} if method == "occlusion" else {}
    found = explainee.audit(deeper(), images(), [0, [1, 2]], options, "logit_shift")
    assert found["unshifted"].min() > 0.999


def test_rank_correlations_are_scipys_with_ties():
    maps = list(np.random.default_rng(0).integers(0, 5, (3, 6, 7)).astype(float))
    expected = spearmanr(np.reshape(maps, (3, -1)), axis=1).statistic
    np.testing.assert_allclose(rank_correlations(maps), expected)
    assert rank_correlations([maps[0], 0 * maps[0]])[0, 1] == 0


def test_pointing_and_mass_of_a_planted_peak():
    outline, values = np.zeros((2, 10, 10))
    outline[:5, :4], values[1, 1], values[7:, 0] = 1, 1, 0.5
    assert within_outline(values, outline) == {"pointing": 1, "mass_inside": 0.4}
    assert within_outline(values[::-1, ::-1], outline) == {"pointing": 0, "mass_inside": 0}
    assert within_outline(0 * values, outline) == {"pointing": 0.2, "mass_inside": 0.2}
    assert (top_overlap(values, values), top_overlap(values, values[::-1, ::-1])) == (1, 0)


@pytest.mark.parametrize(
    ("explainer", "audit", "options", "message"),
    [
        ("gradient", "sanity", {}, "must be one of deletion"),
        ("gradient", "deletion", {"steps": 1}, "`steps`"),
        (np.ones((2, 24, 32)), "fragility", {}, "Only `deletion` takes maps"),
    ],
)
def test_a_bad_call_is_refused(explainer, audit, options, message):
    with pytest.raises(InputError, match=message):
        explainee.audit(convnet(), images(), [0, 1], explainer, audit, **options)


def test_colours_follow_a_timm_models_own_normalisation_and_a_wrong_one_is_refused():
    model, options = deeper(), {"steps": 2}
    colours = torch.rand(1, 3, 24, 32, generator=torch.Generator().manual_seed(0))
    given = model, 8 * colours - 4, [0], "edges", "fragility"
    with pytest.raises(InputError, match="colours outside 0 to 255"):
        explainee.audit(*given, **options)
    published = {"mean": (0.5,) * 3, "std": (0.125,) * 3}
    expected = explainee.audit(*given, **published, **options)["noise_overlap"][0]
    model.pretrained_cfg = published
    assert explainee.audit(*given, **options)["noise_overlap"][0] == expected < 1
