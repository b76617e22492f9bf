"""What the tests of map content control for. Each column acts on the log-odds of the AI's class."""

import numpy as np
import pandas as pd
from scipy.special import logit

from explainee.theory.fitted_prior import INTERCEPT_COUNT, build_prior_design
from explainee.theory.logistic import Array

CONFIDENCE_CLIP = 1e-6
MIN_STANDARD_DEVIATION = 1e-9
SHAPE_COLUMNS = ["map_spread", "map_centrality"]


def build_covariates(trials: pd.DataFrame) -> Array:
    """Return the (trial, term) covariates that do not depend on the drawings.

    They are an intercept for each value of `ai_correct`, a term toward the truth for each
    explainer but the last, and the AI's confidence and its log-odds.
    """
    design = build_prior_design(trials)
    design = design[:, : max(INTERCEPT_COUNT, design.shape[1] - 1)]
    if "ai_confidence" not in trials:
        return design
    confidence = trials["ai_confidence"].astype(float).clip(CONFIDENCE_CLIP, 1 - CONFIDENCE_CLIP)
    features = {"linear": confidence, "logit": logit(confidence), "missing": confidence.isna()}
    return np.hstack([design, split_by_correctness(pd.DataFrame(features), trials["ai_correct"])])


def split_by_correctness(features: pd.DataFrame, ai_correct: pd.Series) -> Array:
    """Give each feature one slope where the AI is right and one where it is wrong.

    Columns are standardised within those trials, a missing value counts as their mean, and a
    constant column is dropped.
    """
    columns = [np.empty((len(features), 0))]
    for in_stratum in (ai_correct.to_numpy(bool), ~ai_correct.to_numpy(bool)):
        values = features.astype(float)
        values[~in_stratum] = np.nan
        deviation = values.std()
        standardised = ((values - values.mean()) / deviation).fillna(0)
        columns.append(standardised.loc[:, deviation > MIN_STANDARD_DEVIATION].to_numpy())
    return np.hstack(columns)


def compute_difference(trials: pd.DataFrame, measure: str) -> Array:
    """Return a measure for the AI's class minus that for the other, or 0 where it is missing."""
    if not {f"{measure}_ai", f"{measure}_other"} <= set(trials):
        return np.zeros(len(trials))
    return (trials[f"{measure}_ai"] - trials[f"{measure}_other"]).fillna(0).to_numpy(float)


def select_trials_with_content(trials: pd.DataFrame) -> pd.DataFrame:
    """Drop the trials with a constant map, which have no similarities."""
    return trials.dropna(subset=["similarity_ai", "similarity_other"])
