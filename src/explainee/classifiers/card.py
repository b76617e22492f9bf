"""What other stages need to know about a model, without loading it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError

from explainee.classifiers.uses import OutputOptions
from explainee.config.blocks import Framing
from explainee.errors import InputError
from explainee.stimuli.classes import Classes
from explainee.stimuli.frame import DEFAULT_SIZE, Frame, ResizeCrop


class Architecture(OutputOptions):
    """All that decides the model's outputs."""

    name: str
    library: Literal["timm", "torchvision", "transformers", "factory", "trained"]
    revision: str = ""  # the commit on the Hugging Face hub
    outputs: int
    size: tuple[int, int]
    mean: tuple[float, ...]
    std: tuple[float, ...]
    takes_bgr: bool = False
    transform: ResizeCrop | None = None  # None if it publishes none that a frame can express
    weights_digest: str = ""
    factory_digest: str = ""
    recipe: dict[str, Any] = Field({})  # a trained model's options, or a Hugging Face configuration

    def get_output_options(self) -> OutputOptions:
        return OutputOptions(output=self.output, output_key=self.output_key)


class ModelCard(BaseModel):
    format: Literal[1] = 1
    architecture: Architecture
    class_ids: list[str]
    class_names: list[list[str]]

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError:
            raise InputError(f"{path} is damaged, or of a later explainee. Check both.") from None

    def classes(self, groups: Mapping[str, Sequence[str]]) -> Classes:
        return Classes(self.class_ids, self.class_names, groups)


def study_frame(framing: Framing, card: ModelCard | None) -> Frame:
    size = framing.size or (card.architecture.size if card else DEFAULT_SIZE)
    fit = framing.fit
    if fit == "published":
        assert card
        if not (transform := card.architecture.transform):
            raise InputError(
                f"The evaluation transform of {card.architecture.name} is not a resize and a "
                "centre crop, so it cannot be reproduced. Set `frame.fit` to `stretch`, `crop` or "
                "`pad`, or in Python give the images as a normalised tensor."
            )
        if size != card.architecture.size:
            raise InputError(
                f"The configuration, `frame.size`: with `fit: published` the frame is the model's "
                f"input size, {card.architecture.size}. Remove `frame.size`."
            )
        return Frame(*size, transform)
    if isinstance(fit, ResizeCrop) and not fit.covers(size):
        raise InputError(
            f"The configuration, `frame.fit.resize`: {fit.resize} is smaller than the frame, "
            f"{size}."
        )
    return Frame(*size, fit)
