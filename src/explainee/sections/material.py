"""What a section works on, and what it gives."""

from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from numpy.typing import NDArray
from torch import Tensor

from explainee.classifiers.card import ModelCard, study_frame
from explainee.classifiers.loading import load_model
from explainee.classifiers.network import IMAGENET_MEAN, IMAGENET_STD, Network, normalised
from explainee.classifiers.uses import Use
from explainee.config.blocks import Framing
from explainee.files.digests import unchanged
from explainee.jobs.devices import job_device
from explainee.jobs.job import Job
from explainee.seeds import hash_rank
from explainee.stimuli.images import framed
from explainee.training.examples import Examples


class Made(NamedTuple):
    table: pd.DataFrame
    figure: Figure
    words: dict[str, Any] = {}  # noqa: RUF012 - for the template


class Material:
    def __init__(self, job: Job) -> None:
        self.job, self.device, self.seed = job, job_device(job), job.settings["seed"]
        self.names: list[str] = job.settings["models"]
        self.folders = {n: p.parent for n, p in zip(self.names, job.inputs["weights"], strict=True)}

    def card(self, name: str) -> ModelCard:
        return ModelCard.read(self.folders[name] / "card.json")

    def model(self, name: str) -> Any:
        model = load_model(self.card(name).architecture, self.folders[name] / "weights.safetensors")
        return model.to(self.device).requires_grad_(False)

    def network(self, name: str, use: Use = "named_layers") -> Network:
        card = self.card(name)
        return Network(
            self.model(name),
            study_frame(self.job.setting("frame", Framing), card).size,
            self.device,
            use,
            channel_count=len(card.architecture.mean),
            output_options=card.architecture.get_output_options(),
        )

    @cached_property
    def examples(self) -> Examples:
        return Examples.stored(self.job.input["examples"].parent, self.device)

    def test_places(self, most: int, target: int | None = None) -> NDArray[np.intp]:
        """Test images, chosen by seed."""
        table = self.examples.table.query("split == 'test'")
        images = table["image"] if target is None else table["image"][table["target"] == target]
        ranks = images.map(lambda image: hash_rank("section", self.seed, image))
        return ranks.sort_values().index[:most].to_numpy()

    @cached_property
    def trials(self) -> pd.DataFrame:
        """One for each image, in an order that the seed decides."""
        trials = pd.read_parquet(self.job.input["trials"]).drop_duplicates("image")
        ranks = trials["image"].map(lambda image: hash_rank("section", self.seed, image))
        return trials.loc[ranks.sort_values().index].reset_index(drop=True)

    def images(self, name: str, trials: pd.DataFrame) -> Tensor:
        card, folder = self.card(name), Path(self.job.settings["images"])
        frame, kind = study_frame(self.job.setting("frame", Framing), card), card.architecture
        paths = (
            unchanged(folder / one, digest)
            for one, digest in trials[["image", "digest"]].to_numpy()
        )
        images = [normalised(framed(path, frame), kind.mean, kind.std) for path in paths]
        return torch.stack(images).to(self.device)


def as_pixels(
    image: Tensor, mean: Any = IMAGENET_MEAN, std: Any = IMAGENET_STD
) -> NDArray[np.uint8]:
    colours = image.detach().expand(3, -1, -1).permute(1, 2, 0).cpu().numpy() * std + mean
    return np.asarray((255 * colours.clip(0, 1)).round(), np.uint8)
