"""The test of map content between maps of one image, which no property of the image can pass."""

from typing import NamedTuple

import pandas as pd

from explainee.statistics.clustered_logistic import SlopeEstimate, fit_clustered_slope
from explainee.statistics.covariates import (
    SHAPE_COLUMNS,
    compute_difference,
    select_trials_with_content,
    split_by_correctness,
)
from explainee.statistics.requirements import MIN_CLUSTERS
from explainee.theory.clusters import get_stimulus_indices

# In a verification study the other region is the truth's complement, so a map's shape determines
# much of its similarity difference. Separating the two takes more images.
MIN_IMAGES_FOR_SHAPE_IN_VERIFICATION = 30


class WithinImageTest(NamedTuple):
    estimate: SlopeEstimate
    image_count: int = 0
    shape_covariates: tuple[str, ...] = ()  # those that `estimate` controls for
    with_shape: SlopeEstimate | None = None  # if they are known, and `estimate` omits them


def run_within_image_test(
    trials: pd.DataFrame, responses: pd.DataFrame | None, is_verification: bool
) -> WithinImageTest:
    """Regress the responses on the similarity difference, with an intercept for each stimulus."""
    if not {"explainer", "truth"} & set(trials) and trials["image"].duplicated().any():
        note = (
            "needs a column `explainer` or `truth`, to tell which trials differ only in their map"
        )
        return WithinImageTest(SlopeEstimate(note=note))
    trials = _select_stimuli_with_several_maps(trials)
    image_count = trials["image"].nunique()
    if image_count < MIN_CLUSTERS:
        note = f"needs {MIN_CLUSTERS} images that were shown with several maps"
        return WithinImageTest(SlopeEstimate(note=f"{note}, and has {image_count}"), image_count)

    stimulus, shape = get_stimulus_indices(trials), trials.filter(SHAPE_COLUMNS)
    shape_terms = split_by_correctness(shape, trials["ai_correct"])
    with_shape = fit_clustered_slope(trials, responses, shape_terms, stimulus)
    if is_verification and image_count < MIN_IMAGES_FOR_SHAPE_IN_VERIFICATION and shape.size:
        estimate = fit_clustered_slope(trials, responses, None, stimulus)
        return WithinImageTest(estimate, image_count, (), with_shape)
    return WithinImageTest(with_shape, image_count, tuple(shape.columns))


def _select_stimuli_with_several_maps(trials: pd.DataFrame) -> pd.DataFrame:
    if trials["image"].is_unique:
        return trials[:0]
    trials = select_trials_with_content(trials).sort_values(["image", "trial"])
    # A map's shape identifies it. The similarity difference also varies with the trial's drawers.
    signature = trials.filter(SHAPE_COLUMNS)
    if signature.columns.empty:
        signature = signature.assign(difference=compute_difference(trials, "similarity"))
    map_count = signature.round(9).groupby(get_stimulus_indices(trials)).transform("nunique")
    return trials[map_count.max(axis=1) > 1]
