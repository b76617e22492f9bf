"""The answers that a study has collected, which fix its stimuli and its plan."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, NamedTuple

from explainee.collect import directories
from explainee.collect.directories import ANSWERS, KEY, PLAN, STIMULI, STORED_KITS
from explainee.collect.earlier_kits import retain_kit
from explainee.config.study import Study
from explainee.errors import InputError
from explainee.files.atomic import whole
from explainee.files.digests import value_digest
from explainee.files.text import read_json

PLAN_FORMAT = 1
PLAN_KEYS = {"date", "had_data", "digests", "settings", "participants", "drawers", "trials"}
# The SQL for why a participant's answers are not exported, or '' if they are.
EXCLUSION_REASON = "iif(status = '' AND prolific_status = 'RETURNED', 'returned', status)"


class Collection(NamedTuple):
    directory: Path
    stimuli_digest: str
    stimuli: Path | None  # None if a kit of format 1 was lost before it could be stored
    is_named: bool  # whether the configuration reads its tables
    exclusion_counts: dict[str, int]  # by reason


class Plan(NamedTuple):
    content: dict[str, Any]
    source: Literal["stored", "named", "draft"]
    differs_from_named: bool = False


def find_collection(study: Study) -> Collection | None:
    """Return the collection whose tables the study reads, or else one under the study's name."""
    exports = [*study.response_exports, *study.drawing_exports]
    parents = dict.fromkeys(export.file.resolve().parent for export in exports)
    kit = directories.get_kit_directory(study.name)
    named = [found for path in parents if (found := _read_collection(path, kit, is_named=True))]
    if len({collection.stimuli_digest for collection in named}) > 1:
        raise InputError(
            f"{' and '.join(str(collection.directory) for collection in named)} hold answers to "
            "different trials, images or maps. Analyse each under its own `name`."
        )
    if named:
        return named[0]
    default = directories.get_data_directory(study.name)
    for path in dict.fromkeys([default, *directories.list_data_directories()]):
        stored_kits = directories.list_stored_kits(path)
        if stored_kits and read_json(stored_kits[0] / KEY)["name"] != study.name:
            continue
        collection = _read_collection(path, kit, is_named=False)
        if collection and (path == default or directories.list_stored_kits(path)):
            return collection
    return None


def _read_collection(directory: Path, kit: Path, is_named: bool) -> Collection | None:
    """A running server counts as having participants, since one can join at any moment."""
    exclusion_counts: dict[str, int] = {}
    if (directory / ANSWERS).exists():
        digest, participant_count, exclusion_counts = _read_database(directory / ANSWERS)
        if not (participant_count or directories.is_being_served(directory)):
            return None
    elif (directory / PLAN).exists() and (directory / "participants.csv").exists():
        digest = get_planned_stimuli_digest(read_plan(directory / PLAN))  # JATOS, in format 1
    else:
        return None
    migrate_kit(directory, digest, kit)
    stored = (path / STIMULI for path in directories.list_stored_kits(directory))
    stimuli = next(filter(Path.is_dir, stored), None)
    if directory.is_relative_to(Path.cwd()):
        directory = directory.relative_to(Path.cwd())
        stimuli = stimuli and stimuli.relative_to(Path.cwd())
    return Collection(directory, digest, stimuli, is_named, exclusion_counts)


def _read_database(path: Path) -> tuple[str, int, dict[str, int]]:
    try:
        with closing(sqlite3.connect(path)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            reason = EXCLUSION_REASON if version > 1 else "''"
            counts = dict(
                database.execute(f"SELECT {reason}, count(*) FROM participants GROUP BY 1")
            )
            (digest,) = database.execute("SELECT stimuli FROM study").fetchone() or ("",)
    except sqlite3.Error as error:
        raise InputError(f"{path} cannot be read ({error}). Restore it from a backup.") from None
    return digest, sum(counts.values()), {reason: counts[reason] for reason in counts if reason}


def migrate_kit(data_directory: Path, stimuli_digest: str, kit: Path) -> None:
    """A data directory of format 1 has no kit. Give it the built one that has its stimuli."""
    stored_kits = directories.list_stored_kits(data_directory)
    if any((stored / STIMULI).is_dir() for stored in stored_kits):
        return
    if kit.parent.parent.name == "results":
        retain_kit(kit)
    built = directories.list_built_kits(kit)
    matches = [path for path in built if read_json(path / KEY)["stimuli"] == stimuli_digest]
    complete = [path for path in matches if (path / STIMULI).is_dir()]
    if stored_kits and complete:
        with whole(stored_kits[0] / STIMULI) as partial:
            shutil.copytree(complete[-1] / STIMULI, partial)
    elif not stored_kits and matches:
        # Its plan may have been rewritten, whereas the directory's own is the first participant's.
        directories.copy_kit((complete or matches)[-1], data_directory / STORED_KITS, PLAN)


def get_planned_stimuli_digest(plan: dict[str, Any]) -> str:
    digests = plan["digests"]
    return value_digest(
        {name: digests[name] for name in digests if name not in ("settings", "clusters")}
    )


def read_plan(path: Path) -> dict[str, Any]:
    plan = read_json(path)
    if not (
        isinstance(plan, dict) and plan.get("format") == PLAN_FORMAT and set(plan) >= PLAN_KEYS
    ):
        raise InputError(f"{path} is no {PLAN} of this version. Name the one that was registered.")
    return plan


def find_plan(study: Study, collection: Collection | None) -> Plan | None:
    """Prefer the plan that was stored with the answers: no other is known to precede them."""
    named_path = study.study_kit.preregistration
    named = read_plan(named_path) if named_path else None
    if collection:
        first_kits = directories.list_stored_kits(collection.directory)[:1]
        for path in (directory / PLAN for directory in (*first_kits, collection.directory)):
            if path.exists():
                stored = read_plan(path)
                differs = named is not None and (named | {"date": stored["date"]}) != stored
                return Plan(stored, "stored", differs)
    if named:
        return Plan(named, "named")
    draft = directories.get_kit_directory(study.name) / PLAN
    return Plan(read_plan(draft), "draft") if draft.exists() else None


def is_plan_frozen(study: Study, collection: Collection | None) -> bool:
    """Once there are answers or a registered plan, a new draft would hide deviations."""
    has_draft = (directories.get_kit_directory(study.name) / PLAN).exists()
    return bool(
        collection or study.study_kit.preregistration or (study.response_exports and has_draft)
    )
