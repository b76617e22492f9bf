"""Which kit a data directory serves, and which later kits can join it."""

import shutil
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from explainee.collect import directories
from explainee.collect.collection import migrate_kit
from explainee.collect.directories import ANSWERS, KEY, PLAN, STIMULI, STORED_KITS
from explainee.collect.key import Key
from explainee.collect.store import Store
from explainee.errors import InputError
from explainee.files.atomic import remove, whole
from explainee.files.digests import file_digest


def find_incompatibility(stored: Key, update: Key, held_lists: Collection[str]) -> str:
    """Return how `update` would mix or strand the participants of `stored`, or an empty string."""
    if update.stimuli != stored.stimuli:
        return "has other trials, images or maps"
    if not set(held_lists) <= set(update.lists):
        return "lacks lists of screens that participants were given"
    return ""


def check_update(data_directory: Path, update: Key) -> None:
    """Refuse a new kit that could not be served to the directory's participants."""
    stored_kits = directories.list_stored_kits(data_directory)
    if not (stored_kits and (data_directory / ANSWERS).exists()):
        return
    with closing(Store(data_directory)) as store:
        reason = find_incompatibility(Key.read(stored_kits[-1]), update, store.list_held_lists())
    if reason:
        raise InputError(
            f"The new kit {reason}, so it does not fit the answers in {data_directory}. Only more "
            "participants or drawers, and new wording, can be added. Undo the change to `seed` or "
            "`study_kit.sample`, or give a new study its own `name`."
        )


def adopt_kit(kit: Path, data_directory: Path, store: Store) -> str:
    """Store a copy of `kit` with the answers if it fits them, and otherwise return why not."""
    parent = data_directory / STORED_KITS
    if not store.count():
        key = Key.read(kit)
        directories.copy_kit(kit, parent)
        for unused in directories.list_stored_kits(data_directory)[:-1]:
            remove(unused)
        store.set_stimuli(key.stimuli)
        migrate_kit(data_directory, key.stimuli, kit)
        return ""
    migrate_kit(data_directory, store.get_stimuli(), kit)
    if not (stored_kits := directories.list_stored_kits(data_directory)):
        raise InputError(
            f"{data_directory / ANSWERS} holds answers to other trials, pictures or maps than any "
            "kit here has. Restore their kit, or name another directory with --data."
        )
    if not (kit / KEY).exists() or _digest_kit(kit) == _digest_kit(stored_kits[-1]):
        return ""
    reason = find_incompatibility(Key.read(stored_kits[-1]), Key.read(kit), store.list_held_lists())
    if not reason:
        directories.copy_kit(kit, parent, STIMULI, PLAN, "preregistration.md")
    return reason


def publish_plan(data_directory: Path) -> None:
    """Put a copy of the stored plan beside the tables, where users look for it."""
    plan = directories.list_stored_kits(data_directory)[0] / PLAN
    if plan.exists() and not (data_directory / PLAN).exists():
        with whole(data_directory / PLAN) as partial:
            shutil.copyfile(plan, partial)


def _digest_kit(kit: Path) -> list[str]:
    """A picture's name follows from the stimuli, so pictures need not be read."""
    files = [kit / KEY, *sorted(kit.glob("site/[!.]*.*")), *sorted(kit.glob("site/lists/*"))]
    return [file_digest(path) for path in files]
