"""Maps that were made elsewhere."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import ImageOps

from explainee.errors import InputError, Problems
from explainee.files.names import file_name, walk_files
from explainee.stimuli.images import opened

if TYPE_CHECKING:
    import pandas as pd

SUFFIXES = (".png", ".npy")
MAX_PIXELS = 8192**2


def map_files(folder: Path) -> list[Path]:
    return sorted(path for path in walk_files(folder) if path.suffix.lower() in SUFFIXES)


def find_maps(folder: Path, trials: pd.DataFrame, explainer: str) -> dict[str, Path]:
    """Each is read once, so that all faults are found before any other map is computed.

    An explainer that the trials' column `explainer` names needs maps only for its own trials.
    """
    files, paths_by_trial, problems = defaultdict(list), {}, Problems()
    for path in map_files(folder):
        files[path.relative_to(folder).with_suffix("").as_posix()].append(path)
    is_assigned = explainer in set(trials.get("explainer", ()))
    for row in trials.to_dict("records"):
        trial = row["trial"]
        paths = files[trial] or files[file_name(trial)]
        if len(paths) > 1:
            problems.add(
                f"{' and '.join(map(str, paths))} are both maps of trial {trial!r}. Keep one."
            )
        elif paths:
            with problems.gathering():
                read_map(paths[0])
            paths_by_trial[trial] = paths[0]
        elif not is_assigned or row["explainer"] == explainer:
            problems.add(
                f"{row['location']}: {folder} has no map for trial {trial!r}. "
                f"Add {trial}.png or {trial}.npy."
            )
    problems.refuse()
    return paths_by_trial


def require_all_maps(folder: Path, trials: pd.DataFrame) -> None:
    try:
        find_maps(folder, trials.drop(columns="explainer"), "")
    except InputError as error:
        raise InputError(
            "The target `compare` needs every explainer's map of every trial. The default target "
            "compares the explainers on the trials that showed them.",
            *error.problems,
        ) from None


def read_map(path: Path) -> NDArray[np.float64]:
    values = _read_array(path) if path.suffix.lower() == ".npy" else _read_picture(path)
    while values.ndim > 2 and 1 in values.shape:
        values = values.squeeze(values.shape.index(1))
    if values.ndim != 2 or not values.size or values.dtype.kind not in "biuf":
        raise InputError(
            f"{path} holds {values.dtype} values of shape {values.shape}. "
            "Save one number a pixel, as (height, width)."
        )
    if values.size > MAX_PIXELS:
        raise InputError(
            f"{path} has {values.size:,} pixels, and a map can have {MAX_PIXELS:,}. Save it "
            "smaller."
        )
    if not np.isfinite(values).all():
        raise InputError(f"{path} holds NaN or infinity. Compute this map again.")
    return values.astype(float)


def _read_array(path: Path) -> NDArray[np.generic]:
    try:
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except (ValueError, EOFError) as error:
        raise InputError(f"{path} is not a plain array ({error}). Save it with np.save.") from None


def _read_picture(path: Path) -> NDArray[np.generic]:
    with opened(path) as stored:
        picture = ImageOps.exif_transpose(stored)
    if picture.mode not in ("P", "LA", "RGB", "RGBA"):
        return np.asarray(picture)
    channels = np.asarray(picture.convert("RGBA"))
    if np.ptp(channels[..., :3], axis=2).any() or np.ptp(channels[..., 3]):
        raise InputError(
            f"{path} is coloured or partly transparent, so its values cannot be recovered. "
            "Save the map itself, as a grey PNG or as .npy."
        )
    return channels[..., 0]
