"""A black-box rival: boosted trees that learn how fidelity changes from a trial's features."""

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingRegressor

from explainee.theory.variants import Vector

GIVEN = ("area_ai", "area_other", "map_spread", "ai_confidence")


def trial_features(trials: pd.DataFrame) -> pd.DataFrame:
    """A constant map has similarities of 0. Other features count only if every trial has them."""
    table = trials[["prior", "ai_correct"]].astype(float)
    # Not the two similarities as well, which would hide part of the difference's effect.
    table["similarity_difference"] = trials["similarity_ai"] - trials["similarity_other"]
    table["similarity_mean"] = (trials["similarity_ai"] + trials["similarity_other"]) / 2
    return table.fillna(0).join(trials.filter(GIVEN).dropna(axis=1))


def change_trees() -> GradientBoostingRegressor:
    return GradientBoostingRegressor(
        n_estimators=60, learning_rate=0.05, max_depth=2, min_samples_leaf=5, random_state=0
    )


def held_out_trees(trials: pd.DataFrame, fold: np.ndarray) -> Vector:
    features, prior = trial_features(trials).to_numpy(), trials["prior"].to_numpy(float)
    change, predicted = trials["observed"].to_numpy(float) - prior, prior.copy()
    for left_out in (fold == number for number in range(fold.max() + 1)):
        trees = change_trees().fit(features[~left_out], change[~left_out])
        predicted[left_out] += trees.predict(features[left_out])
    return predicted.clip(0, 1)
