"""The collected answers, in SQLite. Recruitment ids have a file of their own."""

import re
import sqlite3
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

from explainee.collect.collection import EXCLUSION_REASON
from explainee.collect.directories import ANSWERS, RECRUITMENT
from explainee.collect.key import Key, Meaning
from explainee.errors import InputError, quoted
from explainee.files.tables import read_rows

SCHEMA_VERSION = 2
FILES = {"main": ANSWERS, "recruitment": RECRUITMENT}
VERSION_1 = {
    "main": [
        "CREATE TABLE study (stimuli TEXT NOT NULL)",
        """CREATE TABLE participants (
            number INTEGER PRIMARY KEY, code TEXT NOT NULL UNIQUE, arm TEXT NOT NULL,
            list TEXT NOT NULL, steps INTEGER NOT NULL, answered INTEGER NOT NULL DEFAULT 0,
            scripted INTEGER NOT NULL, last_seen REAL NOT NULL)""",
        """CREATE TABLE answers (
            number INTEGER NOT NULL REFERENCES participants, step INTEGER NOT NULL,
            kind TEXT NOT NULL, subject TEXT NOT NULL, label TEXT NOT NULL, regions TEXT,
            mistakes INTEGER NOT NULL, time INTEGER NOT NULL, PRIMARY KEY (number, step))""",
    ],
    "recruitment": [
        """CREATE TABLE recruitment.ids (
            code TEXT PRIMARY KEY, id TEXT NOT NULL UNIQUE COLLATE NOCASE,
            study TEXT NOT NULL, session TEXT NOT NULL)"""
    ],
}
VERSION_2 = {
    "main": [
        # Empty, or withdrawn, erased or duplicate. No row is ever deleted, so no number
        # is reused.
        "ALTER TABLE participants ADD status TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE participants ADD prolific_status TEXT NOT NULL DEFAULT ''",
        "CREATE TABLE exports (name TEXT PRIMARY KEY, digest TEXT NOT NULL)",
    ],
    "recruitment": ["ALTER TABLE recruitment.ids ADD fingerprint TEXT NOT NULL DEFAULT ''"],
}
PARTICIPANT_NUMBER = re.compile(r"[Pp](\d{4,9})")
FNV_OFFSET, FNV_PRIME = 0xCBF29CE484222325, 0x100000001B3
BUSY_TIMEOUT_SECONDS = 30
SILENCE_SECONDS = 600  # after this, an unfinished list is offered again

Id = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]


class Recruitment(BaseModel):
    model_config = ConfigDict(extra="forbid")
    id: Id = ""
    study: Id = ""
    session: Id = ""


def compute_fingerprint(recruitment_id: str) -> str:
    """Return the 64-bit FNV-1a hash that web/host-jatos.js records in place of an id."""
    value = FNV_OFFSET
    for byte in recruitment_id.strip().lower().encode():
        value = (value ^ byte) * FNV_PRIME % 2**64
    return f"{value:x}"


