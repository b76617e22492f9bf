"""Find the files that a user's code reads, so that changing one reruns that code.

A job observes them with an audit hook, and stores their digests under the code's version. A later
run that finds one of them changed derives a new version, which renames the code's shards.
"""

import ast
import json
import os
import site
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import FrameType
from typing import Any

from explainee.files.atomic import whole
from explainee.files.digests import file_digests, value_digest
from explainee.files.names import walk_files
from explainee.files.user_code import compute_source_digest, parse_source

PACKAGE = Path(__file__).parents[1]
VERSION_LENGTH = 16
MAX_PATH_LENGTH = 1000
WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT
SYSTEM_DIRECTORIES = ("/proc", "/sys", "/dev", "/etc")


def get_read_log(work: Path, file: Path) -> Path:
    """Return the directory for what this version of `file` reads. Its name is the version."""
    version = value_digest([file, compute_source_digest(file)])
    while True:
        directory = work / "user_reads" / version[:VERSION_LENGTH]
        logs = [json.loads(path.read_bytes()) for path in sorted(directory.glob("[!.]*.json"))]
        current = compute_states(path for log in logs for path in map(Path, log))
        if all(current[path] == state for log in logs for path, state in log.items()):
            return directory
        version = value_digest([version, sorted(current.items())])


def list_named_files(options: Any) -> list[Path]:
    """Return the files that any string in the options names, directly or as their directory."""
    files = []
    for text in _list_strings(options):
        if Path(text).is_file():
            files.append(Path(text))
        elif Path(text).is_dir() and not Path("results").resolve().is_relative_to(
            Path(text).resolve()
        ):
            files += walk_files(Path(text))
    return files


def _list_strings(value: Any) -> Iterator[str]:
    if isinstance(value, str) and 0 < len(value) < MAX_PATH_LENGTH and "\0" not in value:
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _list_strings(item)


def compute_states(paths: Iterable[Path]) -> dict[str, str | None]:
    """Return a digest of each file's content or each directory's names, or None if it is absent."""
    paths = list(dict.fromkeys(paths))
    digests = file_digests(path for path in paths if path.suffix != ".py")
    for path in paths:
        if path.is_dir():
            names = (entry.name for entry in path.iterdir())
            digests[path] = value_digest(sorted(name for name in names if name != "__pycache__"))
        elif path.suffix == ".py" and path.exists():
            digests[path] = compute_source_digest(path)
    return {str(path): digests.get(path) for path in paths}


class ReadObserver:
    """Records the files that are opened, listed or imported while a user's file is on the stack."""

    def __init__(self, logs: Mapping[str, str], scripts: Path) -> None:
        """`logs` has the directory from `get_read_log` for each of the user's files."""
        self._logs = logs
        libraries = [
            sysconfig.get_path("stdlib"),
            *site.getsitepackages(),
            site.getusersitepackages(),
        ]
        self._ignored = tuple(
            f"{path}/" for path in (*libraries, PACKAGE, scripts, *SYSTEM_DIRECTORIES)
        )
        self._reads: dict[str, set[str]] = defaultdict(set)
        self._writes: set[str] = set()
        self._loaded: set[str] = set()
        if logs:
            sys.addaudithook(self._record_read)

    def _record_read(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "exec", "os.listdir", "os.scandir"):
            return
        target = getattr(arguments[0], "co_filename", arguments[0])
        if not isinstance(target, str | bytes | os.PathLike):
            return
        name, frame = os.fsdecode(target), sys._getframe(1)
        if event == "exec" and name in self._logs:
            self._loaded.add(name)
        is_import_search = event != "exec" and frame.f_code.co_filename.startswith(
            "<frozen importlib"
        )
        if not self._loaded or is_import_search or not self._is_users(name):
            return
        path = os.path.abspath(name)  # noqa: PTH100
        if event == "open" and arguments[2] & WRITE_FLAGS:
            self._writes.add(path)
            return
        callers = {file for file in _list_stack_files(frame) if self._is_users(file)}
        # A model's forward pass can run in an imported module, without the entry file's frame.
        for file in (callers & self._loaded or self._loaded) if callers else ():
            self._reads[file].add(path)

    def _is_users(self, name: str) -> bool:
        return not name.startswith(("<", *self._ignored))

    def save(self) -> None:
        loaded, self._loaded = self._loaded, set()  # computing the digests reads the files again
        for file in loaded:
            # A path inside the study stays relative, so that a moved study reruns nothing.
            paths = map(Path, sorted(self._reads[file] - self._writes))
            root = Path.cwd()
            relative = [
                path.relative_to(root) if path.is_relative_to(root) else path for path in paths
            ]
            named = [
                path
                for path in _list_literal_files(Path(file))
                if str(path.absolute()) not in self._writes
            ]
            content = json.dumps(compute_states([*relative, *named]))
            with whole(
                Path(self._logs[file], f"{value_digest(content)[:VERSION_LENGTH]}.json")
            ) as partial:
                partial.write_text(content)


def _list_literal_files(source: Path) -> list[Path]:
    """Return the files that strings in the source name. A compiled library opens them unseen."""
    constants = [
        node.value for node in ast.walk(parse_source(source)) if isinstance(node, ast.Constant)
    ]
    return [Path(text) for text in _list_strings(constants) if Path(text).is_file()]


def _list_stack_files(frame: FrameType | None) -> Iterator[str]:
    while frame:
        yield frame.f_code.co_filename
        frame = frame.f_back
