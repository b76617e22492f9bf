import copy

import numpy as np
import pytest
import torch
from networks import FEW_MASKS, FOR_A_CONVNET, convnet, drawn, images, scaled
from torch import nn

import explainee
from explainee.classifiers.network import PIXELS_PER_BATCH
from explainee.errors import InputError
from explainee.explainers.masks import kernel_root, smooth_masks
from explainee.explainers.methods import BayesianTeaching

CPU = torch.device("cpu")


def masks(count):
    return drawn(smooth_masks(BayesianTeaching(), (32, 24), CPU), count)


def test_the_thin_root_reproduces_the_rbf_kernel():
    root, position = kernel_root(224, 22.4), np.arange(224)
    kernel = np.exp(-((position[:, None] - position) ** 2) / (2 * 22.4**2))
    np.testing.assert_allclose(root @ root.T, kernel, atol=1e-5)


def test_masks_keep_the_share_that_one_sd_above_the_mean_implies():
    assert masks(1000).mean() == pytest.approx(0.1587, abs=0.01)


@pytest.mark.parametrize(
    ("method", "options"),
    [*FOR_A_CONVNET.items(), ("rise", {"masks": 200}), ("rise", {"estimator": "plain"})],
)
def test_a_map_does_not_depend_on_the_batch_size(monkeypatch, method, options):
    model = convnet()
    model[3].weight.data *= 20  # so that the scores vary by far more than their rounding
    expected = explainee.explain(model, images(5), [0, 1, 2, 1, 0], method, **options)
    monkeypatch.setitem(PIXELS_PER_BATCH, "cpu", 0)
    found = explainee.explain(model, images(5), [0, 1, 2, 1, 0], method, **options)
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("outputs", [[1], [0, 2]])
def test_bayesian_teaching_is_the_probability_weighted_mean_mask(outputs):
    model, image = convnet(), images(1)
    weighted = sum(mask * model(image * mask).softmax(1)[0, outputs].sum() for mask in masks(24))
    maps = explainee.explain(
        model, image, [outputs], "bayesian_teaching", estimator="plain", **FEW_MASKS
    )
    np.testing.assert_allclose(maps[0], scaled(weighted), atol=1e-4)


def test_bayesian_teaching_finds_a_planted_object():
    weight = torch.zeros(3, 32, 32)
    weight[:, 4:10, 20:26] = 10 / 108
    model = nn.Sequential(nn.Flatten(), nn.Linear(3 * 32 * 32, 1))
    model[1].weight.data, model[1].bias.data = weight.reshape(1, -1), torch.tensor([-7.0])
    found = explainee.explain(model, torch.ones(1, 3, 32, 32), [1], "bayesian_teaching")[0]
    assert weight[0].flatten()[found.argmax()] > 0


@pytest.mark.parametrize("method", ["cam", "gradcam"])
def test_a_pooled_head_gives_its_weighted_feature_maps(method):
    model, batch = convnet(), images()
    model[3].weight.data[2] = torch.tensor([1, -1, 2, -0.5, 0.3, -1])
    cam = torch.einsum("c,nchw->nhw", model[3].weight[2], model[0](batch)).relu()
    resized = nn.functional.interpolate(cam[:, None], (24, 32), mode="bilinear")[:, 0]
    maps = explainee.explain(model, batch, [2, 2], method, precision="float32")
    np.testing.assert_allclose(maps, [scaled(one) for one in resized], atol=1e-5)


def test_a_cam_that_is_negative_everywhere_is_an_empty_map():
    model = convnet()
    model[3].weight.data[0] = -1
    assert not explainee.explain(model, images(1), [0], "gradcam").any()


@pytest.mark.parametrize(("method", "options"), FOR_A_CONVNET.items())
def test_a_map_is_its_own_and_the_model_is_left_as_found(method, options):
    model = convnet().train().half()
    state = copy.deepcopy(model.state_dict())
    generator_state = torch.get_rng_state()
    together = explainee.explain(model, images(), [1, 2], method, **options)
    alone = explainee.explain(model, images()[1:], [2], method, **options)
    assert together.dtype == np.float32
    assert np.array_equal(together[1], alone[0])
    assert model.training
    assert torch.equal(torch.get_rng_state(), generator_state)
    torch.testing.assert_close(model.state_dict(), state, atol=0, rtol=0)


def test_running_out_of_gpu_memory_shrinks_the_batch_and_keeps_the_map():
    def small_memory(_, inputs):
        if len(inputs[0]) > 5:
            raise torch.OutOfMemoryError

    cramped = convnet()
    cramped.register_forward_pre_hook(small_memory)
    maps = [
        explainee.explain(
            model, images(1), [0], "bayesian_teaching", masks=200, precision="float32"
        )
        for model in (cramped, convnet())
    ]
    np.testing.assert_allclose(*maps, atol=1e-4)


@pytest.mark.parametrize(
    ("classes", "method", "options", "message"),
    [
        ([0], "gradcam", {}, "must hold 2 class indices"),
        ([0, 3], "gradcam", {}, "contains index 3, but the model has 3 classes"),
        ([0, 0], "gradcam", {"layer": "nope"}, "no layer 'nope'"),
        ([0, 0], "bayesian_teaching", {"mask": 5}, "`mask`: Extra"),
        ([0, 0], "occlusion", {}, "larger than the image"),
        ([0, 0], "occlusion", {"window": 4, "stride": 5}, "would skip pixels"),
        ([0, 0], "rollout", {}, "need a vision transformer"),
        ([0, 0], "magic", {}, "must be one of"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(classes, method, options, message):
    with pytest.raises(InputError, match=message):
        explainee.explain(convnet(), images(), classes, method, **options)
