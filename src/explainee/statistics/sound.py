"""The analysis that runs beside the paper's. docs/statistics.md defines it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from explainee.statistics import map_content
from explainee.statistics.clustered_logistic import SlopeEstimate, fit_clustered_slope
from explainee.statistics.covariates import select_trials_with_content
from explainee.statistics.effects import described_effects, errors, noise_floors, tested_effects
from explainee.statistics.intervals import (
    COLUMNS,
    compute_wald_interval,
    holm,
    percentile_interval,
    t_interval,
)
from explainee.statistics.models import Prediction, fit_models
from explainee.statistics.requirements import MIN_CLUSTERS_PER_STRATUM, find_missing_data
from explainee.statistics.resampling import Array, Resampler, Studies
from explainee.theory.clusters import sort_by_cluster
from explainee.theory.fitted_prior import INTERCEPT_COUNT
from explainee.theory.search import LARGEST_LAMBDA

STRATA = {
    **dict.fromkeys(["interaction", "predicted_interaction"], (True, False)),
    "change_when_right": (True,),
    "change_when_wrong": (False,),
}
RANGES = {
    **dict.fromkeys(["rho", "prior_rho", "change_correlation"], (-1, 1)),
    "reliability": (0, 1),
    "extended_participant_sd": (0, np.inf),
}
COMPARISON_COLUMNS = ["model", "measure", "error", "difference", "low", "high", "p_value", "note"]
NEEDS_MEASURED_PRIOR = (
    "needs a prior that was measured, and this one varies less than sampling would"
)
MIN_DF = 3

Values = Mapping[tuple[str, str], tuple[float, Array]]  # the estimate, and its resamples


class Sound(NamedTuple):
    effects: pd.DataFrame  # it starts with `map_content`
    comparisons: pd.DataFrame
    held_out: pd.DataFrame  # by trial, a column a model
    partial_residuals: pd.DataFrame  # by trial
    df: float = np.nan  # of `map_content`


def sound_analysis(
    trials: pd.DataFrame,
    responses: pd.DataFrame | None,
    drawers: pd.DataFrame | None,
    models: Sequence[str],
    resamples: int,
    seed: int,
) -> Sound:
    trials = sort_by_cluster(trials)
    responses, drawers = (
        None if table is None else table[table["trial"].isin(trials["trial"])]
        for table in (responses, drawers)
    )
    if note := find_missing_data(trials, responses):
        return _build_omitted_analysis(note)
    resampler = Resampler(trials, responses, drawers)
    study, df = resampler.observed, _count_degrees_of_freedom(trials, resampler)
    if df < MIN_DF:
        return _build_omitted_analysis("needs more trials for the terms that it controls for")
    if "prior" in trials and map_content.is_prior_degenerate(study):
        return _build_omitted_analysis(NEEDS_MEASURED_PRIOR)

    fitted = fit_models(trials, resampler, ["full", *models])
    exact = {name: model.exact for name, model in fitted.items()}
    batches = [
        _compute_quantities(studies, {name: model.refit(studies) for name, model in fitted.items()})
        for studies in resampler.resamples(resamples, seed)
    ]
    values = {
        key: (float(estimate[0]), np.concatenate([batch[key] for batch in batches]))
        for key, estimate in _compute_quantities(study, exact).items()
    }
    if "prior" in trials:
        estimate, resampled = values.pop(("tested", "map_content"))
        note = t_interval(estimate, resampled, df)[-1]
        error = np.nan if note else float(np.nanstd(resampled, ddof=1))
        scale = map_content.compute_fidelity_per_slope(study)
        primary = SlopeEstimate(note=note) if note else SlopeEstimate(estimate, error, df, scale)
    else:
        primary = fit_clustered_slope(select_trials_with_content(trials), responses)

    effects = [tabulate_slope("map_content", primary), _tabulate_effects(values, study, df)]
    held_out = {name: prediction.held_out[0] for name, prediction in exact.items()}
    residuals = map_content.compute_partial_residuals(study, primary.slope)
    return Sound(
        pd.concat(effects, ignore_index=True),
        _tabulate_comparisons(values, df),
        pd.DataFrame(held_out, trials.index),
        residuals.set_axis(trials.index[residuals.index]),
        primary.df,
    )


def tabulate_slope(name: str, estimate: SlopeEstimate) -> pd.DataFrame:
    """Return the rows of `effects` for a planned test: in log-odds, and in points of fidelity."""
    if estimate.note:
        return _build_table([(name, *[np.nan] * 4, estimate.note)], ["effect", *COLUMNS], np.nan)
    *interval, p_value, note = compute_wald_interval(*estimate[:3])
    in_points = np.multiply(interval, estimate.fidelity_per_slope)
    rows = [(name, *interval, p_value, note), (f"{name}_points", *in_points, p_value, note)]
    return _build_table(rows, ["effect", *COLUMNS], p_value)


def _build_omitted_analysis(note: str) -> Sound:
    effects = tabulate_slope("map_content", SlopeEstimate(note=note))
    comparisons = _build_table([], COMPARISON_COLUMNS, np.nan)
    return Sound(effects, comparisons, pd.DataFrame(), pd.DataFrame())


def _count_degrees_of_freedom(trials: pd.DataFrame, resampler: Resampler) -> int:
    study = resampler.observed
    extra_terms = study.covariates.shape[1] - INTERCEPT_COUNT
    limits = [
        trials["image"].nunique() - map_content.TERMS,
        len(trials) - map_content.TERMS - extra_terms,
        study.cluster[-1] + 1 - 2,
    ]
    if resampler.participants:
        limits.append(resampler.participants.count - 2)
    return int(min(limits))


def _compute_quantities(
    studies: Studies, models: Mapping[str, Prediction]
) -> dict[tuple[str, str], Array]:
    kinds = {
        "tested": tested_effects(studies, models["full"]) if "prior" in studies.table else {},
        "described": described_effects(studies, models),
    }
    quantities = {(kind, name): kinds[kind][name] for kind in kinds for name in kinds[kind]}
    for name, model in models.items():
        for measure, error in errors(studies, model.held_out).items():
            quantities[measure, name] = error
    return quantities


def _tabulate_effects(values: Values, study: Studies, df: int) -> pd.DataFrame:
    cluster_counts = pd.Series(study.cluster).groupby(study["ai_correct"][0] > 0).nunique()
    rows = []
    for (kind, name), (estimate, resampled) in values.items():
        if kind not in ("tested", "described"):
            continue
        # An effect within a stratum has only that stratum's clusters to go by.
        counts = [cluster_counts.get(ai_correct, 0) for ai_correct in STRATA.get(name, ())]
        if name == "extended_lapse":
            rows.append((name, estimate, np.nan, np.nan, np.nan, "rests largely on its prior"))
        elif name == "reliability" and np.isnan(estimate):
            rows.append((name, estimate, np.nan, np.nan, np.nan, "needs two drawers of one region"))
        elif counts and min(counts) < MIN_CLUSTERS_PER_STRATUM:
            note = (
                f"needs {MIN_CLUSTERS_PER_STRATUM} images or clusters in each group compared, "
                f"and one has {min(counts)}"
            )
            rows.append((name, estimate, np.nan, np.nan, np.nan, note))
        else:
            is_bounded = name.endswith("_lambda") and name != "extended_lambda"
            interval = percentile_interval if is_bounded else t_interval
            effect_df = min([df, *(count - 1 for count in counts)])
            _, low, high, p_value, note = interval(estimate, resampled, effect_df)
            limits = (0, LARGEST_LAMBDA) if is_bounded else RANGES.get(name, (-np.inf, np.inf))
            low, high = np.clip([low, high], *limits)
            rows.append((name, estimate, low, high, p_value if kind == "tested" else np.nan, note))
    for name, floor in noise_floors(study).items():
        rows.append((name, float(floor[0]), np.nan, np.nan, np.nan, ""))
    columns = ["effect", *COLUMNS]
    return _build_table(rows, columns, holm(pd.DataFrame(rows, columns=columns)["p_value"]))


def _tabulate_comparisons(values: Values, df: int) -> pd.DataFrame:
    """Return each model's held-out error minus the full model's."""
    rows = []
    for (measure, name), (error, resampled) in values.items():
        if measure in ("mse", "log_loss"):
            full, full_resampled = values[measure, "full"]
            row = t_interval(error - full, resampled - full_resampled, df)
            rows.append((name, measure, error, *row[:-1], "" if name == "full" else row[-1]))
    table = pd.DataFrame(rows, columns=COMPARISON_COLUMNS)
    return _build_table(
        rows, COMPARISON_COLUMNS, table.groupby("measure")["p_value"].transform(holm)
    )


def _build_table(
    rows: Sequence[object], columns: list[str], p_holm: pd.Series | float
) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=columns)
    table.insert(len(columns) - 1, "p_holm", p_holm)
    return table
