"""Where a study's kits and its collected answers are stored. This module imports nothing heavy.

A data directory has the databases, the exported tables, and in `kits/` a copy of each kit that it
served. The first copy has the plan and the stimuli. Later ones differ only in their wording or in
further lists.
"""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from explainee.errors import InputError
from explainee.files.atomic import link_or_copy, whole
from explainee.files.locks import lock_file

KEY, PLAN, STIMULI = "key.json", "preregistration.json", "stimuli"
ANSWERS, RECRUITMENT, STORED_KITS = "answers.sqlite", "recruitment.sqlite", "kits"
EXPORTED_TABLES = ("responses", "drawings", "participants", "recruitment")
EARLIER_KITS = "earlier_kits"
COLLECTED = Path("collected")
# Relative paths of the data directories that lie elsewhere.
REGISTRY = COLLECTED / ".directories"
SERVER_LOCK = ".server.lock"
LOCK_ATTEMPTS, LOCK_RETRY_SECONDS = 10, 0.05


def get_kit_directory(name: str) -> Path:
    return Path("results", name, "study_kit")


def get_data_directory(name: str) -> Path:
    """It is outside the results, which are shared, and can be deleted and made again."""
    return COLLECTED / name


def is_pilot(data_directory: Path) -> bool:
    """A pilot's answers do not freeze the study, and its consent page can be unfinished."""
    directory = data_directory.resolve()
    # A study can itself be called pilot.
    is_default = (
        directory.parent.name == COLLECTED.name
        and (directory.parents[1] / "results" / directory.name).exists()
    )
    return directory.name.casefold().startswith("pilot") and not is_default


def list_stored_kits(data_directory: Path) -> list[Path]:
    """Return them from the first to the latest."""
    return sorted(path.parent for path in data_directory.glob(f"{STORED_KITS}/[0-9]*/{KEY}"))


def list_built_kits(kit: Path) -> list[Path]:
    """Return the kits that the workflow built before `kit`, from the oldest, and then `kit`."""
    earlier = sorted(path.parent for path in kit.parent.glob(f"{EARLIER_KITS}/[0-9]*/{KEY}"))
    return [*earlier, kit] if (kit / KEY).exists() else earlier


def copy_kit(kit: Path, parent: Path, *excluded_names: str) -> Path:
    """Copy `kit` atomically into the next numbered directory of `parent`, and return that."""
    numbers = [int(path.name) for path in parent.glob("[0-9]*") if path.name.isdecimal()]
    target = parent / f"{max(numbers, default=0) + 1:04}"

    def copy_file(source: str, destination: str) -> None:
        # Nobody edits a shard in place, so it can share its storage.
        copy = link_or_copy if source.endswith(".npz") else shutil.copyfile
        copy(Path(source), Path(destination))

    def list_excluded(directory: str, _: list[str]) -> tuple[str, ...]:
        return ("jatos", *excluded_names) if Path(directory) == kit else ()

    with whole(target) as partial:
        shutil.copytree(kit, partial, ignore=list_excluded, copy_function=copy_file)
    return target


def prepare_data_directory(data_directory: Path, kit: Path) -> None:
    """Create it, readable by its owner alone, unless it has tables that are not ours."""
    has_exports = (data_directory / "participants.csv").exists() and list_stored_kits(
        data_directory
    )
    if has_exports and not (data_directory / ANSWERS).exists():
        raise InputError(
            f"{data_directory} has exported answers, but no {ANSWERS}. Restore that file, or name "
            "another directory with --data."
        )
    if not any((data_directory / name).exists() for name in (ANSWERS, PLAN)):
        for name in (*(f"{table}.csv" for table in EXPORTED_TABLES), STORED_KITS):
            if (data_directory / name).exists():
                raise InputError(
                    f"{data_directory / name} was not written by explainee, and would be "
                    "overwritten. Name another directory with --data."
                )
    data_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    _register_data_directory(data_directory, kit)


def _register_data_directory(data_directory: Path, kit: Path) -> None:
    """Let the workflow that built `kit` find a data directory outside `collected/`."""
    kit = kit.resolve()
    if len(kit.parents) < 3 or kit.parents[1].name != "results":
        return
    registry, relative = kit.parents[2] / REGISTRY, os.path.relpath(data_directory, kit.parents[2])
    if Path(relative).parent != COLLECTED and relative not in _read_registry(registry):
        registry.parent.mkdir(exist_ok=True)
        with registry.open("a", encoding="utf-8") as file:
            print(relative, file=file)


def list_data_directories() -> list[Path]:
    """Return the working directory's data directories, but for pilots."""
    directories = [*sorted(COLLECTED.glob("*/")), *map(Path, _read_registry(REGISTRY))]
    return [path for path in directories if (path / ANSWERS).exists() and not is_pilot(path)]


def _read_registry(registry: Path) -> list[str]:
    return registry.read_text(encoding="utf-8").splitlines() if registry.exists() else []


@contextmanager
def hold_server_lock(data_directory: Path) -> Iterator[None]:
    with (data_directory / SERVER_LOCK).open("a+") as file:
        for _ in range(LOCK_ATTEMPTS):  # `is_being_served` holds the lock for an instant
            if lock_file(file, fcntl.LOCK_EX | fcntl.LOCK_NB):
                yield
                return
            time.sleep(LOCK_RETRY_SECONDS)
    raise InputError(
        f"Another `explainee serve` is using {data_directory}. Stop it, or name another directory "
        "with --data."
    )


def is_being_served(data_directory: Path) -> bool:
    if not (path := data_directory / SERVER_LOCK).exists():
        return False
    with path.open() as file:
        return not lock_file(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