class Store:
    """A participant goes by a `code`. With no `folder`, everything stays in memory."""

    def __init__(self, directory: Path | None) -> None:
        self._directory = directory
        paths = {
            name: str(directory / file) if directory else ":memory:" for name, file in FILES.items()
        }
        try:
            self.db = sqlite3.connect(
                paths["main"], timeout=BUSY_TIMEOUT_SECONDS, isolation_level=None
            )
            self.db.execute("ATTACH ? AS recruitment", [paths["recruitment"]])
            for schema, path in paths.items():
                self._prepare_database(schema, path)
        except sqlite3.Error as error:
            raise InputError(
                f"{directory}: its database cannot be opened ({error}). Check it."
            ) from None

    def _prepare_database(self, schema: str, path: str) -> None:
        def get_version() -> int:
            return int(self.db.execute(f"PRAGMA {schema}.user_version").fetchone()[0])

        if get_version() > SCHEMA_VERSION:
            raise InputError(f"{path} was written by a later explainee. Upgrade this one.")
        self.db.execute(f"PRAGMA {schema}.journal_mode = WAL")
        self.db.execute(f"PRAGMA {schema}.synchronous = FULL")  # a commit survives a power cut
        if get_version() == SCHEMA_VERSION:
            return
        with self.transaction():
            version = get_version()  # another process may have migrated it meanwhile
            for migration in (VERSION_1, VERSION_2)[version:]:
                for statement in migration[schema]:
                    self.db.execute(statement)
            self.db.execute(f"PRAGMA {schema}.user_version = {SCHEMA_VERSION}")
            if schema == "main" and version == 1:
                self.mark_withdrawn(self.read_format_1_withdrawals())

    def read_format_1_withdrawals(self) -> list[int]:
        """Format 1 recorded `export --without` only in the exported table of participants."""
        if not (self._directory and (path := self._directory / "participants.csv").exists()):
            return []
        rows = (cells for _, cells in read_rows(path, ["participant"], ["left_out", "status"]))
        names = [
            row["participant"]
            for row in rows
            if row["left_out"].lower() == "true" and not row["status"]
        ]
        return [int(name.removeprefix("P")) for name in names]

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield

    @contextmanager
    def read_snapshot(self) -> Iterator[None]:
        """All queries in the block see one state."""
        self.db.execute("BEGIN")
        with self.db:
            yield

    def get_stimuli(self) -> str:
        """Return the digest of the trials, images and maps that these answers are to."""
        return str(self.db.execute("SELECT stimuli FROM study").fetchone()[0])

    def set_stimuli(self, digest: str) -> None:
        with self.transaction():
            self.db.execute("DELETE FROM study")
            self.db.execute("INSERT INTO study VALUES (?)", [digest])

    def is_from_jatos(self) -> bool:
        """A JATOS run's code has a space, and a browser's is a hash."""
        return bool(self.db.execute("SELECT 1 FROM participants WHERE code LIKE '% %'").fetchone())

    def get_last_number(self) -> int:
        return int(
            self.db.execute("SELECT coalesce(max(number), 0) FROM participants").fetchone()[0]
        )

    def list_held_lists(self) -> list[str]:
        return [name for (name,) in self.db.execute("SELECT DISTINCT list FROM participants")]

    def is_withdrawn(self, code: str) -> bool:
        query = "SELECT 1 FROM participants WHERE code = ? AND status != ''"
        return bool(self.db.execute(query, [code]).fetchone())

    def count(self) -> int:
        return int(self.db.execute("SELECT count(*) FROM participants").fetchone()[0])

    def list_of(self, code: str) -> str | None:
        found = self.db.execute("SELECT list FROM participants WHERE code = ?", [code]).fetchone()
        return found[0] if found else None

    def answered(self, code: str) -> list[int]:
        query = "SELECT step FROM answers JOIN participants USING (number) WHERE code = ?"
        return [step for (step,) in self.db.execute(query, [code])]

    def least_held(self, lists: Sequence[str]) -> str:
        """The first with the fewest people who finished it or still may; then the quietest."""
        query = f"""
            SELECT list, count(*), sum(answered = steps), max(last_seen) FROM participants
            WHERE {EXCLUSION_REASON} = '' AND (answered = steps OR last_seen > ?) GROUP BY list"""
        held = {
            name: rank for name, *rank in self.db.execute(query, [time.time() - SILENCE_SECONDS])
        }
        return min(lists, key=lambda name: held.get(name, [0]))

    def claim(self, code: str, recruitment: Recruitment) -> bool:
        """False if that id is someone else's."""
        if not recruitment.id:
            return True
        row = code, recruitment.id, recruitment.study, recruitment.session
        self.db.execute("INSERT OR IGNORE INTO ids VALUES (?, ?, ?, ?, '')", row)
        query = "SELECT code FROM ids WHERE id = ?"
        return bool(self.db.execute(query, [recruitment.id]).fetchone() == (code,))

    def has_fingerprint(self, fingerprint: str) -> bool:
        query = "SELECT 1 FROM ids WHERE fingerprint = ? AND fingerprint != ''"
        return bool(self.db.execute(query, [fingerprint]).fetchone())

    def add_jatos_run(self, code: str, run: str, fingerprint: str) -> None:
        self.db.execute("INSERT INTO ids VALUES (?, ?, '', ?, ?)", (code, code, run, fingerprint))

    def enrol(
        self,
        code: str,
        key: Key,
        list_name: str,
        scripted: bool,
        number: int | None = None,
        status: str = "",
    ) -> None:
        arm, steps = key.lists[list_name]
        self.db.execute(
            "INSERT INTO participants (number, code, arm, list, steps, scripted, last_seen, "
            "status) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (number, code, arm, list_name, len(steps), scripted, time.time(), status),
        )

    def save(self, code: str, meaning: Meaning) -> None:
        """A step's first answer stands, so sending it again changes nothing."""
        added = self.db.execute(
            "INSERT OR IGNORE INTO answers "
            "SELECT number, ?, ?, ?, ?, ?, ?, ? FROM participants "
            "WHERE code = ? AND status != 'erased'",
            (*meaning, code),
        )
        if added.rowcount:
            self.db.execute(
                "UPDATE participants SET answered = answered + 1, last_seen = ? WHERE code = ?",
                (time.time(), code),
            )

    def find_numbers(self, name: str) -> list[int]:
        """Return whom a participant number, such as P0007, or a recruitment id names."""
        match = PARTICIPANT_NUMBER.fullmatch(name.strip())
        query = "SELECT number FROM participants WHERE number = ?"
        by_number = [number for (number,) in self.db.execute(query, [match and int(match[1])])]
        by_id = self._find_by_recruitment_id(name)
        if by_number and by_id and by_number != by_id:
            raise InputError(
                f"{quoted(name)} is one participant's number and the recruitment id of "
                f"P{by_id[0]:04}. Write P{by_number[0]:09} for the first, or P{by_id[0]:09}."
            )
        return by_number or by_id

    def _find_by_recruitment_id(self, recruitment_id: str) -> list[int]:
        query = (
            "SELECT number FROM participants JOIN ids USING (code) WHERE id = ? OR fingerprint = ?"
        )
        rows = self.db.execute(query, [recruitment_id.strip(), compute_fingerprint(recruitment_id)])
        return sorted(number for (number,) in rows)

    def withdraw(self, names: Collection[str], erases: bool) -> list[str]:
        """Exclude these participants for good, and return their numbers, as in `P0007`."""
        matches = {name: self.find_numbers(name) for name in names}
        if unknown := [name for name in names if not matches[name]]:
            raise InputError(
                f"There is no participant {quoted(unknown[0])}. Give a number from "
                "participants.csv, or an id from recruitment.csv."
            )
        numbers = sorted({number for name in names for number in matches[name]})
        with self.transaction():
            self.mark_withdrawn(numbers)
            for number in numbers if erases else ():
                self.db.execute("DELETE FROM answers WHERE number = ?", [number])
                self.db.execute(
                    "UPDATE participants SET status = 'erased' WHERE number = ?", [number]
                )
        if erases:
            self._purge_deleted_rows("main")
        return [f"P{number:04}" for number in numbers]

    def mark_withdrawn(self, numbers: Sequence[int]) -> None:
        query = "UPDATE participants SET status = 'withdrawn' WHERE number = ? AND status = ''"
        self.db.executemany(query, [(number,) for number in numbers])

    def set_prolific_statuses(self, statuses: Sequence[tuple[str, str]]) -> int:
        """Store each recruitment id's status, and return how many ids are unknown."""
        matches = [(self._find_by_recruitment_id(name), status) for name, status in statuses]
        with self.transaction():
            self.db.executemany(
                "UPDATE participants SET prolific_status = ? WHERE number = ?",
                [(status, number) for numbers, status in matches for number in numbers],
            )
        return sum(not numbers for numbers, _ in matches)

    def erase_ids(self) -> int:
        erased_count = self.db.execute("DELETE FROM ids").rowcount
        self._purge_deleted_rows("recruitment")
        return erased_count

    def _purge_deleted_rows(self, schema: str) -> None:
        """A deleted row stays in free pages and in the write-ahead log until both are rewritten."""
        self.db.execute(f"VACUUM {schema}")
        if self.db.execute(f"PRAGMA {schema}.wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise InputError(
                f"Another program is reading {FILES[schema]}, so its log still has the erased "
                "data. Close that program, and run this command again."
            )

    def back_up(self, directory: Path) -> None:
        with self.read_snapshot():
            for schema, file in FILES.items():
                with closing(sqlite3.connect(directory / file)) as copy:
                    self.db.backup(copy, name=schema)

    def get_export_digest(self, name: str) -> str | None:
        row = self.db.execute("SELECT digest FROM exports WHERE name = ?", [name]).fetchone()
        return row[0] if row else None

    def set_export_digest(self, name: str, digest: str) -> None:
        self.db.execute("INSERT OR REPLACE INTO exports VALUES (?, ?)", [name, digest])
