"""The configuration of a study of attention in text classifiers."""

from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, PositiveInt, Tag

from explainee.attention.options import Probes
from explainee.config.blocks import Checksum, Download, File, Shape
from explainee.config.sources import Encoding
from explainee.files.text import UTF8
from explainee.settings import Name, Settings

SST_URL = (
    "https://raw.githubusercontent.com/successar/AttentionExplanation/"
    "425a89a49a8b3bffc3f5e8338287e2ecd0cf1fa2/preprocess/SST/sst_dataset.csv"
)
SST_DIGEST = "f1cb07e552c8522c7a35895465156dfb3206395fbc64e705808f31d67f86df23"


class TableDownload(Download):
    """A table on the web; or, with a `path`, one inside an archive."""

    checksum: Checksum | None = None  # type: ignore[assignment]

    @property
    def kept_as(self) -> str:
        """Its file's name, unless it is an archive to unpack."""
        suffix = PurePosixPath(urlsplit(self.url).path).suffix
        return "" if self.path.name else f"texts{suffix or '.csv'}"

    @property
    def file(self) -> Path:
        return self.folder / (self.kept_as or self.path)


def _from_address(given: Any) -> Any:
    if isinstance(given, str) and given.startswith(("http://", "https://")):
        return {"url": given, "checksum": f"sha256:{SST_DIGEST}" if given == SST_URL else None}
    return given


class Transformer(Settings):
    name: str
    """A DistilBERT for classifying sequences: its name on the Hugging Face hub, or its folder."""
    sentences: PositiveInt = 100
    """How many of the test texts it gets, chosen by seed."""


class Attention(Settings):
    texts: Annotated[
        File | Annotated[TableDownload, Tag("<block>")], Shape, BeforeValidator(_from_address)
    ] = Field(SST_URL, validate_default=True)
    """A table of text, label and split, or its address. The default is the paper's SST."""
    fewest_tokens: Annotated[int, Field(ge=2)] = 6
    most_tokens: Annotated[int, Field(ge=2, le=5000)] = 400
    drop_longest: bool = True
    """As the paper does, leave out each split's longest texts, if they are under 1% of it."""
    embeddings: str = "distilbert/distilbert-base-uncased"
    """A `.vec` file such as fastText's; a BERT, whose word pieces are pooled; or `random`."""
    encoders: Annotated[list[Literal["bilstm", "average"]], Field(min_length=1)] = Field(
        ["bilstm", "average"]
    )
    seeds: Annotated[int, Field(ge=1, le=100)] = 3
    """How many times each encoder is trained."""
    epochs: Annotated[int, Field(ge=1, le=1000)] = 8
    uniform_control: bool = True
    """Also train each with attention frozen to uniform."""
    tests: Probes = Probes()
    transformer: Transformer | None = None


class TextStudy(Settings):
    """Paths are relative to the working directory."""

    name: Name = "attention"
    attention: Attention
    encoding: Encoding = UTF8
    seed: Annotated[int, Field(ge=0)] = 0
    shard_size: PositiveInt = 1000
    """The most texts in one job. A transformer gets a twentieth of that."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
