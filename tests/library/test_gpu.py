"""A GPU gives the processor's maps. `make gpu` runs these."""

from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from lesions import QUICK, examples
from networks import FOR_A_CONVNET, convnet, images

import explainee
from explainee.attention.encoders import TextClassifier
from explainee.audits.listing import AUDITS
from explainee.classifiers.network import probe_image
from explainee.training.building import trained
from explainee.training.classifiers import dev_auc

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize(("method", "options"), FOR_A_CONVNET.items())
def test_in_float32(method, options):
    options = options | ({} if method == "random" else {"precision": "float32"})
    models = convnet(), convnet().cuda()
    maps = [explainee.explain(model, images(), [1, 2], method, **options) for model in models]
    np.testing.assert_allclose(*maps, atol=1e-3)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        *((name, {"masks": 200, "estimator": "plain"}) for name in ("bayesian_teaching", "rise")),
        *((name, {"samples": 200}) for name in ("lime", "kernel_shap")),
        *((name, {}) for name in ("occlusion", "gradcam", "gradient", "smoothgrad")),
        ("integrated_gradients", {}),
    ],
)
def test_by_default_on_a_real_network(method, options):
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    image = probe_image((224, 224)).flip(2)[None]
    label = model(image).argmax(1)
    exact = explainee.explain(model, image, label, method, precision="float32", **options)
    found = explainee.explain(model.cuda(), image, label, method, **options)
    assert np.corrcoef(exact.ravel(), found.ravel())[0, 1] >= 0.99


@pytest.mark.parametrize("audit", [name for name in AUDITS if name != "attention"])
@pytest.mark.parametrize("method", ["gradcam", "gradient", "edges"])
def test_audits(audit, method):
    explainer = {"method": method} | ({} if method == "edges" else {"precision": "float32"})
    options = {"deletion": {"precision": "float32"}, "fragility": {"steps": 2}}.get(audit, {})
    found = [
        explainee.audit(model, images() / 4, [1, 2], explainer, audit, **options)
        for model in (convnet(), convnet().cuda())
    ]
    # One of the 15 top pixels may differ by rounding.
    tolerance = 0.07 if audit == "fragility" else 1e-3
    np.testing.assert_allclose(*(one[[*AUDITS[audit].measures]] for one in found), atol=tolerance)


@pytest.mark.parametrize("encoder", ["bilstm", "average"])
def test_the_tests_of_attention(encoder):
    model, found = TextClassifier(encoder, torch.randn(9, 12), 2).double().requires_grad_(False), []
    for device in ("cpu", "cuda"):
        items = list(model.to(device).embedding.weight.split([5, 4]))
        found.append(explainee.probe_attention(model.read, items, steps=20).select_dtypes("number"))
    np.testing.assert_allclose(*found, atol=1e-6)


@pytest.mark.parametrize("kind", ["cnn", "attention", "protopnet", "autoencoder"])
def test_training(kind):
    data = replace(examples(), device=torch.device("cuda"))
    options = {"size": 16, "epochs": 25} if kind == "autoencoder" else QUICK
    assert dev_auc(trained({"kind": kind, **options}, data), data) > 0.9
