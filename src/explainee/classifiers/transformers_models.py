"""Hugging Face image classifiers, by hub name or directory. Remote code is never run."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from torch import nn

from explainee.classifiers.card import Architecture
from explainee.classifiers.labels import Labels, parse_model_labels
from explainee.classifiers.network import PROBE
from explainee.config.blocks import Model
from explainee.errors import InputError
from explainee.stimuli.frame import Frame, ResizeCrop

# Landscape and portrait, with odd margins, so that the rounding of a crop shows.
TEST_IMAGE_SIZES = (403, 301), (250, 377), (331, 200)
MAX_PIXEL_ERROR = 2  # of 255: Pillow and torchvision round a resized image differently
OMITTED_KEYS = {"id2label", "label2id", "_name_or_path"}  # of a configuration; the card has these


@contextmanager
def _import_transformers(model_name: str) -> Iterator[Any]:
    """Yield the library, and turn its errors about a model into messages."""
    try:
        transformers = import_module("transformers")
    except ImportError:
        raise InputError(
            "This model needs a further package. Run `pip install transformers`."
        ) from None
    try:
        yield transformers
    except InputError:
        raise
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise InputError(
            f"{model_name} cannot be loaded as a Hugging Face image classifier "
            f"({str(error).strip().splitlines()[0][:300]}). Check the name or directory, "
            "`revision` and the connection."
        ) from None


def describe_transformers_model(model: Model) -> tuple[dict[str, Any], Labels]:
    """Return the fields of the model's `Architecture`, and its labels, without its weights."""
    with _import_transformers(model.name) as transformers:
        commit = _resolve_commit(model)
        source = {"revision": commit or None, "trust_remote_code": False}
        config = transformers.AutoConfig.from_pretrained(model.name, **source)
        processor = transformers.AutoImageProcessor.from_pretrained(model.name, **source)
        preprocessing = _measure_preprocessing(processor)
    fields = {
        "name": model.name,
        "library": "transformers",
        "revision": commit,
        "recipe": {key: value for key, value in config.to_dict().items() if key not in OMITTED_KEYS}
        | {"num_labels": config.num_labels},
    }
    if config.problem_type == "multi_label_classification":
        fields["output"] = "multilabel_logits"
    labels = parse_model_labels([config.id2label[index] for index in range(config.num_labels)])
    return fields | preprocessing, labels


def _resolve_commit(model: Model) -> str:
    """Return the hub commit that `revision` names, so that every file comes from the same one."""
    if Path(model.name).is_dir():
        return ""
    return Path(hf_hub_download(model.name, "config.json", revision=model.revision)).parent.name


def load_transformers_model(architecture: Architecture) -> nn.Module:
    """Return the model with its published weights."""
    with _import_transformers(architecture.name) as transformers:
        module, report = transformers.AutoModelForImageClassification.from_pretrained(
            architecture.name,
            revision=architecture.revision or None,
            trust_remote_code=False,
            dtype=torch.float32,
            output_loading_info=True,
        )
    if missing := sorted(report["missing_keys"]):
        raise InputError(
            f"{architecture.name} has no weights for {', '.join(missing[:3])}, so they would be "
            "random. Use a model that was trained for image classification."
        )
    return _apply_channel_order(module, architecture)


def build_transformers_model(architecture: Architecture) -> nn.Module:
    """Return the model with random weights, without the network."""
    with _import_transformers(architecture.name) as transformers:
        config_class = transformers.CONFIG_MAPPING[architecture.recipe["model_type"]]
        module = transformers.AutoModelForImageClassification.from_config(
            config_class.from_dict(dict(architecture.recipe)), dtype=torch.float32
        )
    return _apply_channel_order(module, architecture)


def _apply_channel_order(module: nn.Module, architecture: Architecture) -> nn.Module:
    if architecture.takes_bgr:
        module.register_forward_pre_hook(lambda _, inputs: inputs[0].flip(1))
    return module


def _measure_preprocessing(processor: Any) -> dict[str, Any]:
    """Derive the normalisation from what `processor` does, as its options differ by model."""
    means = getattr(processor, "image_mean", None)
    mode = "L" if means is not None and np.size(means) == 1 and np.ndim(means) else "RGB"

    def preprocess(image: Image.Image) -> np.ndarray:
        pixels = np.array(image.convert(mode)).reshape(image.height, image.width, -1)
        batch = processor(pixels, input_data_format="channels_last", return_tensors="pt")
        return np.asarray(batch["pixel_values"][0].double())

    black, white, red = (
        preprocess(Image.new("RGB", (256, 256), colour)) for colour in ("black", "white", "red")
    )
    channel_count, height, width = black.shape
    offsets, ranges = black[:, height // 2, width // 2], (white - black)[:, height // 2, width // 2]
    takes_bgr = channel_count == 3 and (red - black).mean(axis=(1, 2)).argmax() == 2
    order = slice(None, None, -1 if takes_bgr else 1)

    def compute_pixel_error(transform: ResizeCrop, image: Image.Image) -> float:
        expected = 255 * (preprocess(image).transpose(1, 2, 0) - offsets) / ranges
        actual = np.atleast_3d(
            np.asarray(Frame(width, height, transform).picture(image.convert(mode)))
        )
        if expected.shape != actual.shape:
            return np.inf
        return float(np.quantile(np.abs(expected[..., order] - actual), 0.999))

    with PROBE.open("rb") as file:
        images = [Image.open(file).resize(size) for size in TEST_IMAGE_SIZES]
    transforms = (
        transform
        for transform in _list_transforms(processor, (width, height))
        if all(compute_pixel_error(transform, image) <= MAX_PIXEL_ERROR for image in images)
    )
    return {
        "size": (width, height),
        "mean": (-offsets / ranges)[order].round(6).tolist(),
        "std": (1 / ranges)[order].round(6).tolist(),
        "takes_bgr": bool(takes_bgr),
        "transform": next(transforms, None),
    }


def _list_transforms(processor: Any, size: tuple[int, int]) -> Iterator[ResizeCrop]:
    """Yield each way in which image processors read their `size` option."""
    stated = dict(getattr(processor, "size", None) or {})
    resizes: list[int | tuple[int, int]] = [size]
    if stated.get("height"):
        resizes.append((stated["width"], stated["height"]))
    if shorter_side := stated.get("shortest_edge"):
        crop_fraction = getattr(processor, "crop_pct", None) or 224 / 256
        resizes += [shorter_side, int(shorter_side / crop_fraction)]
    resample = getattr(processor, "resample", Image.Resampling.BILINEAR)
    interpolation = Image.Resampling(resample).name if isinstance(resample, int) else resample.name
    for resize in resizes:
        for rounding in ("down", "nearest"):
            options = {"interpolation": interpolation.lower().removesuffix("_exact")}
            yield ResizeCrop.model_validate({"resize": resize, "rounding": rounding, **options})
