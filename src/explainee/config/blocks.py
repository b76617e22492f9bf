"""The smaller blocks of a study of images."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import (
    Discriminator,
    Field,
    PositiveInt,
    StringConstraints,
    Tag,
    create_model,
    model_validator,
)

from explainee.audits.listing import AUDITS
from explainee.classifiers.uses import OutputOptions
from explainee.files.user_code import Entry
from explainee.seeds import hash_rank
from explainee.settings import Name, Settings
from explainee.stimuli.frame import ResizeCrop

Side = Annotated[int, Field(ge=8, le=4096)]
Share = Annotated[float, Field(ge=0, le=1)]  # of a pixel's full brightness
Spread = Annotated[float, Field(gt=0, le=1)]
Shape = Discriminator(lambda value: "<block>" if isinstance(value, dict | Settings) else "<text>")
File = Annotated[Path, Tag("<text>")]
Fit = Annotated[
    Annotated[Literal["stretch", "crop", "pad", "published"], Tag("<text>")]
    | Annotated[ResizeCrop, Tag("<block>")],
    Shape,
]
Checksum = Annotated[
    str,
    StringConstraints(
        pattern=r"^(?i:md5:[0-9a-f]{32}|sha1:[0-9a-f]{40}|sha256:[0-9a-f]{64})$", to_lower=True
    ),
]


class Download(Settings):
    """A zip or tar archive on the web."""

    url: Annotated[str, StringConstraints(pattern=r"^https?://")]
    checksum: Checksum
    """`sha256:...`, `sha1:...` or `md5:...`"""
    path: Path = Path()
    """The folder or file inside the archive."""

    @property
    def folder(self) -> Path:
        # Not the checksum itself: Snakemake takes a placeholder's repeated digits for recursion.
        return Path("resources/downloads", f"{hash_rank(self.checksum or self.url):016x}")


class Scenes(Settings):
    """The demo's pictures, with their outlines."""

    demo_scenes: Annotated[int, Field(ge=1, le=100_000)]
    """How many two-object scenes to compose."""


class Stratum(Settings):
    ai: Literal["right", "wrong", "any"]
    count: PositiveInt | None
    """`null` takes all that there are."""
    folder: Path = Path()
    """Only images in this folder under `images`."""


class Selection(Settings):
    """Trials chosen by seed, by whether the AI is right."""

    strata: Annotated[dict[Name, Stratum], Field(min_length=1)]
    labels: Path | None = None
    """A table of image, label. Without it or `outlines`, an image's folder names its class."""
    pool: PositiveInt = 2000
    """At most this many images of each stratum's folder are classified."""


class HeldOut(Settings):
    """Every image of the test split of `training.labels`."""

    split: Literal["test"]


class Model(OutputOptions):
    name: str = ""
    """Such as `resnet50.tv_in1k` (timm), `resnet50.IMAGENET1K_V1` (torchvision), or
    `google/vit-base-patch16-224` or a directory (transformers)."""
    library: Literal["timm", "torchvision", "transformers"] = "timm"
    revision: str | None = None
    """A branch, tag or commit of a model on the Hugging Face hub. The default is `main`."""
    checkpoint: Path | None = None
    """Your own weights for that architecture: safetensors, or a saved state dict."""
    labels: Path | None = None
    """The checkpoint's classes, one a line in the order of its outputs. The default is ImageNet."""
    factory: Entry | None = None
    """In place of `name`: `file.py:function`, which builds the checkpoint's architecture."""
    trained: str | None = None
    """In place of all else: one of `training.models`, or a folder from some study's `models/`."""
    size: tuple[Side, Side] | None = None
    """The input's width and height. This, `mean` and `std` default to the published ones."""
    mean: Annotated[tuple[Share, ...], Field(min_length=1, max_length=3)] | None = None
    """One value per input channel: three for colour, or one for grey."""
    std: Annotated[tuple[Spread, ...], Field(min_length=1, max_length=3)] | None = None

    def list_directory_files(self) -> list[Path]:
        """Return the configuration and weights of a Hugging Face model in a local directory."""
        if self.library != "transformers":
            return []
        patterns = "*config.json", "model*.safetensors*", "pytorch_model*.bin*"
        return sorted(path for pattern in patterns for path in Path(self.name).glob(pattern))

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.trained and self.model_dump(exclude_defaults=True, exclude={"trained"}):
            raise ValueError("`trained` says it all. Remove the other keys")
        if not self.trained and bool(self.name) == bool(self.factory):
            raise ValueError("give a `name` or a `factory`, and not both")
        if self.factory and not (self.checkpoint and self.size and self.mean and self.std):
            raise ValueError("a `factory` needs `checkpoint`, `size`, `mean` and `std`")
        if self.library == "transformers" and (self.checkpoint or self.factory):
            raise ValueError(
                "with `library: transformers`, give your own weights as `name`: the directory that "
                "`save_pretrained` wrote"
            )
        if self.revision and self.library != "transformers":
            raise ValueError("`revision` needs `library: transformers`")
        if {len(values or range(3)) for values in (self.mean, self.std)} not in ({1}, {3}):
            raise ValueError("give `mean` and `std` three values each for colour, or one for grey")
        if self.labels and not self.checkpoint and self.library != "transformers":
            raise ValueError("`labels` describes your own `checkpoint`; give both or neither")
        return self


class Framing(Settings):
    fit: Fit = "stretch"
    """`published` is the model's own evaluation transform."""
    size: tuple[Side, Side] | None = None
    """Width and height. The default is the model's input size, or 224 × 224 without a model."""


class Guessers(Settings):
    participants: Annotated[int, Field(ge=1, le=100_000)] = 40
    """In each condition."""
    lambda_: float = Field(2.5, alias="lambda", ge=0)
    participant_sd: float = Field(0.5, ge=0)
    """Spread of each person's lean toward the true class, in log-odds."""


class Drawers(Settings):
    drawers: Annotated[int, Field(ge=1, le=1000)] = 5
    """For each class of each trial."""
    jitter: float = Field(0.08, ge=0, le=1)
    """How far a lasso strays, as a share of the object's size."""


class SimulatedResponses(Settings):
    simulate: Guessers


class OutlinedDrawings(Settings):
    """The `outlines` as they are, or simulated lassos around them."""

    source: Literal["outlines"] = Field(alias="from")
    simulate: Drawers | None = None


if TYPE_CHECKING:
    Audits = Settings
else:
    Audits = create_model(
        "Audits",
        __base__=Settings,
        __doc__="Each audit's options, or `null` to leave it out.",
        **{name: (kind | None, kind()) for name, kind in AUDITS.items()},
    )


class Compare(Settings):
    lambda_: Annotated[float, Field(gt=0, le=1000)] | None = Field(None, alias="lambda")
    """Assumed where there are no responses to fit it to. The default is 2."""
    audits: Audits = Audits()
