"""A small study in the files that a user brings, to run and then to replace."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from explainee.config.blocks import Drawers, Guessers
from explainee.errors import InputError
from explainee.files.tables import write_csv
from explainee.regions.drawings import Drawing, write_drawings
from explainee.simulation.lassos import simulate_drawings
from explainee.simulation.responses import simulate_responses
from explainee.trials.scenes import compose_scenes

TRIALS = 20  # enough for the sound analysis
SEED = 0


def write_example(folder: Path, workflow: Path) -> None:
    names = ("study.yaml", "images", "trials.csv", "responses.csv", "drawings.csv", "slurm")
    if taken := [str(folder / name) for name in names if (folder / name).exists()]:
        raise InputError(f"{', '.join(taken)} would be overwritten. Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    drawings: list[Drawing] = []
    for image, scene in compose_scenes(TRIALS, SEED, folder / "images").items():
        trial = Path(image).stem
        rows.append((trial, image, *scene.polygons))
        for label, polygons in scene.polygons.items():
            drawings += simulate_drawings(trial, label, polygons, Drawers(drawers=3), SEED)
    trials = pd.DataFrame(rows, columns=["trial", "image", "truth", "foil"])
    # No map exists yet, so these guessers see none, and expect the AI to be right.
    unseen = trials.assign(ai_correct=True, similarity_ai=np.nan, similarity_other=np.nan)

    write_csv(trials, folder / "trials.csv")
    write_csv(simulate_responses(unseen, Guessers(participants=20), SEED), folder / "responses.csv")
    write_drawings(drawings, True, folder / "drawings.csv")
    shutil.copyfile(workflow / "config/example.yaml", folder / "study.yaml")
