"""Compare every trial's shown map with its drawings: with all drawers, and without each."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from explainee.progress import progress
from explainee.regions.comparing import (
    compare,
    compute_centrality,
    split_half_reliability,
    spread,
    without_each_drawer,
)
from explainee.regions.rasterize import human_map
from explainee.seeds import hash_rank
from explainee.stimuli.sides import SIDES, get_drawn_sides
from explainee.stimuli.task import drop_unshown_foil

Arrays = Mapping[str, NDArray[Any]]


class ShownMaps(Arrays):
    """Each trial's map from the explainer that its column `explainer` names."""

    def __init__(self, trials: pd.DataFrame, maps: Mapping[str, Arrays]) -> None:
        explainer_of = dict(zip(trials["trial"], trials["explainer"], strict=True))
        # In the shards' order, which is the fastest to read.
        self._source = {
            trial: arrays
            for name, arrays in maps.items()
            for trial in arrays
            if explainer_of.get(trial) == name
        }

    def __getitem__(self, trial: str) -> NDArray[Any]:
        return self._source[trial][trial]

    def __iter__(self) -> Iterator[str]:
        return iter(self._source)

    def __len__(self) -> int:
        return len(self._source)


def measure_presentations(
    trials: pd.DataFrame,
    maps: Mapping[str, Arrays],
    human_maps: Arrays,
    drawers: pd.DataFrame,
    seed: int,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a row for each trial and each `condition` in which it had a map.

    `maps` has the explainers that were shown. Unless the trials name their own, the first is that
    of the condition `explanation`, and each other is a further arm. The second result has that
    condition's measures without each drawer.
    """
    arms = {"explanation": trials}
    if "explainer" not in trials:
        conditions: Sequence[str] = ["explanation", *list(maps)[1:]]
        arms = {c: trials.assign(explainer=name) for c, name in zip(conditions, maps, strict=True)}
    measured = [
        measure_trials(
            arm.assign(condition=condition), ShownMaps(arm, maps), human_maps, drawers, seed
        )
        for condition, arm in arms.items()
    ]
    table = pd.concat([rows for rows, _ in measured], ignore_index=True)
    return drop_unshown_foil(table), measured[0][1]


def measure_trials(
    trials: pd.DataFrame, maps: Arrays, human_maps: Arrays, drawers: pd.DataFrame, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`drawers` has trial, side, drawer and excluded, in the order of each human map's masks."""
    who = (
        drawers[drawers["excluded"] == ""].groupby(["trial", "side"])["drawer"].agg(list).to_dict()
    )
    sides = get_drawn_sides(trials)
    drawn = trials[[all((trial, side) in who for side in sides) for trial in trials["trial"]]]
    correct = dict(zip(drawn["trial"], drawn["ai_correct"], strict=True))
    partner, signatures = _partners(drawn, seed), Counter[int]()
    rows, without = [], {"ai": defaultdict(list), "other": defaultdict[str, list[Any]](list)}
    for trial in progress([trial for trial in maps if trial in correct], "trials"):
        shown, shuffled = maps[trial], maps[partner[trial]]
        row = {
            "trial": trial,
            "map_spread": spread(shown),
            "map_centrality": compute_centrality(shown),
        }
        for side, role in zip(SIDES[:: 1 if correct[trial] else -1], without, strict=True):
            name, people = f"{trial}/{side}", who[trial, side if side in sides else "truth"]
            packed = human_maps[f"{name}/drawers"]
            if len(packed) != len(people):
                packed = human_maps[f"{name}/everyone"]
            # Masks and drawers are ordered by content, so that no name or format moves a result.
            hashes = [zlib.crc32(one.tobytes(), zlib.crc32(name.encode())) for one in packed]
            signatures.update(dict(zip(people, hashes, strict=True)))
            order = np.argsort(hashes)
            masks = np.unpackbits(packed[order], axis=2, count=shown.shape[1]).view(bool)
            human = human_map(masks).astype(float)
            found = compare(shown, shuffled, human) | {"area": human.mean()}
            row |= {f"{measure}_{role}": float(value) for measure, value in found.items()}
            row[f"reliability_{role}"] = split_half_reliability(masks)
            for measure, values in compare(shown, shuffled, without_each_drawer(masks)).items():
                without[role][f"{measure}_{role}"].append(values)
            without[role]["trial"].append([trial] * len(masks))
            without[role]["drawer"].append(np.take(people, order))
        rows.append(row)
    left_out = pd.concat(
        (pd.DataFrame({k: np.concatenate(v) for k, v in one.items()}) for one in without.values()),
        ignore_index=True,
    )
    left_out["drawer"] = left_out["drawer"].map(pd.Series(signatures).rank(method="first") - 1)
    table = with_confidence(drawn).merge(pd.DataFrame(rows), on="trial")
    return table, left_out.astype({"drawer": int})


def _partners(trials: pd.DataFrame, seed: int) -> dict[str, str]:
    """For each trial, one on the next image in a shuffled order."""
    first = trials.groupby("image")["trial"].min()
    order = sorted(first.index, key=lambda image: hash_rank("shuffled", seed, image))
    following = dict(zip(order, first[order[1:] + order[:1]], strict=True))
    return dict(zip(trials["trial"], trials["image"].map(following), strict=True))


def with_confidence(trials: pd.DataFrame) -> pd.DataFrame:
    if "probability_truth" not in trials:
        return trials
    truth = trials["probability_truth"] / (trials["probability_truth"] + trials["probability_foil"])
    computed = truth.where(trials["ai_correct"], 1 - truth)
    return trials.assign(ai_confidence=trials.get("ai_confidence", computed).fillna(computed))
