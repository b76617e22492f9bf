"""Hugging Face classifiers, and each library's own evaluation transform."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers
from architectures import VIT_SHAPE
from PIL import Image
from pydantic_core import to_jsonable_python
from skimage import data

import explainee
from explainee.classifiers.card import study_frame
from explainee.classifiers.loading import describe_model, fetch_model, load_model
from explainee.classifiers.network import normalised
from explainee.config.blocks import Framing, Model
from explainee.errors import InputError
from explainee.explainers.shown import shown_map
from explainee.stimuli.frame import Frame, ResizeCrop

pytestmark = pytest.mark.usefixtures("here")
LABELS = ["bee", "ant", "wasp"]
IMAGES = [
    Image.fromarray(data.coffee()).resize(size) for size in [(333, 250), (241, 500), (99, 98)]
]


def preprocess(card, image):
    frame = study_frame(Framing(fit="published"), card)
    frame = Frame(**to_jsonable_python(frame))  # as a job reads it from its manifest
    return normalised(
        np.asarray(frame.picture(image)), card.architecture.mean, card.architecture.std
    )


@pytest.mark.parametrize(
    "name", ["resnet18.a1_in1k", "resnet50.tv_in1k", "convnext_base.fb_in22k_ft_in1k_384"]
)
def test_published_fit_equals_timms_transform(name):
    options = timm.data.resolve_data_config(pretrained_cfg=asdict(timm.get_pretrained_cfg(name)))
    card = describe_model(Model(name=name))
    for image in IMAGES:
        expected = timm.data.create_transform(**options)(image)
        torch.testing.assert_close(preprocess(card, image), expected)


@pytest.mark.parametrize("name", ["resnet50.IMAGENET1K_V2", "swin_t.IMAGENET1K_V1"])
def test_published_fit_equals_torchvisions_transform(name):
    architecture, tag = name.split(".")
    transform = torchvision.models.get_model_weights(architecture)[tag].transforms()
    card = describe_model(Model(name=name, library="torchvision"))
    for image in IMAGES:
        torch.testing.assert_close(preprocess(card, image), transform(image))


def test_points_and_imported_maps_follow_the_published_crop():
    frame, values = Frame(32, 32, ResizeCrop(resize=40)), np.zeros((80, 162))
    values[30:32, 58:60] = 1
    # Half the size, less offsets of 24.5, which rounds to even, and 4.
    assert frame.points(np.array([[59.0, 31.0]]), (162, 80)).tolist() == [[5.5, 11.5]]
    assert np.argwhere(shown_map(values, frame, (162, 80)) == 1).tolist() == [[11, 5]]
    assert np.array_equal(shown_map(np.eye(32), frame), np.eye(32))


def save_model(processor, model_class=transformers.ViTForImageClassification, **options):
    torch.manual_seed(0)
    options |= {"id2label": dict(enumerate(LABELS)), "initializer_range": 0.2}
    model = model_class(transformers.ViTConfig(image_size=48, **VIT_SHAPE, **options)).eval()
    model.save_pretrained("model")
    processor.save_pretrained("model")
    return model


SIZE = {"height": 48, "width": 48}
PROCESSORS = {
    "ViT": {"size": SIZE, "image_mean": [0.1, 0.2, 0.3]},
    "DeiT": {"size": {"height": 55, "width": 55}, "crop_size": SIZE},
    "ConvNext": {"size": {"shortest_edge": 48}, "crop_pct": 0.9},
    "Bit": {"size": {"shortest_edge": 53}, "crop_size": SIZE},
    "MobileViT": {"size": {"shortest_edge": 53}, "crop_size": SIZE},  # BGR, and not normalised
}


@pytest.mark.parametrize("name", PROCESSORS)
def test_transformers_model_reloads_with_its_own_preprocessing_and_labels(name):
    processor = getattr(transformers, f"{name}ImageProcessorPil")(**PROCESSORS[name])
    original = save_model(processor)
    card = fetch_model(Model(name="model", library="transformers"), Path("weights"))
    card = type(card).model_validate_json(card.model_dump_json())
    Path("model").rename("moved")
    model = load_model(card.architecture, Path("weights"))
    assert card.class_ids == LABELS
    for image in IMAGES:
        expected = original(**processor(image, return_tensors="pt")).logits
        actual = model(preprocess(card, image)[None]).logits
        torch.testing.assert_close(actual, expected, atol=1e-4, rtol=0)


def test_explain_takes_a_directory_with_paths_and_labels():
    processor = transformers.ViTImageProcessor(**PROCESSORS["ViT"])
    model = save_model(processor)
    IMAGES[0].save("image.png")
    batch = processor(IMAGES[:2], return_tensors="pt")["pixel_values"]
    for method in ("gradcam", "rollout"):
        expected = explainee.explain(model, batch, [1, 2], method, precision="float32")
        actual = explainee.explain(
            "model", ["image.png", IMAGES[1]], ["Ant", 2], method, precision="float32"
        )
        assert expected.any()
        np.testing.assert_allclose(actual, expected, atol=0.02)


def test_multilabel_configuration_is_recognised():
    save_model(transformers.ViTImageProcessor(size=SIZE), problem_type="multi_label_classification")
    card = describe_model(Model(name="model", library="transformers"))
    assert card.architecture.output == "multilabel_logits"


def test_backbone_without_a_trained_head_is_refused():
    save_model(transformers.ViTImageProcessor(size=SIZE), transformers.ViTModel)
    with pytest.raises(InputError, match=r"no weights for classifier\.bias"):
        fetch_model(Model(name="model", library="transformers"), Path("weights"))


def test_directory_without_a_model_is_refused():
    Path("empty").mkdir()
    with pytest.raises(InputError, match="empty cannot be loaded as a Hugging Face"):
        explainee.explain("empty", IMAGES, [0, 0, 0], "gradcam")


def test_hub_model_is_pinned_to_a_commit_and_has_imagenets_synsets():
    card = describe_model(
        Model(name="microsoft/resnet-50", library="transformers", revision="main")
    )
    assert len(card.architecture.revision) == 40
    assert card.classes({}).id("tabby") == "n02123045"
    assert card.architecture.transform == ResizeCrop(
        resize=256, interpolation="bicubic", rounding="down"
    )
