"""Power: how often the report's own analysis supports each claim, in simulated studies."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from explainee.collect.options import Assumptions, Sample
from explainee.collect.planned_people import TRIALS, Design, population, simulate_planned
from explainee.progress import progress
from explainee.report.gallery import Arrays
from explainee.seeds import generator_for
from explainee.statistics.analysing import FEWEST_RESAMPLES, analyse

MULTIPLES = {"participants": (0.25, 0.5, 2), "trials": (0.5, 2), "drawers": (0.2, 0.5, 2)}
STUDIES, FEWEST_STUDIES = 100, 10
SECONDS = 150  # of processor time, as `_seconds` estimates it
Z = 1.959964


def designs(planned: Design, sample: Sample) -> list[Design]:
    """The planned one, and those that differ from it in one number."""
    varied = (
        planned._replace(**{factor: math.ceil(multiple * getattr(planned, factor))})
        for factor, multiples in MULTIPLES.items()
        for multiple in multiples
    )
    return [
        one
        for one in dict.fromkeys([planned, *varied])
        if 2 <= one.trials <= one.participants * sample.trials_each
    ]


def _seconds(design: Design, sample: Sample) -> float:
    responses = design.participants * min(design.trials, sample.trials_each)
    return 0.08 + design.trials * (4e-4 + 1e-5 * design.drawers) + 2e-6 * responses


def simulate_outcomes(
    trials: pd.DataFrame, maps: Arrays, sample: Sample, assumed: Assumptions, seed: int, part: slice
) -> pd.DataFrame:
    """A row for each of this part's studies, with whether each claim was supported."""
    grid = designs(Design(len(trials), sample.participants, sample.drawers), sample)
    affordable = int(SECONDS / sum(_seconds(design, sample) for design in grid))
    studies = assumed.studies or min(STUDIES, max(FEWEST_STUDIES, affordable))
    generator = generator_for("power", seed)
    some = generator.permutation(sorted(trials["trial"]))[:TRIALS]
    world = population((maps[trial] for trial in some), assumed, generator)
    share, runs = trials["ai_correct"].mean(), [(d, n) for d in grid for n in range(studies)]

    def outcomes() -> Iterator[dict[str, object]]:
        for design, number in progress(runs[part], "simulated studies"):
            own = generator_for("power", seed, *design, number)
            study = simulate_planned(world, design, share, sample, assumed, own)
            tests = analyse(
                *study, models=[], mixed_model=False, resamples=FEWEST_RESAMPLES, seed=number
            ).hypotheses
            yield design._asdict() | dict(zip(tests["hypothesis"], tests["supported"], strict=True))

    table = pd.DataFrame(outcomes())
    table.attrs["difference"] = [float(world.difference.mean()), float(world.difference.std())]
    return table


def power_table(outcomes: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """By design and claim, with Wilson's 95% interval."""
    long = pd.concat(outcomes).melt(list(Design._fields), var_name="hypothesis")
    grouped = long.groupby([*Design._fields, "hypothesis"])["value"]
    table = grouped.agg(power="mean", studies="count").reset_index()
    power, count = table["power"], table["studies"]
    margin = Z * np.sqrt(power * (1 - power) / count + (Z / (2 * count)) ** 2)
    low, high = ((power + Z**2 / (2 * count) + m) / (1 + Z**2 / count) for m in (-margin, margin))
    return table.assign(low=low.clip(0, power), high=high.clip(power, 1))
