"""Remove outdated results before a run, and nothing that a user made.

Snakemake checks only the rules that a target needs, and skips some checks while a checkpoint is
pending. A missing output is always rebuilt, so removing outdated ones makes one run enough.
"""

import filecmp
import itertools
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from explainee.errors import refuse
from explainee.files.atomic import remove, whole
from explainee.files.digests import file_digests, value_digest
from explainee.jobs.output_records import (
    CONTENT_NAMED,
    RECORDS,
    OutputRecord,
    get_record_path,
    list_files,
    read_record,
)

KEPT = "kept"
# Directories whose files are no job's recorded output.
UNSCANNED = {
    RECORDS,
    KEPT,
    "logs",
    "earlier_kits",
    "work/published",
    *(f"work/{name}" for name in CONTENT_NAMED),
}


@dataclass(frozen=True)
class ResultsCleaner:
    results: Path
    stage_names: Collection[str]
    """Of the stages that the configuration gives."""
    get_settings: Callable[[OutputRecord], str | None]
    """Returns the current settings of a record's job, or None if there is no such job."""
    is_output: Callable[[Path], bool]
    named_inputs: Collection[Path] = ()
    frozen: Collection[Path] = ()
    """Outputs that must stay, whatever changes."""

    def check_inputs(self) -> None:
        """Refuse an input that a job would overwrite, or that lies among the intermediate files."""
        refuse(
            [
                f"{path} is an input, but the workflow writes there and would overwrite it. Copy "
                f"it outside {self.results}, and name the copy in the configuration."
                for path in self._list_inputs_in_results()
                if path == self.results
                or path.is_relative_to(self.results / "work")
                or any(map(self.is_output, [path, *path.parents, *path.glob("*")]))
            ]
        )

    def clean(self) -> list[Path]:
        """Remove what is outdated, and return the new copies of users' files in `kept/`."""
        paths = (self.results / RECORDS).glob("[!.]*.json")
        records = {record.output: record for record in map(read_record, paths)}
        outdated = self._find_outdated(records)
        protected = [*self.frozen, *self._list_inputs_in_results()]
        outputs = [
            output
            for output in [*map(Path, records), *self._find_unrecorded(self.results, records)]
            if not any(
                path.is_relative_to(output) or output.is_relative_to(path) for path in protected
            )
        ]
        copies = keep_user_files(
            *(path for path in outputs if not path.is_relative_to(self.results / "work"))
        )
        for output in outputs:
            if str(output) in outdated or str(output) not in records:
                remove(output)
        # Last, so that a kill cannot leave an outdated file whose input has no record.
        for output in outputs:
            if str(output) in outdated:
                get_record_path(output).unlink()
        return copies

    def _list_inputs_in_results(self) -> list[Path]:
        root = self.results.resolve()
        paths = (path.resolve() for path in self.named_inputs)
        return [
            self.results / path.relative_to(root) for path in paths if path.is_relative_to(root)
        ]

    def _find_outdated(self, records: Mapping[str, OutputRecord]) -> set[str]:
        @cache
        def is_outdated(output: str) -> bool:
            record = records[output]
            if record.rule:
                settings = self.get_settings(record)
                if settings is None or value_digest(settings) != record.settings_digest:
                    return True
            return not all(is_current(path, digest) for path, digest in record.inputs.items())

        def is_current(path: str, digest: str) -> bool:
            if not digest:
                return Path(path).parts[4] in self.stage_names
            return (
                path in records
                and not is_outdated(path)
                and value_digest(records[path].files) == digest
            )

        return set(filter(is_outdated, records))

    def _find_unrecorded(self, directory: Path, records: Collection[str]) -> Iterator[Path]:
        """Yield what lies at an output's path, and was not written by this version."""
        for path in sorted(directory.iterdir()) if directory.is_dir() else ():
            is_skipped = path.relative_to(self.results).as_posix() in UNSCANNED
            if is_skipped or str(path) in records or path.name.startswith("."):
                continue
            if self.is_output(path):
                yield path
            elif path.is_dir():
                yield from self._find_unrecorded(path, records)


def keep_user_files(*outputs: Path) -> list[Path]:
    """Copy to `kept/` each file of these outputs that no job wrote as it is now."""
    written: dict[str, str] = {}
    for record_path in filter(Path.exists, map(get_record_path, outputs)):
        written |= read_record(record_path).files
    files = [file for output in outputs for file in list_files(output)]
    digests = file_digests(files)
    copies = (_keep_copy(file) for file in files if digests.get(file, "") != written.get(str(file)))
    return list(filter(None, copies))


def _keep_copy(file: Path) -> Path | None:
    """Return the copy's path, or None if an equal copy exists."""
    first = Path(*file.parts[:2], KEPT, *file.parts[2:])
    numbered = (first.with_stem(f"{first.stem}-{number}") for number in itertools.count(2))
    for copy in itertools.chain([first], numbered):
        if not copy.exists(follow_symlinks=False):
            break
        if not file.exists() or (copy.is_file() and filecmp.cmp(file, copy, shallow=False)):
            return None
    with whole(copy) as partial:
        if file.is_symlink():
            partial.symlink_to(file.resolve())
        else:
            shutil.copy2(file, partial)
    return copy
