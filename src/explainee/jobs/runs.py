"""One run of a study at a time, and a clean start after one that was killed.

Snakemake's own lock outlives a killed run, and its list of incomplete files would redo shards
that finished after it died. The default profile turns both off in favour of this.
"""

import fcntl
import uuid
from pathlib import Path
from typing import IO

from explainee.errors import InputError
from explainee.files.locks import lock_file


class Runs:
    def __init__(self, study: str) -> None:
        folder = Path(".snakemake/explainee/runs", study)
        folder.mkdir(parents=True, exist_ok=True)
        self.lock, self._unfinished = folder / "lock", folder / "unfinished"
        self.is_alone = False
        self.faults = folder / "faults"
        # The cheap rules have this as an input: they rely on Snakemake's records of their settings.
        self.records = folder / "records"

    def check_records(self) -> None:
        """Rerun the cheap rules if the records were deleted, or a run may have left them wrong."""
        if self._unfinished.exists() or not self.records.exists():
            self.records.write_text(uuid.uuid4().hex)

    def acquire(self) -> bool:
        """Return whether this is the study's only run. It stays so until the process ends."""
        self._held = self.lock.open("a+")
        self.is_alone = lock_file(self._held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if self.is_alone:
            lock_file(self._held, fcntl.LOCK_SH)
        return self.is_alone

    def start(self) -> None:
        if not self.is_alone:
            raise InputError(
                "Another run of this study, or a job that it left behind, is still at work. "
                "Run again when it has ended."
            )
        self._unfinished.touch()

    def finish(self) -> None:
        self._unfinished.unlink()


def join_run(lock: Path) -> IO[str]:
    """Keep new runs out until the returned file closes, even if this job's own run has died."""
    held = lock.open("a+")
    lock_file(held, fcntl.LOCK_SH)
    return held
