"""Each format's reader, and the names that it gives to the columns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from explainee.exports.gorilla import read_gorilla
from explainee.exports.jspsych import jspsych_cell, read_jspsych
from explainee.exports.psychopy import psychopy_cell
from explainee.exports.qualtrics import read_qualtrics
from explainee.files.sheets import SUFFIXES, Sheet, Wanted, open_sheet


@dataclass(frozen=True)
class Format:
    read: Callable[[Path, Wanted], Sheet] = open_sheet
    # The first that a file has is used. A role that is not listed goes by its own name.
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    suffixes: tuple[str, ...] = SUFFIXES  # of the files that count in a folder
    is_log: bool = False  # it has rows for instructions, practice and the like
    in_runs: bool = False  # one row of a run can give the participant or condition of all
    in_seconds: bool = False
    cell: Callable[[str], str] = str  # a response or a time, from the way that it is stored


EXPORTS = {
    "table": Format(columns={"time": ("time", "rt", "response time")}),
    "counts": Format(),
    "jspsych": Format(
        read_jspsych,
        {
            "participant": ("participant", "subject_id", "subject", "participant_id"),
            "trial": ("trial", "stimulus", "image"),
            "time": ("rt",),
            "points": ("strokes",),
            "plugin": ("trial_type",),
            "buttons": ("choices",),
        },
        (".csv", ".tsv", ".json", ".jsonl", ".txt"),
        is_log=True,
        in_runs=True,
        cell=jspsych_cell,
    ),
    "qualtrics": Format(
        read_qualtrics,
        {"participant": ("ResponseId", "V1"), "response": ("{trial}",)},
        in_seconds=True,
    ),
    "gorilla": Format(
        read_gorilla,
        {
            "participant": ("Participant Private ID",),
            "response": ("Response",),
            "time": ("Reaction Time",),
        },
        is_log=True,
    ),
    "psychopy": Format(
        columns={"response": ("key_resp.keys", "response"), "time": ("key_resp.rt", "time")},
        suffixes=(".csv", ".tsv"),
        is_log=True,
        in_runs=True,
        in_seconds=True,
        cell=psychopy_cell,
    ),
}
