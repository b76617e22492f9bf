"""What a script is given."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter


@dataclass(frozen=True)
class Job:
    inputs: dict[str, list[Path]]
    output: dict[str, Path]  # hidden until the script has returned
    wildcards: dict[str, str]
    settings: dict[str, Any]
    threads: int
    given_gpu: bool

    @property
    def input(self) -> dict[str, Path]:
        """The inputs that are one file each."""
        return {name: paths[0] for name, paths in self.inputs.items() if len(paths) == 1}

    def setting[Kind](self, name: str, kind: type[Kind]) -> Kind:
        return TypeAdapter(kind).validate_python(self.settings[name])
