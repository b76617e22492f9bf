"""The tables of results."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from explainee.responses.fidelity import Observations
from explainee.statistics.bootstrap import mean_interval
from explainee.statistics.design import describe_design
from explainee.statistics.hypotheses import LEVEL, paper_tests
from explainee.statistics.intervals import holm
from explainee.statistics.mixed_model import build_omitted_table
from explainee.statistics.models import labels
from explainee.statistics.resampling import has_several_drawers
from explainee.statistics.results import Results
from explainee.statistics.sound import Sound, sound_analysis, tabulate_slope
from explainee.statistics.validation import hold_out_explainers
from explainee.statistics.within_images import run_within_image_test
from explainee.stimuli.task import INTERNAL_COLUMNS, get_task

FIRST_COLUMNS = [
    *("trial", "ai_correct", "prior", "observed", "similarity_ai", "similarity_other", "predicted"),
    *("fitted_prior", "image", "truth", "foil", "ai_class", "truth_name", "foil_name"),
]


def summarise(
    trials: pd.DataFrame,
    fits: Mapping[str, pd.DataFrame],
    responses: pd.DataFrame | None,
    drawers: pd.DataFrame | None,
    resamples: int,
    seed: int,
    models: Sequence[str] | None = None,
    all_arms: Observations | None = None,
) -> Results:
    """Return all results but the mixed model, which is fitted separately.

    Each of the paper's `fits` has one row for each of `trials`, in the same order. `all_arms` has
    the trials and responses of every arm that saw a map, if there are further ones.
    """
    all_trials = all_arms.trials if all_arms else trials
    all_responses = all_arms.individual_responses if all_arms else responses
    trials = trials.drop(columns=INTERNAL_COLUMNS, errors="ignore")
    names = list(labels()) if models is None else models
    sound = sound_analysis(trials, responses, drawers, names, resamples, seed)
    within = run_within_image_test(all_trials, all_responses, get_task(trials) == "verification")

    table = _tabulate_trials(trials, fits, sound)
    names = list(dict.fromkeys([*fits, *sound.held_out.columns]))
    errors = {name: (table[f"loo_predicted_{name}"] - table["observed"]) ** 2 for name in names}
    effects = [sound.effects, tabulate_slope("map_content_within", within.estimate)]
    if within.with_shape:
        effects.append(tabulate_slope("map_content_within_shape", within.with_shape))
    effects_table = pd.concat(effects, ignore_index=True)
    planned_dfs = {"map_content": sound.df, "map_content_within": within.estimate.df}
    design = describe_design(
        trials,
        responses,
        resamples_drawers=has_several_drawers(drawers),
        further_explainers=sorted(
            {*all_trials.get("explainer", ())} - {*trials.get("explainer", ())}
        ),
        within_image_count=within.image_count,
        within_shape_covariates=within.shape_covariates,
    )
    return Results(
        table,
        _tabulate_models(errors, fits, sound, seed),
        _tabulate_hypotheses(paper_tests(table, errors), effects_table, planned_dfs),
        effects_table,
        sound.comparisons,
        hold_out_explainers(all_trials),
        build_omitted_table("was not requested"),
        design,
    )


def _tabulate_trials(
    trials: pd.DataFrame, fits: Mapping[str, pd.DataFrame], sound: Sound
) -> pd.DataFrame:
    held_out = {name: fit["loo_predicted"] for name, fit in fits.items()}
    held_out |= {name: sound.held_out[name] for name in sound.held_out.columns if name not in fits}
    table = trials.assign(
        predicted=fits["full"]["predicted"],
        constant_map=trials["similarity_ai"].isna(),
        **{f"loo_predicted_{name}": values for name, values in held_out.items()},
        **{name: sound.partial_residuals[name] for name in sound.partial_residuals.columns},
    )
    if "prior" not in trials:
        table["fitted_prior"] = fits["full"]["prior"]
    first = [column for column in FIRST_COLUMNS if column in table]
    return table[[*first, *table.columns.drop(first)]]


def _tabulate_models(
    errors: Mapping[str, pd.Series], fits: Mapping[str, pd.DataFrame], sound: Sound, seed: int
) -> pd.DataFrame:
    intervals = sound.effects[["estimate", "low", "high"]].to_numpy(float)
    effects = dict(zip(sound.effects["effect"], intervals, strict=True))
    log_losses = sound.comparisons.query("measure == 'log_loss'").set_index("model")["error"]
    rows = []
    for name, error in errors.items():
        lambda_, low, high = effects.get(f"{name}_lambda", np.full(3, np.nan))
        lambda_ = fits[name]["lambda"].iloc[0] if name in fits else lambda_
        mse = error.mean(), *mean_interval(error, seed)
        rows.append((name, lambda_, *mse, log_losses.get(name, np.nan), low, high))
    columns = ["model", "lambda", "loo_mse", "loo_mse_low", "loo_mse_high", "loo_log_loss"]
    return pd.DataFrame(rows, columns=[*columns, "lambda_low", "lambda_high"])


def _tabulate_hypotheses(
    paper_table: pd.DataFrame, effects: pd.DataFrame, planned_dfs: Mapping[str, float]
) -> pd.DataFrame:
    paper_table.insert(3, "p_holm", holm(paper_table["p_value"]))
    rows, tests = [], {test["effect"]: test for test in effects.to_dict("records")}
    for name, df in planned_dfs.items():
        test = tests[name]
        is_supported = bool(test["p_value"] < LEVEL and test["estimate"] > 0)
        rows.append(
            (
                name,
                test["estimate"],
                test["p_value"],
                test["p_holm"],
                is_supported,
                df,
                test["note"],
            )
        )
    planned_table = pd.DataFrame(rows, columns=paper_table.columns)
    return pd.concat([paper_table, planned_table], ignore_index=True)
