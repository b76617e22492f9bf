"""Faults that the user can mend. They are shown as a message, without a traceback."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import UnionType

MOST_PROBLEMS_SHOWN = 20
MOST_PROBLEMS = 10_000
MOST_ROWS_NAMED = 10
LONGEST_QUOTE = 80


class InputError(ValueError):
    """Each problem names the file, the row where there is one, and the remedy."""

    def __init__(self, *problems: str) -> None:
        self.problems, more = problems, len(problems) - MOST_PROBLEMS_SHOWN
        rest = [f"... and {more:,} more problems, which `explainee check` lists."] * (more > 0)
        super().__init__("\n".join([*problems[:MOST_PROBLEMS_SHOWN], *rest]))


def refuse(problems: Sequence[str]) -> None:
    """Raise all problems at once, so that one run finds them all."""
    if problems:
        raise InputError(*problems)


def require_type(name: str, value: object, expected: type | UnionType, description: str) -> None:
    """Check an argument of a public function. `description` completes "`name` must be"."""
    if not isinstance(value, expected):
        raise InputError(f"`{name}` must be {description}, and is a {type(value).__name__}.")


def quoted(text: str) -> str:
    return repr(text if len(text) <= LONGEST_QUOTE else f"{text[:LONGEST_QUOTE]}…")


class Problems:
    """Gathers problems. A fault that many rows of a file share is told once."""

    def __init__(self) -> None:
        self._rows: dict[tuple[Path | None, str], list[int]] = {}

    def __bool__(self) -> bool:
        return bool(self._rows)

    def add(self, *problems: str) -> None:
        self._rows.update(((None, problem), []) for problem in problems)

    def at(self, file: Path, row: int, fault: object) -> None:
        if len(self._rows) >= MOST_PROBLEMS:
            raise InputError(f"Reading stopped after {MOST_PROBLEMS:,} problems. Mend these first.")
        self._rows.setdefault((file, str(fault)), []).append(row)

    @contextmanager
    def gathering(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.add(*error.problems)

    def listed(self) -> list[str]:
        return [
            f"{file}, row {rows[0]}: {fault}.{_likewise(rows[1:])}" if file else fault
            for (file, fault), rows in self._rows.items()
        ]

    def refuse(self) -> None:
        refuse(self.listed())


def _likewise(rows: list[int]) -> str:
    more = f" and {len(rows) - MOST_ROWS_NAMED:,} more" * (len(rows) > MOST_ROWS_NAMED)
    named = ", ".join(map(str, rows[:MOST_ROWS_NAMED]))
    return f" Likewise row{'s' * (len(rows) > 1)} {named}{more}." if rows else ""
