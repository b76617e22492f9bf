"""The records of an export, whatever its format: the cells of each answer, by role."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from explainee.config.sources import CONDITIONS, STIMULI_COLUMN, Export, ResponseExport, Source
from explainee.errors import InputError, Problems, quoted
from explainee.exports.columns import Cells, Columns
from explainee.exports.formats import EXPORTS
from explainee.files.digests import files_digest
from explainee.files.names import PLACEHOLDER
from explainee.files.sheets import MissingColumns, Wanted
from explainee.notes import Exclusion, Notes
from explainee.stimuli.classes import plain

OF_A_RUN = ("participant", "condition")


class File(NamedTuple):
    path: Path
    public: str  # for the results, since a participant's file is often named after them


def public_files(source: Source, paths: Sequence[Path]) -> list[File]:
    if not paths:
        raise InputError(f"{source.file} holds no files of this format. Unpack them into it.")
    return [
        File(
            path,
            source.public_name if path == source.file else f"{source.public_name}, file {number}",
        )
        for number, path in enumerate(paths, start=1)
    ]


Record = tuple[File, int, Cells]


def read_records(
    export: Export,
    required: Sequence[str],
    optional: Sequence[str],
    is_trial: Callable[[str], bool],
    notes: Notes,
    problems: Problems,
    conditions: Collection[str] = CONDITIONS,
) -> Iterator[Record]:
    """Every record has a trial of the study. In a log, the rows of others are counted."""
    notes.inputs[export.public_name] = files_digest(export.file, paths := export.files())
    reader = _Reader(export, required, [*optional, STIMULI_COLUMN], is_trial, problems, conditions)
    unfinished, files = [], public_files(export, paths)
    for file in files:
        with problems.gathering():
            try:
                yield from reader.records(file)
            except MissingColumns as fault:
                if not reader.format.is_log:
                    raise
                unfinished.append((file, fault))
    if len(unfinished) == len(files):
        problems.add(f"{unfinished[0][1]} Under `columns`, you can name another.")
    elif reader.strangers and not reader.found:
        problems.add(
            f"{export.file}: no row names a trial of the study. They name "
            f"{', '.join(map(quoted, list(reader.strangers)[:3]))}. Correct `columns.trial`, "
            "or translate them under `values.trial`."
        )
    notes.stimuli_digests = sorted({*notes.stimuli_digests, *reader.stimuli_digests} - {""})
    notes.exclusions += [
        Exclusion(unit="file", item="", reason="it lacks a needed column", file=file.public)
        for file, _ in unfinished
    ]
    notes.exclusions += [
        Exclusion(unit="row", item="", reason=reason, file=export.public_name, count=count)
        for reason, count in reader.skipped.items()
    ]


class _Reader:
    def __init__(
        self,
        export: Export,
        required: Sequence[str],
        optional: Sequence[str],
        is_trial: Callable[[str], bool],
        problems: Problems,
        conditions: Collection[str],
    ) -> None:
        self._conditions = conditions
        self.format, self.skipped = EXPORTS[export.format], Counter[str]()
        self.found, self.strangers = 0, dict[str, None]()
        self.stimuli_digests = set[str]()
        self._export, self._is_trial, self._problems = export, is_trial, problems
        self._values = {
            role: {plain(given): meant for given, meant in pairs.items()}
            for role, pairs in export.values.items()
        }
        self._where = {f"={name}": set(map(plain, some)) for name, some in export.where.items()}
        roles = [*required, *optional]
        names = {role: self.format.columns.get(role, (role,)) for role in roles}
        names |= {role: (name,) for role, name in export.columns.items() if role in roles}
        names |= {role: (role[1:],) for role in self._where}

        self._fixed = {}
        if isinstance(export, ResponseExport) and export.condition:
            self._fixed["condition"] = export.condition
        said = {role for some in names.values() for role in PLACEHOLDER.findall(some[0])}
        # Without a column of participants, each file, run or wide row is one.
        if export.file.is_dir() or self.format.in_runs or said:
            said |= {"participant"} - set(export.columns)
        needed = [*required, *self._where, *(role for role in export.columns if role in optional)]
        needed = [role for role in needed if role not in {*said, *self._fixed}]
        self._columns = Columns(names, needed, self._accepts)

    def _accepts(self, said: Cells) -> bool:
        said = self._translated(said.copy())
        return plain(said.get("condition", "control")) in self._conditions and (
            "trial" not in said or self._is_trial(said["trial"])
        )

    def _translated(self, cells: Cells) -> Cells:
        for role, pairs in self._values.items():
            if role in cells:
                cells[role] = pairs.get(plain(cells[role]), cells[role])
        return cells

    def records(self, file: File) -> Iterator[Record]:
        export, columns = self._export, self._columns
        requirements = Wanted(
            columns.lacks, columns.uses, export.codec, export.sheet, columns.matches_pattern
        )
        sheet = self.format.read(file.path, requirements)
        read = columns.reader(file.path, sheet)
        named = "participant" in columns.roles and columns.has("participant", sheet.header)
        for number, lines in enumerate(sheet.runs):
            run: Iterable[tuple[int, Cells]] = (
                (row, cells) for row, line in lines for cells in self._counted(read(row, line))
            )
            if self.format.in_runs:
                run = list(run)
                named = _complete([cells for _, cells in run])
            for row, cells in run:
                if not named:
                    cells["participant"] = f"{file.path}#{row if columns.is_wide else number}"
                if self._is_kept(file, row, cells):
                    self.found += 1
                    self.stimuli_digests.add(cells[STIMULI_COLUMN])
                    yield file, row, cells
        self.skipped += sheet.skipped

    def _counted(self, records: Iterator[Cells]) -> Iterable[Cells]:
        if not (found := list(records)):
            self.skipped["it answers no trial"] += 1
        return found

    def _is_kept(self, file: File, row: int, cells: Cells) -> bool:
        for role, values in self._where.items():
            if plain(cells[role]) not in values:
                self.skipped["left out by `where`"] += 1
                return False
        for role in ("response", "time"):
            if role in cells:
                cells[role] = self.format.cell(cells[role])
        cells |= self._fixed
        trial = self._translated(cells)["trial"]
        if self._is_trial(trial):
            return True
        if self.format.is_log:
            self.skipped["not a trial of the study"] += 1
            self.strangers[trial] = None
        else:
            fault = f"the study has no trial {quoted(trial)}. Correct the id, or remove the row"
            self._problems.at(file.path, row, fault)
        return False


def _complete(run: list[Cells]) -> bool:
    """Copy to all of a run what only some rows say. Returns whether any names a participant."""
    for role in OF_A_RUN:
        given = {cells.get(role, "") for cells in run} - {"", "null"}
        if len(given) == 1:
            for cells in run:
                cells[role] = next(iter(given))
    return any(cells["participant"] not in ("", "null") for cells in run)
