"""Set up a job that runs the network."""

from collections.abc import Sequence
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import torchvision
from numpy.typing import NDArray

from explainee.classifiers.card import Architecture
from explainee.classifiers.devices import device_name
from explainee.classifiers.loading import load_model
from explainee.classifiers.network import Network, normalised
from explainee.classifiers.probing import ModelInputError
from explainee.classifiers.uses import Use
from explainee.errors import InputError
from explainee.explainers.kinds import NetworkMethod
from explainee.explainers.methods import DeepShap
from explainee.files.text import read_json
from explainee.jobs.devices import job_device
from explainee.jobs.job import Job
from explainee.seeds import hash_rank
from explainee.stimuli.frame import Frame
from explainee.stimuli.images import framed, list_images


class NetworkJob:
    """The job's manifest, and the model that it describes."""

    def __init__(self, job: Job, use: Use = "scores") -> None:
        self.manifest = read_json(job.input["manifest"])
        self.frame = Frame(**self.manifest["frame"])
        self._architecture = Architecture(**self.manifest["architecture"])
        self.device, self._use = job_device(job), use

    def model(self) -> torch.nn.Module:
        return load_model(self._architecture, Path(self.manifest["weights"]))

    @cached_property
    def network(self) -> Network:
        model = self.model()
        try:
            return Network(
                model,
                self.frame.size,
                self.device,
                self._use,
                channel_count=len(self._architecture.mean),
                output_options=self._architecture.get_output_options(),
            )
        except ModelInputError as error:
            if self.frame.size == self._architecture.size:
                raise
            raise InputError(
                f"{self._architecture.name} does not run on {self.frame.size} pixels "
                f"({error.__cause__}). "
                "Give that size as `model.size`, or remove `frame.size`."
            ) from None

    def as_input(self, pixels: NDArray[np.uint8]) -> torch.Tensor:
        return normalised(pixels, self._architecture.mean, self._architecture.std)

    def with_background(self, method: NetworkMethod) -> NetworkMethod:
        return with_background(method, self.frame, self._architecture.mean, self._architecture.std)

    def about(self) -> dict[str, Any]:
        return self.setting() | {"precision": self.network.precision, "tuning": self.network.tuning}

    def setting(self) -> dict[str, Any]:
        libraries = [torch, torchvision, timm]
        if self._architecture.library == "transformers":
            libraries.append(import_module("transformers"))
        return {
            "device": device_name(self.device),
            "libraries": ", ".join(f"{lib.__name__} {lib.__version__}" for lib in libraries),
        }


def with_background(
    method: NetworkMethod, frame: Frame, mean: Sequence[float], std: Sequence[float]
) -> NetworkMethod:
    """Load as many images of a method's background folder as it will use."""
    if not (isinstance(method, DeepShap) and method.background):
        return method
    names = sorted(list_images(method.background), key=lambda n: hash_rank(method.seed, n))
    pixels = [framed(method.background / name, frame) for name in names[: method.samples]]
    images = torch.stack([normalised(one, mean, std) for one in pixels])
    return method.model_copy(update={"background": None, "background_images": images})
