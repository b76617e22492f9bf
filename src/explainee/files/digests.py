"""SHA-256 digests of files and of settings."""

import hashlib
import json
import time
from collections.abc import Iterable
from os.path import isfile  # which, unlike `Path`'s, takes a name that is too long
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from explainee.errors import InputError
from explainee.files.atomic import whole
from explainee.progress import progress

REMEMBERED = Path(".snakemake/explainee/digests.json")
# A file this young could change again without its coarse timestamp moving.
SETTLING_NS = 2_000_000_000


def canonical(value: Any) -> str:
    return json.dumps(to_jsonable_python(value))


def value_digest(value: Any) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_digest(source: Path, files: Iterable[Path]) -> str:
    """Of a file; or of a folder's files, whose names could identify people and are left out."""
    return value_digest(sorted(map(file_digest, files))) if source.is_dir() else file_digest(source)


def file_digests(paths: Iterable[Path]) -> dict[Path, str]:
    """Digests of the files that exist. Only those changed since the last call are read again."""
    remembered = json.loads(REMEMBERED.read_bytes()) if REMEMBERED.exists() else {}
    digests, learnt = {}, {}
    for path in progress([path for path in dict.fromkeys(paths) if isfile(path)], "files read"):  # noqa: PTH113
        status = path.stat()
        # The change time moves even when an older file is copied in with its own date.
        state = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
        known_state, digest = remembered.get(str(path), (None, ""))
        if known_state != state:
            digest = file_digest(path)
            if time.time_ns() - status.st_ctime_ns > SETTLING_NS:
                learnt[str(path)] = (state, digest)
        digests[path] = digest
    if learnt:
        with whole(REMEMBERED) as partial:
            partial.write_text(json.dumps(remembered | learnt))
    return digests


def unchanged(path: Path, digest: str) -> Path:
    """Guard a stored result against a file that was replaced after the run was planned."""
    if file_digest(path) != digest:
        raise InputError(f"{path} changed while the workflow ran. Run it again.")
    return path
