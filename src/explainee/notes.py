"""What a stage tells the provenance: what it read, what it left out, and the data's origin."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel


class Exclusion(BaseModel, frozen=True):
    unit: Literal[
        "participant", "trial", "response", "drawing", "image", "region", "text", "file", "row"
    ]
    item: str
    reason: str
    file: str = ""
    row: int | None = None
    count: int = 1


class Notes(BaseModel):
    inputs: dict[str, str] = {}  # path: SHA-256
    exclusions: list[Exclusion] = []
    simulated: list[Literal["responses", "drawings"]] = []
    model_labelled: list[Literal["drawings"]] = []
    stimuli_digests: list[str] = []  # that the rows of a study kit's export name
    facts: dict[str, Any] = {}

    def write(self, path: Path) -> None:
        path.write_text(self.model_dump_json(), encoding="utf-8")

    @classmethod
    def merged(cls, paths: list[Path]) -> Self:
        parts = [cls.model_validate_json(path.read_bytes()) for path in paths]
        return cls(
            inputs={name: digest for part in parts for name, digest in part.inputs.items()},
            exclusions=list(dict.fromkeys(found for part in parts for found in part.exclusions)),
            simulated=sorted({what for part in parts for what in part.simulated}),
            model_labelled=sorted({what for part in parts for what in part.model_labelled}),
            stimuli_digests=sorted({digest for part in parts for digest in part.stimuli_digests}),
            facts={name: fact for part in parts for name, fact in part.facts.items()},
        )


def tally(exclusions: Iterable[Exclusion]) -> Counter[tuple[str, str]]:
    """By unit and reason."""
    counts = Counter[tuple[str, str]]()
    for found in exclusions:
        counts[found.unit, found.reason] += found.count
    return counts


def tally_text(exclusions: Iterable[Exclusion]) -> list[str]:
    return [
        f"{count:,} {unit}{'s' * (count > 1)} ({reason})"
        for (unit, reason), count in tally(exclusions).items()
    ]


def distinct(facts: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Shards mostly say the same of themselves."""
    return list({repr(fact): fact for fact in facts}.values())
