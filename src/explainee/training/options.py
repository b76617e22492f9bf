"""The configuration's block `training`. It imports no torch, so that Snakemake starts fast."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Union

from pydantic import Field, PositiveFloat

from explainee.settings import Name, Settings

Epochs = Annotated[int, Field(ge=1, le=100_000)]


class Recipe(Settings):
    # `module:class`, built as class(options, classes). Its `fit` trains it.
    network: ClassVar[str]
    generative: ClassVar[bool] = False

    kind: str


class OnABackbone(Recipe):
    backbone: str = "resnet18.tv_in1k"
    """A convolutional network of timm's."""
    pretrained: bool = True
    stride: Literal[4, 8, 16, 32] = 16
    """The backbone is cut where a cell of its features spans so many pixels."""


class Frozen(OnABackbone):
    """A ridge classifier on the backbone's pooled features, as a baseline."""

    network = "explainee.training.classifiers:FrozenFeatures"

    kind: Literal["frozen"] = "frozen"
    stride: Literal[4, 8, 16, 32] = 32


class FineTuned(OnABackbone):
    epochs: Epochs = 12
    learning_rate: PositiveFloat = 3e-4


class Cnn(FineTuned):
    """Average pooling, and a linear layer."""

    network = "explainee.training.classifiers:Pooling"

    kind: Literal["cnn"] = "cnn"


class Attending(FineTuned):
    """The classifier sees only a weighted sum of local features (Jetley et al. 2018)."""

    network = "explainee.training.classifiers:AttentionPooling"

    kind: Literal["attention"] = "attention"


class ProtoPNet(FineTuned):
    """Evidence is likeness to patches of training images (Chen et al. 2019)."""

    network = "explainee.training.prototypes:PrototypeNetwork"

    kind: Literal["protopnet"] = "protopnet"
    prototypes: Annotated[int, Field(ge=1, le=100)] = 10
    """A class."""


class Generating(Recipe):
    generative = True

    size: Literal[16, 32, 64, 128] = 64
    """The side of its pictures."""


class Autoencoder(Generating):
    """An autoencoder without labels, and a linear classifier on its codes (Seah et al. 2018)."""

    network = "explainee.training.autoencoder:CodeClassifier"

    kind: Literal["autoencoder"] = "autoencoder"
    epochs: Epochs = 40


class Style(Generating):
    """A style-based generator, an encoder, and a classifier's output regressed on its `w`."""

    network = "explainee.training.style:StyleClassifier"

    kind: Literal["style"] = "style"
    steps: Epochs = 4000
    """Each on a batch of 16."""
    follows: Name
    """The trained classifier whose output it follows."""


RECIPES: dict[str, type[Recipe]] = {
    "cnn": Cnn,
    "attention": Attending,
    "protopnet": ProtoPNet,
    "frozen": Frozen,
    "autoencoder": Autoencoder,
    "style": Style,
}

if TYPE_CHECKING:
    AnyRecipe = Recipe
else:
    AnyRecipe = Annotated[Union[*RECIPES.values()], Field(discriminator="kind")]


class Shortcut(Settings):
    """Train each model again with a mark in the corner of one class, and see which maps show it."""

    marked: str
    """That class."""
    epochs: Epochs = 4
    """The most that a fine-tuned model gets, since a mark is soon learnt."""
    images: Annotated[int, Field(ge=1)] = 30
    """How many marked test images are explained."""


class Training(Settings):
    labels: Path
    """A table of image and label, and optionally split and group."""
    size: Annotated[int, Field(ge=16, le=1024, multiple_of=16)] = 128
    """The side of the models' input."""
    flips: bool = True
    """Whether left and right may be swapped in training."""
    models: Annotated[dict[Name, AnyRecipe], Field(min_length=1)]
    shortcut: Shortcut | None = None
