"""Fetch a published or user's model once, and build it again offline."""

import math
import pkgutil
from pathlib import Path
from typing import Any

import safetensors.torch
import timm
import torch
import torchvision
from torch import nn

from explainee.classifiers.card import Architecture, ModelCard
from explainee.classifiers.checkpoints import load_checkpoint
from explainee.classifiers.labels import as_classes, output_labels
from explainee.classifiers.network import Network
from explainee.classifiers.transformers_models import (
    build_transformers_model,
    describe_transformers_model,
    load_transformers_model,
)
from explainee.classifiers.uses import OutputOptions
from explainee.config.blocks import Model
from explainee.errors import InputError, require_type
from explainee.files.digests import file_digest
from explainee.files.user_code import load_function
from explainee.stimuli.frame import ResizeCrop

IMAGENET_CLASSES = 1000


def fetch_model(
    model: Model, weights: Path, encoding: str = "utf-8", factory_version: str = ""
) -> ModelCard:
    """Save the model's weights, so that later jobs need no network.

    `factory_version` changes with a factory's code, and with the files that it reads.
    """
    card, module = load_source(model, encoding, factory_version)
    architecture = card.architecture.model_copy(
        update={"weights_digest": save_weights(module, weights)}
    )
    return card.model_copy(update={"architecture": architecture})


def load_source(
    model: Model, encoding: str = "utf-8", factory_version: str = ""
) -> tuple[ModelCard, nn.Module]:
    """Load the configured model, and check its outputs against its labels."""
    if model.trained:
        return ModelCard.read(Path(model.trained, "card.json")), load_trained(model.trained)
    card = describe_model(model, encoding, factory_version)
    architecture = card.architecture
    if model.checkpoint:
        module = load_checkpoint(_build(architecture), model.checkpoint, architecture.name)
    elif model.library == "transformers":
        module = load_transformers_model(architecture)
    else:
        module = _pretrained(model, architecture)
    _check_outputs(module.eval(), architecture)
    return card, module


def describe_model(model: Model, encoding: str = "utf-8", factory_version: str = "") -> ModelCard:
    """Return the card of a model that no study trained, without loading its weights."""
    ids, names = output_labels(model.labels, encoding)
    fields: dict[str, Any]
    if model.factory:
        fields = {"name": model.factory, "library": "factory", "factory_digest": factory_version}
    elif model.library == "transformers":
        fields, published_labels = describe_transformers_model(model)
        ids, names = (ids, names) if model.labels else published_labels
    else:
        fields = _published(model)
    overrides = model.model_dump(
        include={"size", "mean", "std", *OutputOptions.model_fields}, exclude_defaults=True
    )
    if model.library == "transformers" and model.size not in (None, fields["size"]):
        overrides["transform"] = None
    architecture = Architecture.model_validate(fields | overrides | {"outputs": len(ids)})
    ids, names = as_classes(ids, names)
    return ModelCard(architecture=architecture, class_ids=ids, class_names=names)


def save_weights(module: nn.Module, path: Path) -> str:
    """Returns their digest."""
    tensors = {key: one.cpu().contiguous().clone() for key, one in module.state_dict().items()}
    path.write_bytes(safetensors.torch.save(tensors))
    return file_digest(path)


def load_trained(folder: str | Path) -> nn.Module:
    """A model from a study's `models/`. It takes images that are normalised as ImageNet's."""
    require_type("folder", folder, str | Path, "a path")
    if not Path(folder, "card.json").is_file():
        raise InputError(f"{folder} has no card.json. Name a directory in a study's `models/`.")
    card = ModelCard.read(Path(folder, "card.json"))
    return load_model(card.architecture, Path(folder, "weights.safetensors"))


def load_model(architecture: Architecture, weights: Path) -> nn.Module:
    module = _build(architecture)
    module.load_state_dict(safetensors.torch.load_file(weights))
    return module.eval()


def _torchvision_weights(name: str) -> torchvision.models.WeightsEnum:
    architecture, _, tag = name.partition(".")
    return torchvision.models.get_model_weights(architecture)[tag.upper() or "DEFAULT"]


