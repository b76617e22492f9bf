"""Models of other libraries, inputs and outputs, through the whole workflow."""

import shutil

import numpy as np
import pandas as pd
import torch
import transformers
from architectures import VIT_SHAPE
from PIL import Image
from studies import CLASSES, Page, Study

from explainee.files.arrays import Shards

GRADCAM = {"explainers": {"cam": {"method": "gradcam", "precision": "float32"}}}
GREY_FACTORY = """
from torch import nn

class Classifier(nn.Sequential):
    def forward(self, images):
        return {"scores": super().forward(images).sigmoid()}

def build():
    return Classifier(nn.Conv2d(1, 4, 8, 8), nn.ReLU(), nn.Flatten(), nn.Linear(48, 3))
"""


def save_transformers_model(directory, seed):
    torch.manual_seed(seed)
    labels = dict(enumerate(CLASSES))
    config = transformers.ViTConfig(
        image_size=48, id2label=labels, initializer_range=0.3, **VIT_SHAPE
    )
    model = transformers.ViTForImageClassification(config).eval()
    processor = transformers.ConvNextImageProcessorPil(size={"shortest_edge": 48}, crop_pct=0.9)
    model.save_pretrained(directory)
    processor.save_pretrained(directory)
    return lambda image: model(**processor(image, return_tensors="pt")).logits[0].softmax(0)


def assert_probabilities_equal(study, predict):
    design = pd.read_csv(study.results / "tables/design.csv")
    expected = [
        predict(Image.open(study.folder / "images" / image))[CLASSES.index(truth)].item()
        for image, truth in zip(design["image"], design["truth"], strict=True)
    ]
    np.testing.assert_allclose(design["probability_truth"], expected, rtol=1e-3)


def test_transformers_directory_with_its_published_fit(unstarted, tmp_path):
    study = unstarted
    predict = save_transformers_model(study.folder / "model", seed=0)
    model = {"name": "model", "library": "transformers"}
    study.configure(model=model, frame={"fit": "published"}, resamples=100, **GRADCAM)
    study.run("all", "archive")
    assert_probabilities_equal(study, predict)
    assert all(values.any() for values in Shards(study.results / "maps/cam").values())
    description = "shorter side of 53 pixels (bicubic interpolation) and centre-cropped to 48 × 48"
    assert description in Page(study.results / "report.html").text

    shutil.unpack_archive(study.results / "archive.zip", tmp_path / "archive")
    archived = Study(tmp_path / "archive/tiny")
    archived.run("results/tiny/tables/trials.csv")
    expected = study.table("trials").drop(
        columns=["probability_truth", "probability_foil", "top_is_truth"]
    )
    pd.testing.assert_frame_equal(archived.table("trials"), expected, rtol=1e-5, check_like=True)

    predict = save_transformers_model(study.folder / "model", seed=1)
    study.run("results/tiny/tables/design.csv")
    assert_probabilities_equal(study, predict)


def test_grey_multilabel_model_that_returns_a_dictionary(unstarted):
    study, namespace = unstarted, {}
    (study.folder / "net.py").write_text(GREY_FACTORY)
    exec(GREY_FACTORY, namespace)
    torch.manual_seed(0)
    model = namespace["build"]()
    torch.save(model.state_dict(), study.folder / "weights.pt")
    options = {"factory": "net.py:build", "size": [32, 24], "mean": [0.5], "std": [0.25]}
    files = {"checkpoint": "weights.pt", "labels": "labels.txt"}
    study.configure(model=options | files, frame={}, **GRADCAM)
    study.run("results/tiny/tables/design.csv", "maps")

    def predict(image):
        pixels = np.array(image.resize((32, 24), Image.Resampling.BILINEAR).convert("L"))
        return model((torch.tensor(pixels)[None, None] / 255 - 0.5) / 0.25)["scores"][0]

    assert_probabilities_equal(study, predict)
    assert Shards(study.results / "maps/cam")["t0"].shape == (24, 32)
