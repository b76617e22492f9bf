"""How long the study takes a person, and what it costs."""

import math
from typing import NamedTuple

from explainee.collect.options import Pay, Sample
from explainee.collect.schedules import SHAPES, drawers_needed

READING_MINUTES = 2  # consent, instructions and debriefing


class Bill(NamedTuple):
    people: int
    minutes: int
    pay_each: float
    total: float  # with the fee


def bills(trials: int, conditions: int, sample: Sample, pay: Pay) -> dict[str, Bill]:
    def bill(people: int, screens: int, seconds: float) -> Bill:
        screens += len(SHAPES) + sample.attention_checks
        minutes = math.ceil(READING_MINUTES + screens * seconds / 60)
        each = math.ceil(round(100 * pay.hourly * minutes / 60, 6)) / 100
        return Bill(people, minutes, each, people * each * (1 + pay.fee))

    guesses, drawn = (min(trials, most) for most in (sample.trials_each, sample.trials_each_drawer))
    return {
        "guessing": bill(conditions * sample.participants, guesses, pay.seconds_a_guess),
        "drawing": bill(drawers_needed(trials, sample), 2 * drawn, pay.seconds_a_drawing),
    }
