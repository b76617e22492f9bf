"""A model gives the plain model's results however it is written, or is refused with the cause."""

import copy
import subprocess
import sys
import threading
from collections import namedtuple
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from captum import attr
from networks import FOR_A_CONVNET, convnet, images, scaled
from torch import nn
from torch.nn.utils import parametrizations, prune

import explainee
from explainee.audits.listing import AUDITS
from explainee.classifiers.network import Network
from explainee.classifiers.predictions import classify
from explainee.classifiers.uses import OutputOptions
from explainee.errors import InputError

CPU = torch.device("cpu")
EXACT = {"sign": "both", "precision": "float32"}
NETWORK_METHODS = {name: options for name, options in FOR_A_CONVNET.items() if name != "random"}
NamedOutput = namedtuple("NamedOutput", "logits aux_logits")


class CustomForward(nn.Module):
    def __init__(self, model, run):
        super().__init__()
        self.model, self.run = model, run
        self.eval()

    def forward(self, batch):
        return self.run(self.model, batch)


def compute_maps(model, method, batch=None, **options):
    batch = images() if batch is None else batch
    return explainee.explain(
        model, batch, [0, 1], method, **NETWORK_METHODS[method] | EXACT | options
    )


def compute_probabilities(model, **options):
    network = Network(model, (32, 24), CPU, "scores", output_options=OutputOptions(**options))
    return torch.stack(
        [
            network.scorer([index], "probability")(images())
            for index in range(network.adapter.class_count)
        ],
        dim=1,
    ).float()


def run_without_gradients(model, batch, context=torch.no_grad):
    with context():
        features = model[:3](batch)
    return model[3](features.clone())


def return_features_first(model, batch):
    features = model[:3](batch)
    return features, model[3](features)


def run_unused_branch_last(model, batch):
    logits = model(batch)
    return {"logits": logits, "map": model.unused(batch)}


def build_model_with_unused_branch():
    model = convnet()
    model.unused = nn.Conv2d(3, 2, 3)
    model.forward = partial(run_first_layers, model)
    return CustomForward(model, run_unused_branch_last)


def run_first_layers(model, batch):
    return model[3](model[2](model[1](model[0](batch))))


def build_uncopyable_model():
    model = convnet()
    model.lock, model[0].batches = threading.Lock(), (batch for batch in ())
    model.cache = {"features": [model[0](images())]}
    return model


def build_pruned_model():
    model = convnet()
    prune.identity(model[0][0], "weight")
    parametrizations.weight_norm(model[3])
    return model


def build_inference_model():
    with torch.inference_mode():
        return convnet()


def build_custom_forward(run):
    return lambda: CustomForward(convnet(), run)


EQUIVALENT_MODELS = {
    "dictionary": build_custom_forward(lambda model, x: {"size": x.shape, "out": model(x)}),
    "tuple with a map": build_custom_forward(lambda model, x: (x * 2, model(x), None)),
    "tuple with features": build_custom_forward(return_features_first),
    "named tuple": build_custom_forward(lambda model, x: NamedOutput(model(x), x.mean((2, 3)))),
    "attribute": build_custom_forward(lambda model, x: SimpleNamespace(logits=model(x))),
    "unused branch": build_model_with_unused_branch,
    "squeezed": build_custom_forward(lambda model, x: model(x).squeeze()),
    "softmax": lambda: nn.Sequential(convnet(), nn.Softmax(1)),
    "log-softmax": build_custom_forward(lambda model, x: torch.log_softmax(model(x), -1)),
    "log of softmax": build_custom_forward(lambda model, x: model(x).softmax(1).log()),
    "in place": build_custom_forward(lambda model, x: model(x.sub_(1) + 1)),
    "no_grad": build_custom_forward(run_without_gradients),
    "inference_mode": build_custom_forward(
        partial(run_without_gradients, context=torch.inference_mode)
    ),
    "built in inference mode": build_inference_model,
    "uncopyable": build_uncopyable_model,
    "pruned": build_pruned_model,
    "data parallel": lambda: nn.DataParallel(convnet()),
    "compiled": lambda: torch.compile(convnet()),
}


