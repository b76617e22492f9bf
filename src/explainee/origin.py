"""Which of a study's data no person produced. Every page, figure and table says so."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class DataOrigin(NamedTuple):
    """Each field lists tables, such as `responses` or `drawings`."""

    simulated: Sequence[str] = ()
    model_labelled: Sequence[str] = ()

    def get_columns(self) -> dict[str, str]:
        """Return the columns that mark a table of results."""
        return {name: " and ".join(tables) for name, tables in self._asdict().items() if tables}

    def get_notices(self) -> list[str]:
        """Return the lines that mark a figure or a LaTeX file."""
        templates = {
            "simulated": "SIMULATED {}: not evidence about people",
            "model_labelled": "MODEL-LABELLED {}: made by a model, not by people",
        }
        return [templates[name].format(tables) for name, tables in self.get_columns().items()]


UNMARKED = DataOrigin()


def get_origin(provenance: Mapping[str, Any]) -> DataOrigin:
    return DataOrigin(provenance["simulated"], provenance["model_labelled"])
