"""The configuration's block `study_kit`."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat, StringConstraints

from explainee.settings import Settings

MOST_TRIALS_EACH = 1000

Link = Annotated[str, StringConstraints(pattern=r"^https?://\S+$", max_length=1000)]
Trials = Annotated[int, Field(ge=1, le=MOST_TRIALS_EACH)]


class Sample(Settings):
    participants: Annotated[int, Field(ge=1, le=2000)] = 40
    """Guessers in each condition."""
    trials_each: Trials = 120
    """The most trials that one guesser answers."""
    drawers: Annotated[int, Field(ge=1, le=100)] = 5
    """For each class of each trial."""
    trials_each_drawer: Trials = 20
    """The most trials on which one drawer draws, once for each class."""
    attention_checks: Annotated[int, Field(ge=0, le=20)] = 2


class Completion(Settings):
    """Where people go once their answers are saved, such as Prolific's completion address."""

    guessing: Link | None = None
    drawing: Link | None = None


class Pay(Settings):
    hourly: NonNegativeFloat = 12
    currency: str = "USD"
    fee: NonNegativeFloat = 0.35
    """What the recruitment site adds, as a share of the pay."""
    seconds_a_guess: PositiveFloat = 5
    seconds_a_drawing: PositiveFloat = 15


class Assumptions(Settings):
    """The world in which power is simulated."""

    lambda_: float = Field(2, alias="lambda", ge=0, le=1000)
    participant_sd: float = Field(0.5, ge=0, le=3)
    """Spread of each person's lean toward the true class, in log-odds."""
    separation: float = Field(0.12, ge=0, le=1)
    """How far the two classes' regions lie apart, as a share of the picture."""
    jitter: float = Field(0.3, ge=0, le=2)
    """How far a drawer's region strays, as a share of its radius."""
    studies: Annotated[int, Field(ge=2, le=10_000)] | None = None
    """Simulated for each design. The default is 100, or fewer for a large study."""


class StudyKit(Settings):
    sample: Sample = Sample()
    text: Path | None = None
    """Your own wording or translation."""
    completion: Completion = Completion()
    pay: Pay = Pay()
    power: Assumptions = Assumptions()
    preregistration: Path | None = None
    """The `preregistration.json` that you registered, if you keep it elsewhere."""