@pytest.mark.parametrize("name", EQUIVALENT_MODELS)
def test_equivalent_model_gives_the_plain_models_maps(name, subtests):
    model, batch = EQUIVALENT_MODELS[name](), images()
    for method in NETWORK_METHODS:
        with subtests.test(method=method):
            expected = compute_maps(convnet(), method)
            np.testing.assert_allclose(compute_maps(model, method, batch), expected, atol=2e-3)
            assert torch.equal(batch, images())


@pytest.mark.parametrize("name", ["dictionary", "no_grad", "uncopyable", "softmax"])
@pytest.mark.parametrize("audit", [name for name in AUDITS if name != "attention"])
def test_equivalent_model_gives_the_plain_models_audit(name, audit):
    options = {"deletion": {"precision": "float32"}, "fragility": {"steps": 2}}.get(audit, {})
    explainer = {"method": "gradcam", **EXACT}
    expected, actual = (
        explainee.audit(model, images() / 4, [1, 2], explainer, audit, **options)
        for model in (convnet(), EQUIVALENT_MODELS[name]())
    )
    if (name, audit) == ("softmax", "logit_shift"):
        assert actual["note"].str.contains("returns probabilities").all()
    else:
        measures = [*AUDITS[audit].measures]
        np.testing.assert_allclose(actual[measures], expected[measures], atol=1e-4)


def test_saturated_softmax_keeps_its_logits():
    model = convnet()
    model[3].weight.data *= 1e4
    assert (model(images()).softmax(1) == 0).any()
    actual = compute_maps(nn.Sequential(model, nn.Softmax(1)), "gradient")
    np.testing.assert_allclose(actual, compute_maps(model, "gradient"), atol=1e-4)


@pytest.mark.parametrize(
    ("run", "options"),
    [
        (lambda model, x: (model(x).softmax(1) + model(-x).softmax(1)) / 2, {}),
        (
            lambda model, x: model(x).exp() / model(x).exp().sum(1, True),
            {"output": "probabilities"},
        ),
        (lambda model, x: model(x).sigmoid(), {}),
        (lambda model, x: model(x).sigmoid_(), {}),
        (
            lambda model, x: (model(x).sigmoid() + model(-x).sigmoid()) / 2,
            {"output": "multilabel_probabilities"},
        ),
    ],
    ids=["ensemble", "explicit softmax", "sigmoids", "in place", "ensemble of sigmoids"],
)
def test_probabilities_are_the_models_own(run, options):
    model = CustomForward(convnet(), run)
    torch.testing.assert_close(compute_probabilities(model, **options), model(images()))


def test_single_sigmoid_gives_two_classes():
    model = nn.Sequential(convnet(1), nn.Sigmoid())
    positive = model(images())
    torch.testing.assert_close(compute_probabilities(model), torch.cat([1 - positive, positive], 1))


def test_multilabel_group_has_the_probability_of_any_member():
    model, image = convnet(4), 5 * images(1)
    network = Network(
        model, (32, 24), CPU, output_options=OutputOptions(output="multilabel_logits")
    )
    probabilities = model(image.requires_grad_()).double().sigmoid()[0]
    expected = 1 - (1 - probabilities[[0, 2, 3]]).prod()
    assert network.scorer([0, 2, 3], "probability")(image).item() == pytest.approx(expected.item())
    trial = {"trial": "t", "image": "i", "truth": "group", "foil": "single"}
    (decision,) = classify(
        network, [trial], {"group": [0, 2, 3], "single": [1]}, lambda _: image[0]
    )
    assert decision["probability_truth"] == pytest.approx(expected.item())
    assert decision["probability_foil"] == pytest.approx(probabilities[1].item())
    gradient = torch.autograd.grad(expected.log(), image)[0][0].sum(0)
    actual = explainee.explain(
        model, image, [[0, 2, 3]], "gradient", output="multilabel_logits", **EXACT
    )
    np.testing.assert_allclose(actual[0], scaled(gradient), atol=1e-4)


