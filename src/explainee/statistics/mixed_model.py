"""A logistic mixed model with crossed participants and images, fitted by GPBoost."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from explainee.statistics.covariates import (
    build_covariates,
    compute_difference,
    select_trials_with_content,
)
from explainee.statistics.requirements import (
    MAX_STANDARDISED_SLOPE,
    MIN_RESIDUAL_VARIANCE,
    NEEDS_VARIATION,
    find_missing_data,
)
from explainee.theory.clusters import get_cluster_indices
from explainee.theory.logistic import fit_logistic, regress_last_column

COLUMNS = ["term", "estimate", "standard_error", "low", "high", "p_value", "note"]
SLOPE_TERM = "map_content"
# The Cholesky factor of crossed effects is dense, so the time grows with the cube of their number.
MAX_RANDOM_EFFECTS, MAX_RESPONSES = 3000, 100_000
RELATIVE_TOLERANCE = 1e-8


def fit_mixed_model(trials: pd.DataFrame, responses: pd.DataFrame | None) -> pd.DataFrame:
    """Return the slope of the similarity difference `d`, and each random effect's SD.

    With a control condition, the slope is the interaction of condition and `d` in
    `chose_ai ~ condition * (d + ai_correct) + (1 | participant) + (1 + condition || image)`.
    Without one, it is that of `d` in
    `chose_truth ~ d + covariates + (1 + d || participant) + (1 | image) + (1 | trial)`.
    """
    if responses is None:
        return build_omitted_table("needs each participant's responses")
    if note := find_missing_data(trials, responses):
        return build_omitted_table(note)
    trials = select_trials_with_content(trials).sort_values(["image", "trial"])
    table = responses[responses["trial"].isin(trials["trial"])]
    table = table.sort_values(["participant", "condition", "trial"])
    row = pd.Index(trials["trial"]).get_indexer(table["trial"])
    groups = {
        "participant": pd.factorize(table["participant"])[0],
        "image": pd.factorize(trials["image"])[0][row],
    }
    if "cluster" in trials and get_cluster_indices(trials).max() < groups["image"].max():
        groups["cluster"] = get_cluster_indices(trials)[row]

    difference = compute_difference(trials, "similarity")[row]
    outcome = table["chose_ai"].to_numpy(bool)
    if "prior" in trials:
        has_map = (table["condition"] == "explanation").to_numpy(float)
        terms = build_covariates(trials.drop(columns="ai_confidence", errors="ignore"))[row]
        terms = np.column_stack([terms, difference])
        design = np.hstack([terms, terms * has_map[:, None]])
        random_slope = "image", "condition", has_map
    else:
        ai_correct = trials["ai_correct"].to_numpy(bool)[row]
        terms = np.column_stack([build_covariates(trials), compute_difference(trials, "flat")])
        design = np.column_stack([terms[row], difference]) * np.where(ai_correct, 1, -1)[:, None]
        outcome = outcome == ai_correct
        random_slope = "participant", "difference", design[:, -1]
        if trials["image"].duplicated().any():
            groups["trial"] = row
    return _fit_with_gpboost(outcome.astype(float), design, groups, *random_slope)


def build_omitted_table(note: str) -> pd.DataFrame:
    return pd.DataFrame([(SLOPE_TERM, *[np.nan] * 5, note)], columns=COLUMNS)


def _fit_with_gpboost(
    outcome: np.ndarray,
    design: np.ndarray,
    groups: dict[str, np.ndarray],
    slope_group: str,
    slope_name: str,
    slope_values: np.ndarray,
) -> pd.DataFrame:
    """Fit by the Laplace approximation. The last column of `design` is the one that is reported."""
    effect_count = sum(groups[name].max() + 1 for name in [*groups, slope_group])
    if effect_count > MAX_RANDOM_EFFECTS or len(outcome) > MAX_RESPONSES:
        return build_omitted_table(
            f"is limited to {MAX_RESPONSES:,} responses and {MAX_RANDOM_EFFECTS:,} random effects, "
            f"and has {len(outcome):,} and {effect_count:,}"
        )
    fixed_fit = fit_logistic(outcome, np.ones(len(outcome)), design)
    adjusted = regress_last_column(design, fixed_fit.weights)[1]
    is_identified = np.mean(fixed_fit.weights * adjusted**2) > MIN_RESIDUAL_VARIANCE
    if (
        not is_identified
        or abs(fixed_fit.coefficients[-1]) * adjusted.std() > MAX_STANDARDISED_SLOPE
    ):
        return build_omitted_table(NEEDS_VARIATION)
    design, scale = _orthogonalise_design(design)

    import gpboost  # it takes a second to import

    model = gpboost.GPModel(
        likelihood="bernoulli_logit",
        group_data=np.column_stack(list(groups.values())),
        group_rand_coef_data=slope_values[:, None],
        ind_effect_group_rand_coef=[list(groups).index(slope_group) + 1],
        matrix_inversion_method="cholesky",  # the iterative default gives wrong standard errors
        num_parallel_threads=1,
    )
    model.fit(y=outcome, X=design, params={"delta_rel_conv": RELATIVE_TOLERANCE})
    slope, error = model.get_coef(std_err=True).to_numpy()[:, -1] / scale
    if not (np.isfinite(slope) and error > 0):
        return build_omitted_table("needs data on which its fit converges")
    margin, p_value = ndtri(0.975) * error, 2 * ndtr(-abs(slope) / error)
    rows = [(SLOPE_TERM, slope, error, slope - margin, slope + margin, p_value, "")]
    names = [*groups, f"{slope_group}_{slope_name}"]
    for name, variance in zip(names, model.get_cov_pars().to_numpy()[0], strict=True):
        rows.append((f"sd_{name}", np.sqrt(variance), np.nan, np.nan, np.nan, np.nan, ""))
    return pd.DataFrame(rows, columns=COLUMNS)


def _orthogonalise_design(design: np.ndarray) -> tuple[np.ndarray, float]:
    """Return an equivalent design matrix, and the factor by which its last coefficient is scaled.

    GPBoost needs columns of full rank, and returns a wrong fit unless one of them is all ones. The
    constant must lie in the span of the columns before the last.
    """
    centred = design - design.mean(axis=0)
    basis, singular_values, _ = np.linalg.svd(centred[:, :-1], full_matrices=False)
    basis = basis[:, singular_values > 1e-9 * np.sqrt(len(design))]
    last_column = centred[:, -1] - basis @ (basis.T @ centred[:, -1])
    scale = float(last_column.std())
    columns = [np.ones(len(design)), basis * np.sqrt(len(design)), last_column / scale]
    return np.column_stack(columns), scale
