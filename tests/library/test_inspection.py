import numpy as np
import pytest
import timm
import torch
from networks import convnet, images
from scipy.spatial.distance import cdist

from explainee.classifiers.network import Network
from explainee.errors import InputError
from explainee.inspection.activations import activations, stages
from explainee.inspection.projections import project
from explainee.inspection.search import mismatch, search

CPU = torch.device("cpu")


def test_pca_is_the_svd_and_a_plane_is_wholly_trusted():
    generator = np.random.default_rng(0)
    features = generator.normal(size=(30, 2)) @ generator.normal(size=(2, 9)) + 5
    left, sizes, _ = np.linalg.svd(features - features.mean(axis=0))
    places, trusted = project(features, "pca", 0)
    np.testing.assert_allclose(abs(places), abs(left[:, :2] * sizes[:2]), atol=1e-9)
    assert trusted == 1


@pytest.mark.parametrize("method", ["tsne", "umap"])
def test_planted_clusters_stay_apart(method):
    generator, cluster = np.random.default_rng(0), np.arange(45) % 3
    places, trusted = project(generator.normal(size=(45, 20)) + 30 * np.eye(20)[cluster], method, 0)
    assert (cluster[cdist(places, places).argsort(axis=1)[:, 1]] == cluster).all() and trusted > 0.9


def test_inverting_an_invertible_linear_layer_returns_the_image():
    original = images(2)[..., :4, :4]
    mixing = torch.linalg.qr(torch.randn(48, 48, generator=torch.Generator().manual_seed(0)))[0]
    error = mismatch(lambda some: some.flatten(1) @ (mixing * torch.linspace(1, 2, 48)), original)
    found = search(error, original, 600, smoothing=0, pixel_weight=0)
    torch.testing.assert_close(found, original, atol=1e-3, rtol=0)


def test_maximising_a_linear_score_meets_the_sixth_power():
    slopes = images(1)[..., :4, :4]
    found = search(lambda some: -(slopes * some).mean(), slopes, 600, smoothing=0, pixel_weight=1)
    expected = slopes.sign() * (slopes.abs() * 2**6 / 6) ** (1 / 5)
    torch.testing.assert_close(found, expected, atol=5e-3, rtol=0)


def test_any_layer_and_the_last_features():
    model = convnet()
    network = Network(model, (32, 24), CPU, "anything")
    torch.testing.assert_close(activations(network, "0")(images()), model[0](images()))
    torch.testing.assert_close(activations(network, None)(images()), model[:3](images()))
    with pytest.raises(InputError, match="no layer 'trunk'"):
        activations(network, "trunk")
    resnet, vit = (
        stages(Network(timm.create_model(name), (160, 160), CPU, "anything"))
        for name in ("test_resnet", "test_vit")
    )
    assert resnet[1:] == ["layer1", "layer2", "layer3", "layer4"]
    assert 3 <= len(vit) <= 5 and vit[-1].startswith("blocks.")