def test_small_positive_logits_are_not_taken_for_probabilities():
    model = convnet()
    model[3].weight.data *= 1e-6
    model[3].bias.data = torch.tensor([0.2, 0.3, 0.5])
    torch.testing.assert_close(compute_probabilities(model), model(images()).softmax(1))


def test_pooled_relu_is_read_as_logits_even_where_it_is_zero():
    model = convnet()[:3]
    model[0][1].weight.data[:] = 0
    model[0][1].bias.data = torch.tensor([0.5, -1, -1, -1, -1, -1])
    torch.testing.assert_close(compute_probabilities(model), model(images()).softmax(1))


@pytest.mark.parametrize(
    ("run", "options", "message"),
    [
        (lambda model, x: (model(x).tanh() + 1) / 2, {}, "Set `output` to `logits`"),
        (lambda model, x: 100 * model(x).softmax(1), {}, "Set `output` to `logits`"),
        (lambda model, x: model(x), {"output": "probabilities"}, "Correct `output`"),
        (lambda model, x: (model(x), x.mean((2, 3))), {}, "Set `output_key`.*0 or 1"),
        (lambda model, x: (model(x),), {"output_key": "scores"}, "Set `output_key`.*: 0"),
        (lambda model, x: model[0](x), {}, r"shape \(1, 6, 6, 8\)"),
        (lambda model, x: model(x).argmax(1), {}, "torch.int64"),
        (lambda model, x: {"map": model[0](x)}, {}, "without a tensor of class scores"),
        (
            lambda model, x: model(x[:, :2]),
            {},
            "fails on an image of 32 × 24 pixels with 3 channels",
        ),
        (lambda model, x: model(x).detach(), {}, "has no gradient.*`detach"),
    ],
)
def test_ambiguous_or_unusable_output_is_refused(run, options, message):
    with pytest.raises(InputError, match=message):
        compute_maps(CustomForward(convnet(), run), "gradient", **options)


def test_output_key_selects_the_scores():
    model = CustomForward(convnet(), lambda model, x: (x.mean((2, 3)), model(x)))
    np.testing.assert_allclose(
        compute_maps(model, "gradient", output_key=1),
        compute_maps(convnet(), "gradient"),
        atol=1e-5,
    )


def test_forward_pass_through_numpy_suits_methods_without_gradients():
    model = CustomForward(convnet(), lambda model, x: model(torch.from_numpy(x.numpy())))
    for method in ("occlusion", "gradcam"):
        np.testing.assert_allclose(
            compute_maps(model, method), compute_maps(convnet(), method), atol=1e-3
        )


def test_closure_over_the_original_is_detected():
    model = convnet()
    original_forward = model.forward
    model.forward = lambda batch: original_forward(batch)
    np.testing.assert_allclose(
        compute_maps(model, "gradient"), compute_maps(convnet(), "gradient"), atol=1e-5
    )
    with pytest.raises(InputError, match="cannot be read in a copy"):
        explainee.audit(model, images(), [0, 1], "gradient", "randomisation")
    with pytest.raises(InputError, match=r"Call `model\.eval\(\)`"):
        compute_maps(model.train(), "gradient")
    assert torch.equal(model[0][1].running_mean, convnet()[0][1].running_mean)


def test_layer_that_merges_weights_on_eval_leaves_the_original_unchanged():
    class MergingLinear(nn.Linear):
        def train(self, mode=True):
            self.weight.data += self.training - mode
            return super().train(mode)

    model = convnet()
    model[3] = MergingLinear(6, 3)
    expected = model[3].weight.clone()
    compute_maps(model, "gradient")
    assert torch.equal(model[3].weight, expected)


@pytest.mark.parametrize("method", NETWORK_METHODS)
def test_grey_model_gives_the_map_of_its_colour_twin(method):
    grey, colour = convnet(), convnet()
    grey[0][0].weight = nn.Parameter(colour[0][0].weight.sum(1, keepdim=True))
    grey[0][0].in_channels = 1
    batch = nn.functional.interpolate(images()[:, :1, :3, :4], (24, 32), mode="bilinear")
    options = {"smoothgrad": {"noise": 1e-9}}.get(method, {})
    maps = []
    for model, channel_count in ((grey, 1), (colour, 3)):
        inputs = batch.expand(-1, channel_count, -1, -1)
        options |= {"background_images": inputs.flip(3)} if method == "deep_shap" else {}
        maps.append(compute_maps(model, method, inputs, **options))
    np.testing.assert_allclose(*maps, atol=2e-3)


