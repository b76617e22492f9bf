"""From the store to the tables that the workflow reads."""

import json
from collections.abc import Callable, Mapping

import pandas as pd

from explainee.collect.collection import EXCLUSION_REASON
from explainee.collect.schedules import DRAWING
from explainee.collect.store import Store
from explainee.config.sources import STIMULI_COLUMN

ANSWER_TABLES = ("responses", "drawings")
STIMULI_DIGEST_LENGTH = 16
PEOPLE = f"""
    WITH people AS (
        SELECT *, printf('P%04d', number) AS participant, {EXCLUSION_REASON} AS exclusion, (
            SELECT coalesce(sum(mistakes), 0) FROM answers
            WHERE answers.number = participants.number AND kind = 'check') AS failed_checks
        FROM participants)
"""
STATUS = (
    "coalesce(nullif(exclusion, ''), iif(answered = steps, 'finished', 'unfinished')) AS status"
)


def _add_stimuli_digest(table: pd.DataFrame, store: Store) -> pd.DataFrame:
    """It lets the workflow refuse other maps, wherever the table is copied to.

    Its prefix keeps a spreadsheet from reading it as a number.
    """
    return table.assign(**{STIMULI_COLUMN: f"sha256:{store.get_stimuli()[:STIMULI_DIGEST_LENGTH]}"})


def _table(store: Store, query: str) -> pd.DataFrame:
    table = pd.read_sql_query(PEOPLE + query, store.db)
    return table.astype(dict.fromkeys({"simulated", "finished", "left_out"} & set(table), bool))


def responses(store: Store) -> pd.DataFrame:
    table = _table(
        store,
        """SELECT participant, arm AS condition, subject AS trial, label AS response, time,
            failed_checks, scripted AS simulated
        FROM answers JOIN people USING (number) WHERE kind = 'trial' AND regions IS NULL
            AND exclusion = '' ORDER BY number, step""",
    )
    return _add_stimuli_digest(table, store)


def drawings(store: Store) -> pd.DataFrame:
    """One row a polygon, and `[]` for "not visible"."""
    table = _table(
        store,
        """SELECT participant, subject AS trial, label, regions AS points, time,
            failed_checks, scripted AS simulated
        FROM answers JOIN people USING (number) WHERE kind = 'trial' AND regions IS NOT NULL
            AND exclusion = '' ORDER BY number, step""",
    )
    polygons = table["points"].map(lambda one: [*map(json.dumps, json.loads(one) or [[]])])
    return _add_stimuli_digest(
        table.assign(points=polygons).explode("points").drop_duplicates(), store
    )


def participants(store: Store) -> pd.DataFrame:
    return _table(
        store,
        f"""SELECT participant, arm AS task, people.steps, answered, answered = steps AS finished,
            sum(iif(kind = 'quiz', mistakes, 0)) AS quiz_mistakes, failed_checks,
            round(sum(time) / 60000.0, 1) AS minutes, scripted AS simulated,
            exclusion != '' AS left_out, {STATUS}
        FROM people LEFT JOIN answers USING (number) GROUP BY number""",
    )


def recruitment(store: Store) -> pd.DataFrame:
    """Whom to pay. It is the only table with recruitment ids, and has no answers."""
    return _table(
        store,
        f"""SELECT participant, id, study, session, answered = steps AS finished, arm AS task,
            failed_checks, {STATUS}, prolific_status
        FROM people JOIN ids USING (code) ORDER BY number""",
    )


TABLES: dict[str, Callable[[Store], pd.DataFrame]] = {
    f.__name__: f for f in (responses, drawings, participants, recruitment)
}


def progress_table(store: Store, planned: Mapping[str, int]) -> pd.DataFrame:
    people = participants(store).query("not left_out")
    counted = people.assign(started=True, failed_a_check=people["failed_checks"] > 0)
    counts = counted.groupby("task")[["started", "finished", "failed_a_check", "simulated"]].sum()
    arms = sorted(planned, key=lambda arm: (arm == DRAWING, arm != "control", arm))
    minutes = people[people["finished"]].groupby("task")["minutes"].median()
    table = counts.reindex(arms, fill_value=0).assign(planned=pd.Series(planned), minutes=minutes)
    return table.rename_axis("task").reset_index()
