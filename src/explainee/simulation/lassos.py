"""Simulated drawers who trace an outline loosely."""

from collections.abc import Iterator

import numpy as np

from explainee.config.blocks import Drawers
from explainee.regions.drawings import Drawing
from explainee.seeds import generator_for
from explainee.stimuli.frame import Points

LASSO_POINTS = 40
WAVES = 4  # a hand strays slowly


def simulate_drawings(
    trial: str, label: str, outlines: list[Points], drawers: Drawers, seed: int
) -> Iterator[Drawing]:
    for number in range(1, drawers.drawers + 1):
        generator = generator_for("lasso", seed, trial, label, number)
        for outline in outlines:
            lasso = jittered_lasso(outline, drawers.jitter, generator)
            yield f"simulated-drawer-{number}", trial, label, lasso.round(2)


def jittered_lasso(outline: Points, jitter: float, generator: np.random.Generator) -> Points:
    """The outline at an even pace, drawn a little too large, off centre and wobbly."""
    closed = np.vstack([outline, outline[:1]])
    travelled = np.r_[0, np.linalg.norm(np.diff(closed, axis=0), axis=1).cumsum()]
    pace = np.arange(LASSO_POINTS) / LASSO_POINTS
    lasso = np.column_stack([np.interp(pace * travelled[-1], travelled, axis) for axis in closed.T])

    centre, size = lasso.mean(axis=0), np.ptp(lasso, axis=0).mean()
    looseness = 1 + abs(generator.normal(0, 2 * jitter))
    waves = np.arange(WAVES)  # wave 0 moves the whole lasso
    phases = generator.uniform(0, 2 * np.pi, (2, WAVES))
    amplitudes = generator.normal(0, jitter * size / (1 + waves), (2, WAVES))
    stray = (amplitudes * np.cos(2 * np.pi * pace[:, None, None] * waves + phases)).sum(axis=2)
    return np.asarray(centre + (lasso - centre) * looseness + stray)