@pytest.mark.parametrize("audit", [name for name in AUDITS if name != "attention"])
def test_grey_model_can_be_audited(audit):
    model = convnet()
    model[0][0] = nn.Conv2d(1, 6, 4, stride=4)
    options = {"steps": 2} if audit == "fragility" else {}
    table = explainee.audit(model, images()[:, :1] / 4, [0, 1], "gradient", audit, **options)
    assert table[[*AUDITS[audit].measures]].notna().all(axis=None)


@pytest.mark.parametrize("layer", ["0.0", "0.1"])
def test_named_layers_gradcam_is_not_changed_by_folding(layer):
    model, batch = convnet(), images(1)
    expected = attr.LayerGradCam(model, model.get_submodule(layer)).attribute(batch, target=1)
    expected = nn.functional.interpolate(expected, (24, 32), mode="bilinear")[0, 0]
    actual = explainee.explain(model, batch, [1], "gradcam", layer=layer, **EXACT)[0]
    np.testing.assert_allclose(actual, scaled(expected), atol=1e-4)


def test_failure_of_the_optimized_model_falls_back_to_the_plain_one():
    def run(model, batch):
        if len(batch) > 2 and not batch.is_contiguous():
            raise RuntimeError("needs a contiguous batch")
        return model(batch)

    actual = compute_maps(CustomForward(convnet(), run), "occlusion")
    np.testing.assert_allclose(actual, compute_maps(convnet(), "occlusion"), atol=1e-4)


@pytest.mark.filterwarnings("ignore:Input Tensor 0")
def test_users_function_gets_the_model_as_written():
    def compute_lrp(model, image, outputs):
        assert image.is_contiguous()
        assert model.model[0](image[None]).requires_grad
        return attr.LRP(model).attribute(image[None], target=outputs[0])

    model = CustomForward(convnet(), lambda model, x: model[3](model[:2](x).flatten(1)))
    model.model[2] = nn.ReLU()  # unused; Captum has no rule for `nn.Flatten`
    batch = images(1).contiguous(memory_format=torch.channels_last)
    expected = compute_lrp(copy.deepcopy(model), images(1)[0], [1])[0].sum(0)
    actual = explainee.explain(model, batch, [1], "function", call=compute_lrp, sign="both")
    np.testing.assert_allclose(actual[0], scaled(expected), atol=1e-5)


PRECISION_SCRIPT = """
import torch, explainee
from torch import backends

owners = [backends, backends.cudnn.conv, backends.cuda.matmul, backends.mkldnn.matmul]
model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(192, 2))
seen = set()
model.register_forward_hook(lambda *_: seen.update(owner.fp32_precision for owner in owners))

def check_settings():
    before = [owner.fp32_precision for owner in owners]
    explainee.explain(model, torch.randn(1, 3, 8, 8), [0], "gradient")
    assert [owner.fp32_precision for owner in owners] == before
    assert seen == {"ieee"}

check_settings()
backends.fp32_precision = "ieee"
assert backends.cuda.matmul.fp32_precision == "ieee"  # it still inherits
check_settings()
torch.set_float32_matmul_precision("medium")
check_settings()
assert torch.get_float32_matmul_precision() == "medium"
backends.cudnn.conv.fp32_precision = "tf32"
check_settings()
"""


def test_users_precision_settings_are_suspended_and_restored():
    result = subprocess.run(
        [sys.executable, "-c", PRECISION_SCRIPT], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    "context", [torch.no_grad, torch.inference_mode, partial(torch.autocast, "cpu")]
)
def test_callers_mode_changes_no_map(context):
    model = convnet()
    expected = compute_maps(model, "gradient")
    with context():
        actual = compute_maps(model, "gradient", images())
    assert np.array_equal(actual, expected)
