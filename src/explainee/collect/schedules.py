"""Who gets which screens, in which order. A list is one person's, and is fixed before they come."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from explainee.collect.options import Sample
from explainee.errors import InputError
from explainee.seeds import generator_for, hash_rank

SHAPES = ("circle", "square")
DRAWING = "drawing"
MOST_SCREENS = 500_000


class Step(NamedTuple):
    kind: Literal["quiz", "practice", "check", "trial"]
    subject: str = ""  # a trial's id; or, in practice and checks, the shape that is meant
    labels: tuple[str, ...] = ()  # the classes from left to right, or the one to draw


class Schedule(NamedTuple):
    arm: str  # a condition, or DRAWING
    steps: list[Step]


def windows(trials: int, each: int, people: int) -> NDArray[np.intp]:
    """(person, place): the trials in turn, so that their numbers of people differ by 1 at most."""
    each = min(each, trials)
    return np.arange(people * each).reshape(people, each) % trials


def drawers_needed(trials: int, sample: Sample) -> int:
    return math.ceil(trials * sample.drawers / min(trials, sample.trials_each_drawer))


def schedules(
    trials: pd.DataFrame, conditions: Sequence[str], sample: Sample, seed: int
) -> list[Schedule]:
    """In the order of assignment. No order here depends on which class is true, or the AI's."""
    each = min(len(trials), sample.trials_each)
    if sample.participants * each < len(trials):
        raise InputError(
            f"{sample.participants:,} participants who answer {each:,} trials each leave some of "
            f"the {len(trials):,} trials unanswered. Raise either under `study_kit.sample`."
        )
    screens = len(conditions) * sample.participants * each + 2 * sample.drawers * len(trials)
    if screens > MOST_SCREENS:
        raise InputError(
            f"This study has {screens:,} answers, and a kit holds {MOST_SCREENS:,}. "
            "Lower `study_kit.sample`."
        )
    pairs = [
        Step("trial", trial, tuple(sorted(pair, key=lambda one: hash_rank(seed, trial, one))))
        for trial, *pair in trials[["trial", "truth", "foil"]].itertuples(index=False)
    ]
    pairs.sort(key=lambda step: hash_rank("kit", seed, step.subject))
    return [*_guessing(pairs, conditions, sample, seed), *_drawing(pairs, sample, seed)]


def _guessing(
    pairs: list[Step], conditions: Sequence[str], sample: Sample, seed: int
) -> Iterator[Schedule]:
    """Permuted blocks of the conditions. The lists of a block differ in nothing else."""
    asked, first_side = np.zeros(len(pairs), int), np.zeros(len(pairs), int)
    for block, window in enumerate(windows(len(pairs), sample.trials_each, sample.participants)):
        generator = generator_for("guessing", seed, block)
        # A trial's sides are tossed for one person, and mirrored for the next who gets it.
        tossed = generator.integers(2, size=len(window))
        first_side[window] = np.where(asked[window] % 2, 1 - first_side[window], tossed)
        asked[window] += 1
        steps = [
            pairs[n]._replace(labels=pairs[n].labels[:: -1 if first_side[n] else 1]) for n in window
        ]
        steps = _with_the_rest(steps, sample.attention_checks, False, generator)
        yield from (Schedule(conditions[n], steps) for n in generator.permutation(len(conditions)))


def _drawing(pairs: list[Step], sample: Sample, seed: int) -> Iterator[Schedule]:
    people = drawers_needed(len(pairs), sample)
    for person, window in enumerate(windows(len(pairs), sample.trials_each_drawer, people)):
        steps = [pairs[n]._replace(labels=(label,)) for n in window for label in pairs[n].labels]
        generator = generator_for("drawing", seed, person)
        yield Schedule(DRAWING, _with_the_rest(steps, sample.attention_checks, True, generator))


def _with_the_rest(
    trials: list[Step], checks: int, draws: bool, generator: np.random.Generator
) -> list[Step]:
    """The quiz, the practice, and the trials shuffled, with a check in each of some equal parts."""

    def on_shapes(kind: Literal["practice", "check"], shape: str) -> Step:
        return Step(kind, shape, (shape,) if draws else SHAPES[:: generator.choice([1, -1])])

    steps = [trials[n] for n in generator.permutation(len(trials))]
    for part in reversed(range(checks)):
        place = int((part + generator.random()) * len(trials) / checks)
        steps.insert(place + 1, on_shapes("check", SHAPES[generator.integers(2)]))
    return [Step("quiz"), *(on_shapes("practice", shape) for shape in SHAPES), *steps]
