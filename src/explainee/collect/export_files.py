"""Write the exported tables without overwriting anything that they would not contain."""

import io
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from explainee.collect.exporting import ANSWER_TABLES, TABLES
from explainee.collect.store import Store
from explainee.errors import refuse
from explainee.files.atomic import whole
from explainee.files.digests import file_digest
from explainee.files.tables import write_csv


def write_tables(store: Store, directory: Path, existing_only: bool = False) -> pd.DataFrame:
    """Return the table of participants. A file that must not be replaced is reported last."""
    with store.read_snapshot():
        tables = {name: build(store) for name, build in TABLES.items()}
    participants = tables["participants"]
    excluded = set(participants["participant"][participants["left_out"]])
    problems = []
    for name, table in tables.items():
        path, buffer = directory / f"{name}.csv", io.BytesIO()
        write_csv(table, buffer)
        if existing_only and not path.exists():
            continue
        if reason := _find_loss(path, buffer.getvalue(), store.get_export_digest(name), excluded):
            problems.append(
                f"{path} {reason}, so it is not replaced. Move it, and run `explainee export`."
            )
            continue
        with whole(path) as partial:
            partial.write_bytes(buffer.getvalue())
        store.set_export_digest(name, file_digest(path))
    refuse(problems)
    return participants


def _find_loss(
    path: Path, content: bytes, written_digest: str | None, excluded: Collection[str]
) -> str:
    """Return why replacing the file would lose something, or an empty string.

    Format 1 recorded no digest, so there the content decides.
    """
    if not path.exists() or path.read_bytes() == content:
        return ""
    if written_digest and written_digest != file_digest(path):
        return "was changed after it was exported"
    try:
        old, new = (
            pd.read_csv(source, dtype=str, keep_default_na=False)
            for source in (path, io.BytesIO(content))
        )
    except ValueError:
        return "was not written by explainee"
    if "participant" not in old or not set(old) <= set(new):
        return "was not written by explainee"
    if path.stem in ANSWER_TABLES:
        old = old[~old["participant"].isin(excluded)]
        # A later answer can raise a participant's count of failed checks.
        columns = list(old.columns.drop("failed_checks", errors="ignore"))
        if not set(old[columns].itertuples(index=False)) <= set(
            new[columns].itertuples(index=False)
        ):
            return "has answers that the database lacks"
    return ""
