"""Apply the declared exclusions. No rule here looks at which class was chosen."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from explainee.config.sources import CONDITIONS, FAILED, Exclude
from explainee.errors import Problems
from explainee.responses.reading import Answers
from explainee.stimuli.sides import SIDES

ARM = ["participant", "condition"]
KEYS = [*ARM, "trial"]
EMPTY, REPEAT = "empty", "a repeat"


def marked(answers: Answers, exclude: Exclude, problems: Problems) -> pd.DataFrame:
    """The answers, with the reason for which each `response` or its `person` is left out."""
    table = answers.table
    given = table["answer"] != ""
    repeat = table[given].duplicated(KEYS).reindex(table.index, fill_value=False)
    _check_repeats(answers, repeat, exclude, problems)
    for check in exclude.attention.answers if exclude.attention and not problems else ():
        if not (table["trial"] == check).any():
            problems.add(
                f"The configuration, `exclude.attention`: no response is to {check!r}. Correct it."
            )
    fastest, slowest = exclude.fastest_ms or -np.inf, exclude.slowest_ms or np.inf
    of_responses = {
        EMPTY: ~given,
        REPEAT: repeat,
        f"faster than {fastest:,g} ms": table["time"] < fastest,
        f"slower than {slowest:,g} ms": table["time"] > slowest,
    }
    return table.assign(
        response=_first_reason(of_responses, table),
        person=_first_reason(dict(_of_participants(table, repeat, exclude)), table),
    )


def flow(table: pd.DataFrame, analysed: pd.DataFrame) -> list[dict[str, str | int]]:
    """How many participants of each condition started, left at each rule, and were analysed."""

    arms = sorted(table["condition"].unique(), key=lambda arm: (arm not in CONDITIONS, arm))

    def step(name: str, rows: pd.DataFrame) -> dict[str, str | int]:
        counts = rows.groupby("condition")["participant"].nunique()
        return {"step": name} | {arm: int(counts.get(arm, 0)) for arm in arms}

    rules = [step(why, table[table["person"] == why]) for why in table["person"].cat.categories[1:]]
    return [step("started", table), *rules, step("analysed", analysed)]


def _first_reason(rules: dict[str, pd.Series], table: pd.DataFrame) -> pd.Series:
    codes = np.zeros(len(table), int)
    for code, broken in reversed(list(enumerate(rules.values(), start=1))):
        codes[broken.to_numpy(bool)] = code
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(["", *rules])), table.index)


def _of_participants(
    table: pd.DataFrame, repeat: pd.Series, exclude: Exclude
) -> Iterator[tuple[str, pd.Series]]:
    """Each rule, in the order of applying them, and the rows of those who break it."""
    arm = table.groupby(ARM, sort=False).ngroup()
    counts = table["answer"].isin(SIDES) & ~repeat
    if exclude.duplicates == "participant":
        yield "answered a trial twice", repeat.groupby(arm).transform("any")
    if exclude.both_conditions:
        arms = arm.groupby(table["participant"]).transform("nunique")
        yield "took part in both conditions", arms > 1
    if fewest := exclude.fewest_answers:
        yield f"answered fewer than {fewest} trials", counts.groupby(arm).transform("sum") < fewest
    if attention := exclude.attention:
        is_check = table["trial"].isin(attention.answers)
        given = (is_check & ~table.duplicated(KEYS)).groupby(arm).transform("sum")
        passed = ((table["answer"] == "passed") & ~repeat).groupby(arm).transform("sum")
        failed = given - passed + table[FAILED].groupby(arm).transform("max")
        yield attention.reason, failed > attention.most_failed
    if fastest := exclude.fastest_median_ms:
        median = table["time"].where(counts).groupby(arm).transform("median")
        yield f"median time under {fastest:,g} ms", median < fastest


def _check_repeats(
    answers: Answers, repeat: pd.Series, exclude: Exclude, problems: Problems
) -> None:
    if not repeat.any():
        return
    table = answers.table[answers.table["answer"] != ""]
    # If most did, the export holds two questions a trial, and the first may be the wrong one.
    repeaters, everyone = table["participant"][repeat].nunique(), table["participant"].nunique()
    widespread = repeaters > max(1, everyone / 2)
    if exclude.duplicates and not widespread:
        return
    remedy = "Remove the duplicate, or declare `exclude.duplicates`"
    if widespread:
        remedy = f"So did {repeaters:,} participants. Choose one response a trial with `where`"
    firsts = table.groupby(KEYS)[["file", "row"]].transform("first").add_prefix("first_")
    repeats = table.join(firsts)[repeat[table.index]]
    for one in repeats[: 1 if widespread else None].to_dict("records"):
        file, first = answers.files[one["file"]], answers.files[one["first_file"]]
        place = f"{first.path}, " * (first != file) + f"row {one['first_row']}"
        fault = f"participant {one['participant']!r} already answered trial {one['trial']!r}"
        problems.at(file.path, one["row"], f"{fault} in {place}. {remedy}")
