"""A kit's copy of what participants are shown, from which their answers are analysed."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from explainee.files.atomic import link_or_copy
from explainee.notes import Notes
from explainee.stimuli.frame import Frame

DESCRIPTION, TRIALS, NOTES = "description.json", "trials.parquet", "notes.json"


class StimuliDescription(BaseModel):
    digest: str
    frame: Frame
    explainers: dict[str, dict[str, Any]]
    """The options of each shown explainer, in the order of the conditions."""
    sources: dict[str, str] = {}
    """Digests of the settings and files behind the trials and each explainer's maps.

    They omit our code, so they tell a user's change from an upgrade.
    """

    @classmethod
    def read(cls, directory: Path) -> Self:
        return cls.model_validate_json((directory / DESCRIPTION).read_bytes())


def write_stimuli(
    directory: Path,
    description: StimuliDescription,
    trials: Path,
    notes: Notes,
    frames: Path,
    maps: Mapping[str, Path],
) -> None:
    """`frames` and each of `maps` is a directory of shards."""
    sources = {"frames": frames} | {f"maps/{name}": path for name, path in maps.items()}
    for family, source in sources.items():
        (directory / family).mkdir(parents=True)
        for shard in source.glob("*.npz"):
            link_or_copy(shard, directory / family / shard.name)
    (directory / TRIALS).write_bytes(trials.read_bytes())
    notes.write(directory / NOTES)
    (directory / DESCRIPTION).write_text(description.model_dump_json(), encoding="utf-8")
