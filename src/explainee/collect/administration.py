"""The commands on a data directory: `export`, `withdraw`, `erase-ids` and `backup`."""

import shutil
from collections.abc import Collection, Sequence
from contextlib import closing
from pathlib import Path

import pandas as pd

from explainee.collect import directories
from explainee.collect.directories import ANSWERS, PLAN, STORED_KITS
from explainee.collect.export_files import write_tables
from explainee.collect.jatos_results import import_jatos
from explainee.collect.key import Key
from explainee.collect.store import Store
from explainee.errors import InputError
from explainee.files.atomic import whole
from explainee.files.tables import read_rows


def locate_study(kit: Path | None, data: Path | None) -> tuple[Path, Path]:
    """Return the kit's directory and the data directory. Neither need exist."""
    if kit:
        return kit, data or directories.get_data_directory(Key.read(kit).name)
    if data and (stored_kits := directories.list_stored_kits(data)):
        return directories.get_kit_directory(Key.read(stored_kits[0]).name), data
    kit_names = {path.parent.name for path in Path().glob("results/*/study_kit")}
    kit_names |= {path.parent.name for path in Path().glob(f"results/*/{directories.EARLIER_KITS}")}
    collected = directories.COLLECTED.glob(f"*/{ANSWERS}")
    names = sorted(kit_names or {path.parent.name for path in collected})
    if data and (data / ANSWERS).exists() and len(names) != 1:
        return directories.get_kit_directory(data.name), data
    if not names:
        raise InputError(f"{Path.cwd()} has no study kit. Build it with `explainee run study_kit`.")
    if len(names) > 1:
        kits = ", ".join(str(directories.get_kit_directory(name)) for name in names)
        raise InputError(f"Name one of the kits, or its answers with --data: {kits}.")
    return directories.get_kit_directory(names[0]), data or directories.get_data_directory(names[0])


def _open_store(data_directory: Path) -> closing[Store]:
    if not (data_directory / ANSWERS).exists():
        raise InputError(
            f"There is no {data_directory / ANSWERS}. Name its directory with --data, or import "
            "JATOS's results with `explainee export --jatos`."
        )
    return closing(Store(data_directory))


def export(
    kit: Path | None,
    data: Path | None,
    jatos: Sequence[Path] = (),
    without: Collection[str] = (),
    prolific: Sequence[Path] = (),
) -> None:
    """Store any JATOS results, withdrawals and Prolific statuses, and write the tables."""
    kit, data_directory = locate_study(kit, data)
    statuses = [row for path in prolific for row in _read_prolific_statuses(path)]
    if jatos:
        import_jatos(jatos, kit, data_directory)
    with _open_store(data_directory) as store:
        if not store.count():
            raise InputError("Nobody has taken part yet.")
        store.withdraw(without, erases=False)
        if prolific:
            unmatched_count = store.set_prolific_statuses(statuses)
            print(f"{unmatched_count:,} of Prolific's {len(statuses):,} submissions never joined.")
        participants = write_tables(store, data_directory)
    _print_summary(participants)
    print("In the configuration, write:")
    for name in ("responses", "drawings"):
        print(f"  {name}: {data_directory / name}.csv")


def _read_prolific_statuses(path: Path) -> list[tuple[str, str]]:
    rows = read_rows(path, ["participant_id", "status"])
    return [(cells["participant_id"], cells["status"].upper()) for _, cells in rows]


def _print_summary(participants: pd.DataFrame) -> None:
    included = participants[~participants["left_out"]]
    for task, rows in included.groupby("task"):
        print(f"{task}: {len(rows):,} started, {rows['finished'].sum():,} finished")
    for status, rows in participants[participants["left_out"]].groupby("status"):
        print(f"Excluded as {status}: {' '.join(rows['participant'])}")
    if len(scripted := included["participant"][included["simulated"]]):
        print(
            f"{len(scripted):,} used a scripted browser ({' '.join(scripted[:10])}), so the report "
            "will say that the data are simulated. `explainee withdraw` excludes them."
        )


def withdraw(data: Path | None, names: Collection[str], erases: bool) -> None:
    """Store the withdrawals, and rewrite any exported tables without those participants."""
    data_directory = locate_study(None, data)[1]
    with _open_store(data_directory) as store:
        withdrawn = store.withdraw(names, erases)
        print(f"{'Erased the answers of' if erases else 'Withdrew'} {' '.join(withdrawn)}.")
        write_tables(store, data_directory, existing_only=True)
    print(
        "`explainee run` updates the results. Backups, downloads and JATOS keep their own copies."
    )


def erase_ids(data: Path | None) -> None:
    data_directory = locate_study(None, data)[1]
    with _open_store(data_directory) as store:
        erased_count = store.erase_ids()
        print(f"Erased {erased_count:,} recruitment ids. Backups and downloads keep their copies.")
        write_tables(store, data_directory, existing_only=True)


def back_up(data: Path | None, destination: Path) -> None:
    """Write a data directory that can replace the original, even while that is being served."""
    data_directory = locate_study(None, data)[1]
    if destination.exists():
        raise InputError(f"{destination} exists. Name a new directory.")
    with _open_store(data_directory) as store, whole(destination) as partial:
        partial.mkdir(mode=0o700)
        store.back_up(partial)
        for kit in directories.list_stored_kits(data_directory):
            shutil.copytree(kit, partial / STORED_KITS / kit.name)
        if (data_directory / PLAN).exists():
            shutil.copyfile(data_directory / PLAN, partial / PLAN)
        print(f"Copied {store.count():,} participants' answers and their kit to {destination}.")
