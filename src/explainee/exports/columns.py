"""Which cells of a row play which role. A name with `{trial}` in it makes a table wide."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from explainee.files.names import column_key, fillings, folded
from explainee.files.sheets import Sheet
from explainee.files.tables import cell_text, check_repeated_columns

Cells = dict[str, str]  # by role


class Columns:
    """`names` has each role's possible columns, and `accepts` judges what a name says."""

    def __init__(
        self,
        names: Mapping[str, Sequence[str]],
        required: Sequence[str],
        accepts: Callable[[Cells], bool],
    ) -> None:
        self._accepts, self._required, self.roles = accepts, required, list(names)
        self._patterns = {role: some[0] for role, some in names.items() if "{" in some[0]}
        self._names = {role: some for role, some in names.items() if role not in self._patterns}
        self._keys = {column_key(name) for some in self._names.values() for name in some}

    @property
    def is_wide(self) -> bool:
        return bool(self._patterns)

    def uses(self, name: str) -> bool:
        return column_key(name) in self._keys or self.matches_pattern(name)

    def matches_pattern(self, name: str) -> bool:
        return any(self._filling(pattern, name) for pattern in self._patterns.values())

    def has(self, role: str, header: Sequence[str]) -> bool:
        if role in self._patterns:
            return any(self._filling(self._patterns[role], name) for name in header)
        return not set(map(column_key, self._names[role])).isdisjoint(map(column_key, header))

    def lacks(self, header: Sequence[str]) -> list[str]:
        return [
            f"like {self._patterns[role]} for a trial of the study"
            if role in self._patterns
            else " or ".join(self._names[role])
            for role in self._required
            if not self.has(role, header)
        ]

    def reader(self, path: Path, sheet: Sheet) -> Callable[[int, list[str]], Iterator[Cells]]:
        """From a row to its records: one, or in a wide table one for each filled group of cells."""
        indices = {role: self._find_indices(role, sheet.header) for role in self._names}
        places = [(role, matches[0]) for role, matches in indices.items() if matches]
        repeated = [matches for matches in indices.values() if len(matches) > 1]
        blank, groups = dict.fromkeys(self.roles, ""), self._groups(sheet.header)

        def records(row: int, cells: list[str]) -> Iterator[Cells]:
            if repeated:
                check_repeated_columns(path, row, cells, sheet.header, repeated)
            common = blank | {role: cell_text(cells[place]) for role, place in places}
            if not self._patterns:
                yield common
            for said, answer, others in groups:
                if cells[answer].strip():
                    own = {role: cell_text(cells[place]) for role, place in others}
                    yield common | said | own

        return records

    def _find_indices(self, role: str, header: Sequence[str]) -> list[int]:
        for name in self._names[role]:
            indices = [n for n, cell in enumerate(header) if column_key(cell) == column_key(name)]
            if len(indices) > 1 and name != role:  # Gorilla has `ANSWER` beside `answer`
                indices = [n for n in indices if header[n].strip() == name] or indices
            if indices:
                return indices
        return []

    def _groups(self, header: Sequence[str]) -> list[tuple[Cells, int, list[tuple[str, int]]]]:
        """For each column of answers: what its name says, its place, and its companions' places.

        Where names repeat, as in two blocks of a survey, companions pair up in order.
        """
        places: dict[str, dict[str, list[tuple[int, Cells]]]] = {}
        for role, pattern in self._patterns.items():
            places[role] = defaultdict(list)
            for place, name in enumerate(header):
                if said := self._filling(pattern, name):
                    places[role][folded(repr(sorted(said.items())))].append((place, said))
        lead = next((role for role in self._required if role in places), None)
        return [
            (said, place, [(role, one[key][n][0]) for role, one in places.items() if one[key][n:]])
            for key, repeats in list(places[lead].items() if lead else ())
            for n, (place, said) in enumerate(repeats)
        ]

    def _filling(self, pattern: str, name: str) -> Cells:
        return next(filter(self._accepts, fillings(pattern, name.strip())), {})
