"""The configuration's blocks `embeddings` and `layers`."""

from typing import Annotated, Literal

from pydantic import Field

from explainee.settings import Name, Settings

Projection = Literal["pca", "tsne", "umap"]


class Activations(Settings):
    model: Name | None = None
    """One of `training.models`. The default is the study's model."""
    layer: str | None = None
    """A name from `named_modules()`. The default is what the last linear layer is given."""


class Embeddings(Settings):
    of: Annotated[list[Activations], Field(min_length=1, max_length=12)] = Field([Activations()])
    methods: Annotated[list[Projection], Field(min_length=1)] = Field(["pca", "tsne", "umap"])


class Layers(Settings):
    model: Name | None = None
    """One of `training.models`. The default is the study's model."""
    names: Annotated[list[str], Field(min_length=1, max_length=12)] | None = None
    """The layers to invert. The default is the last of each resolution."""
    images: Annotated[int, Field(ge=1, le=16)] = 2
    steps: Annotated[int, Field(ge=1, le=10_000)] = 150
