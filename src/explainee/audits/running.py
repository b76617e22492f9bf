"""Run an audit. Python users and the workflow both come through here."""

import pkgutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike, NDArray

from explainee.audits.listing import AUDITS, Audit
from explainee.audits.subject import Case, Classifier, Row, Subject
from explainee.errors import InputError
from explainee.explainers.arguments import (
    Classes,
    Images,
    ModelSource,
    parse_arguments,
    reset_torch_modes,
    split_model_options,
)
from explainee.explainers.kinds import NetworkMethod
from explainee.explainers.running import choose_precision, computed_method
from explainee.explainers.shown import shown_map
from explainee.seeds import parse_seed
from explainee.settings import checked
from explainee.stimuli.frame import Frame


def audit(
    model: ModelSource,
    images: Images,
    classes: Classes,
    explainer: str | Mapping[str, Any] | ArrayLike,
    audit: str,
    *,
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """One audit's measures, a row an image. The first three arguments are those of `explain`.

    `explainer` is a method's name, its options with a `method`, or for `deletion` also the maps.
    `mean` and `std` are those that the images were normalised by: by default those that a timm
    or named Hugging Face model publishes, or else ImageNet's.
    """
    with reset_torch_modes():
        model_options, options = split_model_options(options)
        settings = _settings(audit, options)
        seed = parse_seed(seed)
        arguments = parse_arguments(model, images, classes, model_options)
        batch, size, device = arguments.images, arguments.size, arguments.device
        given: Any = {"method": explainer} if isinstance(explainer, str) else explainer
        method = computed_method(dict(given)) if isinstance(given, Mapping) else None
        if not method and settings.explains_again:
            raise InputError("Give an explainer's name. Only `deletion` takes maps, one an image.")
        maps = [] if method else _parse_maps(given, len(batch))
        classifier = Classifier(
            arguments.get_model(),
            size,
            device,
            _parse_channel_values("mean", arguments.mean if mean is None else mean, batch.shape[1]),
            _parse_channel_values("std", arguments.std if std is None else std, batch.shape[1]),
            arguments.output_options,
        )
        subject = Subject(classifier, method, seed=seed)
        groups = arguments.get_groups(subject.network.adapter) if len(batch) else []
        if isinstance(method, NetworkMethod):
            precision, _ = choose_precision(subject.network, method)
            subject = Subject(subject.classifier, method, precision, seed)

        def cases() -> Iterator[Case]:
            for index, outputs in enumerate(groups):
                image = batch[index].to(device, torch.float32, copy=True)
                if method:
                    yield Case(image, outputs, (), subject.explain(image, outputs))
                else:
                    yield Case(image, outputs, (), shown_map(maps[index], Frame(*size)))

        return pd.DataFrame(audit_each(subject, cases(), settings))


def audit_each(subject: Subject, cases: Iterable[Case], settings: Audit) -> Iterator[Row]:
    blank = dict.fromkeys(settings.measures, np.nan)
    for row in pkgutil.resolve_name(settings.function)(subject, cases, settings):
        yield blank | row


def _parse_maps(maps: Any, image_count: int) -> list[NDArray[np.float64]]:
    with suppress(TypeError, ValueError):
        arrays = [np.asarray(m.detach().cpu() if torch.is_tensor(m) else m, float) for m in maps]
        if len(arrays) == image_count and all(a.ndim == 2 and np.isfinite(a).all() for a in arrays):
            return arrays
    raise InputError(
        f"`explainer` must be an explainer's name, or {image_count} maps of finite numbers, each "
        "of shape (H, W)."
    )


def _parse_channel_values(name: str, values: Any, channel_count: int) -> list[float]:
    with suppress(TypeError, ValueError):
        array = np.broadcast_to(np.asarray(values, float).ravel(), channel_count)
        if np.isfinite(array).all() and (name == "mean" or (array > 0).all()):
            return [float(value) for value in array]
    raise InputError(f"`{name}` is {values!r}. Give one number for each of the images' channels.")


def _settings(name: str, options: dict[str, Any]) -> Audit:
    if not isinstance(name, str) or name not in AUDITS:
        raise InputError(f"`audit` must be one of {', '.join(AUDITS)}.")
    return checked(AUDITS[name], options)
