"""The two tasks that participants can have, and how a table of trials records its task.

In a choice task, they say which of two classes the AI chose. In a verification task, they say
whether it recognised the true class. There `yes` is the side `truth` and `no` the side `foil`,
whose region is the complement of the truth's.
"""

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import pandas as pd

Task = Literal["choice", "verification"]

VERIFICATION_ANSWERS: dict[str, Literal["truth", "foil"]] = {"yes": "truth", "no": "foil"}
INTERNAL_COLUMNS = ["width", "height", "orientation", "digest", "location"]
# With a model, a verification trial still has a runner-up class, which participants never see.
FOIL_COLUMNS = ["foil", "foil_name", "probability_foil"]


def get_task(trials: pd.DataFrame) -> Task:
    """A verification study's trials have a column `task` that says so."""
    is_verification = "task" in trials and trials["task"].eq("verification").all()
    return "verification" if is_verification else "choice"


def drop_unshown_foil(trials: pd.DataFrame) -> pd.DataFrame:
    if get_task(trials) == "verification":
        return trials.drop(columns=FOIL_COLUMNS, errors="ignore")
    return trials