def _published(model: Model) -> dict[str, Any]:
    try:
        if model.library == "timm":
            card = timm.get_pretrained_cfg(model.name, allow_unregistered=False)
            size, mean, std = card.input_size[:0:-1], card.mean, card.std
            published_outputs = card.num_classes
            transform = _get_timm_transform(card, model.size or size)
        else:
            weights = _torchvision_weights(model.name)
            steps = weights.transforms()
            size, mean, std = steps.crop_size * 2, steps.mean, steps.std
            published_outputs = len(weights.meta["categories"])
            transform = ResizeCrop(
                resize=max(model.size or size) * steps.resize_size[0] // size[0],
                interpolation=steps.interpolation.value,
            )
    except RuntimeError, ValueError, KeyError, AttributeError:
        raise InputError(
            f"The configuration, `model.name`: {model.library} has no classifier {model.name!r}. "
            "Write one like `resnet50.tv_in1k` (timm) or `resnet50.IMAGENET1K_V1` (torchvision)."
        ) from None
    if not model.checkpoint and published_outputs != IMAGENET_CLASSES:
        raise InputError(
            f"The configuration, `model.name`: {model.name} is not an ImageNet-1k classifier. "
            "Save its weights, and give them as `checkpoint` with their `labels`."
        )
    fields = {"name": model.name, "library": model.library, "transform": transform}
    return fields | {"size": size, "mean": mean, "std": std}


def _get_timm_transform(published: Any, size: tuple[int, int]) -> ResizeCrop | None:
    width, height = (math.floor(side / published.crop_pct) for side in size)
    if published.crop_mode == "squash":
        transform = ResizeCrop(resize=(width, height), interpolation=published.interpolation)
    elif published.crop_mode == "center" and width == height:
        transform = ResizeCrop(resize=width, interpolation=published.interpolation)
    else:
        return None
    return transform if transform.covers(size) else None  # a `crop_pct` above 1 pads


def _pretrained(model: Model, architecture: Architecture) -> nn.Module:
    module: nn.Module
    try:
        if model.library == "timm":
            module = timm.create_model(
                model.name, pretrained=True, **_get_timm_options(architecture)
            )
        else:
            weights = _torchvision_weights(model.name)
            module = torchvision.models.get_model(model.name.partition(".")[0], weights=weights)
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"The weights of {model.name} could not be fetched: {error}\n"
            "Check the connection, or give them as `model.checkpoint`."
        ) from None
    return module


def _build(architecture: Architecture) -> nn.Module:
    name, outputs = architecture.name, architecture.outputs
    module: nn.Module
    if architecture.library == "factory":
        module = load_function(name)()
        if not isinstance(module, nn.Module):
            raise InputError(f"{name} returned {type(module).__name__}. Return a torch module.")
    elif architecture.library == "trained":  # by name, so that no other job imports or watches it
        module = pkgutil.resolve_name("explainee.training.building:build")(
            architecture.recipe, outputs
        )
    elif architecture.library == "transformers":
        module = build_transformers_model(architecture)
    elif architecture.library == "timm":
        module = timm.create_model(name, num_classes=outputs, **_get_timm_options(architecture))
    else:
        name = name.partition(".")[0]
        options = _as_published(name, architecture.size)
        module = torchvision.models.get_model(name, num_classes=outputs, **options)
    return module


def _get_timm_options(architecture: Architecture) -> dict[str, Any]:
    options: dict[str, Any] = {"in_chans": len(architecture.mean)}
    # A transformer's position embeddings are built for one size.
    if timm.get_pretrained_cfg(architecture.name).fixed_input_size:
        options["img_size"] = architecture.size[::-1]
    return options


def _as_published(name: str, size: tuple[int, int]) -> dict[str, Any]:
    """Options that torchvision sets only when it loads the weights itself."""
    if name.startswith("vit_"):
        return {"image_size": size[0]}
    options: dict[str, dict[str, Any]] = {
        "maxvit_t": {"input_size": size[::-1]},
        "googlenet": {"transform_input": True, "aux_logits": False, "init_weights": False},
        "inception_v3": {"transform_input": True, "init_weights": False},
    }
    return options.get(name, {})


def _check_outputs(module: nn.Module, architecture: Architecture) -> None:
    network = Network(
        module,
        architecture.size,
        torch.device("cpu"),
        "scores",
        tune=False,
        channel_count=len(architecture.mean),
        output_options=architecture.get_output_options(),
    )
    outputs = network.adapter.output_count
    if outputs != architecture.outputs:
        raise InputError(
            f"{architecture.name} has {outputs} outputs, but there are {architecture.outputs} "
            "labels. List one an output in `model.labels`."
        )
