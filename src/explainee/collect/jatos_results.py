"""Import what a JATOS study recorded: one line an answer, in any number of files."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from explainee.collect import directories
from explainee.collect.directories import ANSWERS
from explainee.collect.key import Answer, Key, Meaning
from explainee.collect.kit_updates import adopt_kit, publish_plan
from explainee.collect.store import Store
from explainee.errors import InputError, Problems
from explainee.files.names import files_in
from explainee.files.tables import read_rows
from explainee.files.text import read_lines


class Record(BaseModel):
    run: str
    list: str
    scripted: bool
    answer: Answer
    build: str = ""  # the kit's; empty in format 1
    fingerprint: str = ""  # of the recruitment id
    researcher: bool = False


class DecodedRecord(NamedTuple):
    record: Record
    kit: Path
    meaning: Meaning


def import_jatos(sources: Sequence[Path], kit: Path, data_directory: Path) -> None:
    """Add the results to the directory's database. Importing a run again changes nothing."""
    kits = [*directories.list_stored_kits(data_directory), *directories.list_built_kits(kit)]
    keys = {path: Key.read(path) for path in kits or [kit]}
    records = _read_records(sources, keys, directories.is_pilot(data_directory))
    used_kits = [path for path in keys if any(decoded.kit == path for decoded in records)]
    if len({keys[path].stimuli for path in used_kits}) > 1:
        raise InputError(
            "These results answer kits with different trials, images or maps. Export each kit's "
            "results to its own directory, with --data."
        )
    directories.prepare_data_directory(data_directory, kit)
    numbers = _read_format_1_numbers(data_directory)
    with closing(Store(data_directory)) as store:
        if store.count() and not store.is_from_jatos():
            raise InputError(
                f"{data_directory} holds answers from `explainee serve`. Name another directory "
                "with --data."
            )
        if store.count() and used_kits and keys[used_kits[0]].stimuli != store.get_stimuli():
            raise InputError(
                f"{data_directory} holds answers to other trials, images or maps than these "
                "results. Name another directory with --data."
            )
        with directories.hold_server_lock(data_directory):
            if used_kits and not store.count():
                adopt_kit(used_kits[0], data_directory, store)
                publish_plan(data_directory)
            with store.transaction():
                for record, path, meaning in records:
                    _add_record(store, keys[path], record, meaning, numbers)
                if numbers:
                    store.mark_withdrawn(store.read_format_1_withdrawals())


def _read_records(
    sources: Sequence[Path], keys: Mapping[Path, Key], is_pilot: bool
) -> list[DecodedRecord]:
    """The researcher's own runs count only in a pilot."""
    skipped_runs = set()
    kit_of: dict[tuple[str, str], Path] = {}
    for path, key in keys.items():
        for name in key.lists:
            kit_of.setdefault((key.build, name), path)
    # A record of format 1 names no build, so any kit with its list can decode it.
    kit_of = {("", name): path for (_, name), path in reversed(kit_of.items())} | kit_of
    records, problems = [], Problems()
    for file in (file for source in sources for file in files_in(source, (".txt",))):
        for row, line in enumerate(read_lines(file), start=1):
            try:
                if line.strip():
                    record = Record.model_validate_json(line)
                    if record.researcher and not is_pilot:
                        skipped_runs.add(record.run)
                        continue
                    if not (kit := kit_of.get((record.build, record.list))):
                        raise InputError(
                            "it answers another kit. Restore that kit, or build it from the "
                            "configuration that the study ran with"
                        )
                    records.append(
                        DecodedRecord(record, kit, keys[kit].meaning(record.list, record.answer))
                    )
            except ValidationError:
                problems.at(
                    file,
                    row,
                    "this is no answer from the kit. Export the result data alone, as plain text",
                )
            except InputError as error:
                problems.at(file, row, error)
    problems.refuse()
    if skipped_runs:
        print(f"Runs from JATOS's own interface, which are skipped: {len(skipped_runs):,}")
    # In the order of JATOS's result ids, so that a person's first run is the one that counts.
    return sorted(records, key=lambda decoded: (len(decoded.record.run), decoded.record.run))


def _read_format_1_numbers(data_directory: Path) -> dict[str, int]:
    """Format 1 had no database for JATOS, so its participants' numbers are in its export."""
    path = data_directory / "recruitment.csv"
    if (data_directory / ANSWERS).exists() or not path.exists():
        return {}
    rows = read_rows(path, ["participant", "id"])
    return {cells["id"]: int(cells["participant"].removeprefix("P")) for _, cells in rows}


def _add_record(
    store: Store, key: Key, record: Record, meaning: Meaning, numbers: Mapping[str, int]
) -> None:
    code = f"{record.run} {record.list}"
    if not store.list_of(code):
        number = numbers.get(code) or max([store.get_last_number(), *numbers.values()]) + 1
        status = "duplicate" if store.has_fingerprint(record.fingerprint) else ""
        store.enrol(code, key, record.list, record.scripted, number, status)
        store.add_jatos_run(code, record.run, record.fingerprint)
    store.save(code, meaning)
