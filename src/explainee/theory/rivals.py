"""Models that the paper lacks: those that never see the map, and other measures of similarity."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import logit

from explainee.theory.variants import Shift, Variant


def lean(trials: pd.DataFrame) -> Shift:
    return Shift(np.ones(len(trials)), either_way=True, apart=trials["ai_correct"].to_numpy(bool))


def shrunken(trials: pd.DataFrame) -> Shift:
    """λ multiplies the prior's log-odds."""
    log_odds = np.nan_to_num(logit(trials["prior"].to_numpy(float)), posinf=0, neginf=0)
    return Shift(log_odds, offset=-log_odds)


def by(measure: str) -> Callable[[pd.DataFrame], Shift]:
    def shift(trials: pd.DataFrame) -> Shift:
        return Shift(trials[f"{measure}_ai"].to_numpy() - trials[f"{measure}_other"].to_numpy())

    return shift


def l1_normalized(trials: pd.DataFrame) -> Shift:
    ai, other = (trials[f"normalized_distance_{role}"].to_numpy() for role in ("ai", "other"))
    return Shift(other - ai)


# Their shifts correct a measured prior. A fitted prior already includes them.
NEED_CONTROL = ("lean", "shrunken")
BLIND = {
    "lean": Variant("Constant lean", lean),
    "shrunken": Variant("Shrunken prior", shrunken),
    "flat": Variant("Flat map", by("flat")),
    "centre": Variant("Centre blob", by("centre")),
    "shuffled": Variant("Shuffled maps", by("shuffled")),
}
MONOTONE = {
    "correlation": Variant("Correlation", by("correlation")),
    "soft_iou": Variant("Soft IoU", by("soft_iou")),
    "l1_normalized": Variant("Normalized L1 distance", l1_normalized),
}
RIVALS = BLIND | MONOTONE
