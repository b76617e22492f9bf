"""Validate the arguments that `explain` and `audit` share."""

import pkgutil
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageOps
from torch import Tensor, nn

from explainee.classifiers.adapter import ModelAdapter
from explainee.classifiers.card import ModelCard, study_frame
from explainee.classifiers.network import get_default_normalization, normalised
from explainee.classifiers.uses import OutputOptions
from explainee.config.blocks import Framing, Model
from explainee.errors import InputError
from explainee.settings import checked
from explainee.stimuli.classes import Classes as ClassLabels
from explainee.stimuli.images import convert_to_rgb, load_image

ModelSource = nn.Module | str | PathLike[str]
Images = Tensor | Sequence[str | PathLike[str] | Image.Image]
Classes = Sequence[int | str | Sequence[int]] | Tensor | NDArray[np.integer]

MODEL_OPTIONS = {*OutputOptions.model_fields, "revision"}
MAX_NORMALISED_VALUE = 32  # white, where the standard deviation is as low as 0.03


@dataclass(frozen=True)
class Arguments:
    model: Any
    images: Tensor
    groups: list[list[int]]
    """Each image's output indices, as given."""
    output_options: OutputOptions
    mean: Sequence[float]
    std: Sequence[float]

    @property
    def size(self) -> tuple[int, int]:
        return self.images.shape[3], self.images.shape[2]

    @property
    def device(self) -> torch.device:
        return next(self.get_model().parameters(), self.images).device

    def get_model(self) -> nn.Module:
        if not isinstance(self.model, nn.Module):
            raise InputError(
                f"`model` is a {type(self.model).__name__}. Give a `torch.nn.Module`, or the name "
                "or directory of a Hugging Face classifier."
            )
        return self.model

    def get_groups(self, adapter: ModelAdapter) -> list[list[int]]:
        """Return each image's distinct output indices, checked against the model's outputs."""
        if any(len(row) == adapter.class_count and max(row) <= 1 for row in self.groups):
            raise InputError(
                "`classes` looks one-hot: it has a 0 or 1 for each of the model's "
                f"{adapter.class_count} classes. Give indices, such as `classes.argmax(1)`."
            )
        adapter.check_outputs(self.groups)
        return [sorted(set(group)) for group in self.groups]


@contextmanager
def reset_torch_modes() -> Iterator[None]:
    """Suspend the caller's `no_grad`, `inference_mode` and `autocast`."""
    with (
        torch.inference_mode(False),
        torch.enable_grad(),
        torch.autocast("cpu", enabled=False),
        torch.autocast("cuda", enabled=False),
    ):
        yield


def split_model_options(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the keyword arguments that describe the model, and the others."""
    model_options = {name: value for name, value in options.items() if name in MODEL_OPTIONS}
    return model_options, {name: options[name] for name in options if name not in MODEL_OPTIONS}


def parse_arguments(model: Any, images: Any, classes: Any, options: dict[str, Any]) -> Arguments:
    card: ModelCard | None = None
    if isinstance(model, str | PathLike):
        source = checked(Model, {"name": str(model), "library": "transformers", **options})
        # Resolved by name, because importing timm and transformers takes seconds.
        card, model = pkgutil.resolve_name("explainee.classifiers.loading:load_source")(source)
    if card and not isinstance(images, Tensor | np.ndarray):
        images = _load_images(images, card)
    _check_images(images)
    mean: Sequence[float]
    std: Sequence[float]
    if card:
        mean, std = card.architecture.mean, card.architecture.std
        output_options = card.architecture.get_output_options()
    else:
        published = getattr(model, "pretrained_cfg", {})
        default_mean, default_std = get_default_normalization(images.shape[1])
        is_published = len(published.get("mean", ())) == images.shape[1]
        mean = published["mean"] if is_published else default_mean
        std = published["std"] if is_published else default_std
        output_options = checked(OutputOptions, options)
    groups = _parse_classes(classes, len(images), card)
    return Arguments(model, images.detach(), groups, output_options, mean, std)


def _load_images(sources: Any, card: ModelCard) -> Tensor:
    is_list = isinstance(sources, Sequence) and not isinstance(sources, str) and len(sources) > 0
    if not is_list or not all(isinstance(item, str | PathLike | Image.Image) for item in sources):
        raise InputError("`images` must be a list of paths or PIL images, or a normalised tensor.")
    frame, architecture = study_frame(Framing(fit="published"), card), card.architecture
    images = []
    for source in sources:
        if isinstance(source, Image.Image):
            image = convert_to_rgb(ImageOps.exif_transpose(source), "An image")
        else:
            image = load_image(Path(source))
        pixels = np.asarray(frame.picture(image))
        images.append(normalised(pixels, architecture.mean, architecture.std))
    return torch.stack(images)


def _check_images(images: Any) -> None:
    if not isinstance(images, Tensor) or images.ndim != 4 or images.shape[1] not in (1, 3):
        shape = f" of shape {tuple(images.shape)}" if hasattr(images, "shape") else ""
        raise InputError(
            "`images` must be a torch tensor of shape (N, 3, H, W) or (N, 1, H, W), and is a "
            f"{type(images).__name__}{shape}."
        )
    if not images.is_floating_point():
        raise InputError("`images` must be floating point, and normalised as the model expects.")
    if not images.numel():
        return
    lowest, highest = images.detach().aminmax()
    if not (lowest.isfinite() and highest.isfinite()):
        raise InputError("`images` has a value that is not finite. Check it for NaN.")
    if lowest >= 0 and highest > MAX_NORMALISED_VALUE:
        raise InputError(
            f"`images` ranges from {lowest:.0f} to {highest:.0f}, like pixels from 0 to 255. "
            "Divide by 255, and normalise them as the model expects. If the model takes 0 to 255, "
            "divide all the same, and wrap it in a module that multiplies by 255."
        )


def _parse_classes(classes: Any, image_count: int, card: ModelCard | None) -> list[list[int]]:
    entries = classes.tolist() if hasattr(classes, "tolist") else classes
    is_ordered = hasattr(entries, "__len__") and not isinstance(entries, str | Mapping | Set)
    if not is_ordered or len(entries) != image_count:
        raise InputError(f"`classes` must hold {image_count} class indices, one for each image.")
    labels = card.classes({}) if card else None
    return [_parse_class(entry, labels) for entry in entries]


def _parse_class(entry: Any, labels: ClassLabels | None) -> list[int]:
    if labels and isinstance(entry, str):
        return labels.outputs(entry)
    value = entry.tolist() if hasattr(entry, "tolist") else entry
    items = list(value) if isinstance(value, list | tuple | range | Set) else [value]
    indices = [item.tolist() if hasattr(item, "tolist") else item for item in items]
    if not indices or any(type(index) is not int or index < 0 for index in indices):
        raise InputError(
            f"`classes` must hold class indices, and contains {value!r:.60}. Give each image an "
            "integer from 0, or a list of them; not a name, Boolean, mask or probability."
        )
    return indices
