"""A planned study, simulated from its own maps: drawers, and guessers who follow the theory."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image
from scipy.special import expit

from explainee.collect.options import Assumptions, Sample
from explainee.collect.schedules import windows
from explainee.regions.comparing import without_each_drawer
from explainee.simulation.responses import PRIOR_LOG_ODDS
from explainee.theory.similarity import Map, cosine, mean_absolute_difference

SIDE = 16  # maps and regions are this coarse
TRIALS, DRAWERS = 600, 32  # the populations that studies are drawn from
RADII = 0.12, 0.35  # of a region, as shares of the picture
ROLES = ("ai", "other")


class Design(NamedTuple):
    trials: int
    participants: int
    drawers: int


@dataclass(frozen=True)
class Population:
    maps: Map  # (trial, pixel)
    masks: NDArray[np.bool_]  # (trial, role, drawer, pixel)
    difference: Map  # (trial,): the similarity difference, if everyone drew


def population(
    maps: Iterable[Map], assumed: Assumptions, generator: np.random.Generator
) -> Population:
    """The AI's class lies where its map is bright, more often than not. The other is near it."""
    small = [Image.fromarray(one).resize((SIDE, SIDE), Image.Resampling.BOX) for one in maps]
    shown = np.reshape(np.array(small), (len(small), -1))[np.arange(TRIALS) % len(small)]
    pixels = (np.indices((SIDE, SIDE), np.float32).reshape(2, -1) + 0.5) / SIDE
    brightness = shown.astype(float) ** 2 + 1e-12
    bright = [generator.choice(SIDE**2, p=one / one.sum()) for one in brightness]
    other = pixels.T[bright] + generator.normal(0, assumed.separation, (TRIALS, 2))
    places = np.stack([pixels.T[bright], other.clip(0, 1)], axis=1)

    each = (TRIALS, len(ROLES), DRAWERS, 2)
    radii = generator.uniform(*RADII, (TRIALS, len(ROLES), 1, 2))
    centres = places[:, :, None] + radii * generator.normal(0, assumed.jitter, each)
    radii = radii * generator.lognormal(0, assumed.jitter, each)
    masks = np.array(
        [
            (((pixels - c[..., None]) / r[..., None]) ** 2).sum(axis=-2) < 1
            for c, r in zip(centres, radii, strict=True)
        ]
    )
    similarities = cosine(shown[:, None], masks.mean(axis=2, dtype=np.float32))
    return Population(shown, masks, similarities[:, 0] - similarities[:, 1])


def simulate_planned(
    world: Population,
    design: Design,
    share_right: float,
    sample: Sample,
    assumed: Assumptions,
    generator: np.random.Generator,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The three tables of `explainee.analyse`."""
    number, picked = np.arange(design.trials), generator.integers(TRIALS, size=design.trials)
    right = generator.permutation(number < round(share_right * design.trials))
    measured, without = _measured(world, picked, design.drawers, sample, generator)
    trials = pd.DataFrame({"trial": number, "ai_correct": right, **measured})

    prior = generator.normal(*np.transpose([PRIOR_LOG_ODDS[one] for one in right]))
    asked, arms = windows(design.trials, sample.trials_each, design.participants), []
    for arm, condition in enumerate(("control", "explanation")):
        log_odds = prior + arm * assumed.lambda_ * world.difference[picked]
        lean = generator.normal(0, assumed.participant_sd, (design.participants, 1))
        chance = expit(log_odds[asked] + lean * np.where(right, 1, -1)[asked])
        person = np.arange(design.participants).repeat(asked.shape[1]) + arm * design.participants
        chose = generator.random(asked.size) < chance.ravel()
        answers = {"participant": person, "trial": asked.ravel(), "chose_ai": chose}
        arms.append(pd.DataFrame(answers).assign(condition=condition))
    return trials, pd.concat(arms, ignore_index=True), without


def _measured(
    world: Population,
    picked: NDArray[np.int64],
    drawers: int,
    sample: Sample,
    generator: np.random.Generator,
) -> tuple[dict[str, Map], pd.DataFrame]:
    """Each measure from a few drawers: with all of them, and without each."""
    count, shown = len(picked), world.maps[picked]

    def measures(human: Map, role: str) -> dict[str, Map]:
        return {
            f"similarity_{role}": cosine(shown, human).ravel().astype(float),
            f"distance_{role}": mean_absolute_difference(shown, human).ravel().astype(float),
            f"flat_{role}": cosine(np.ones_like(shown), human).ravel().astype(float),
        }

    found, without = dict[str, Map](), dict[str, Map]()
    for place, role in enumerate(ROLES):
        who = generator.integers(DRAWERS, size=(drawers, count))
        masks = world.masks[picked, place, who]
        found |= measures(masks.mean(axis=0, dtype=np.float32), role)
        without |= measures(without_each_drawer(masks), role)
    turn = np.arange(drawers * count)
    drawer = turn // min(count, sample.trials_each_drawer)
    return found, pd.DataFrame({"trial": turn % count, "drawer": drawer, **without})
