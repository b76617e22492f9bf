"""Where several explainers were shown: predict each one's fidelity from a fit to the others."""

import pandas as pd

from explainee.statistics.clustered import clustered_mean
from explainee.theory.clusters import get_cluster_indices, has_several_explainers
from explainee.theory.fitting import fit_shift
from explainee.theory.variants import full, prior_only

COLUMNS = [
    *("explainer", "trials", "lambda_of_others", "predicted_fidelity", "observed_fidelity"),
    *("mse", "prior_only_mse", "mse_gain_low", "mse_gain_high"),
    *("observed_fidelity_low", "observed_fidelity_high", "common_fit_fidelity"),
]


def hold_out_explainers(trials: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each value of the column `explainer`, or no row if there is only one.

    Holding an explainer out pulls its prediction toward the others' results, which works against
    the observed order. `common_fit_fidelity` has one λ and one prior for all, and so can rank them.
    """
    if not has_several_explainers(trials):
        return pd.DataFrame(columns=COLUMNS, dtype=float).astype({"explainer": str})
    fold, names = pd.factorize(trials["explainer"])
    held_out = fit_shift(trials, full(trials), fold)
    table = trials.assign(
        cluster_index=get_cluster_indices(trials),
        lambda_=held_out.loo_lambda,
        predicted=held_out.loo_predicted,
        error=held_out.loo_error,
        prior_error=fit_shift(trials, prior_only(trials), fold).loo_error,
        common=fit_shift(trials.drop(columns="explainer"), full(trials), fold).predicted,
    )
    rows = []
    for index, name in enumerate(names):
        arm = table[fold == index]
        observed = clustered_mean(arm["observed"], arm["cluster_index"])
        gain = clustered_mean(arm["prior_error"] - arm["error"], arm["cluster_index"])
        rows.append(
            (
                *(str(name), len(arm), arm["lambda_"].iloc[0], arm["predicted"].mean()),
                *(observed.value, arm["error"].mean(), arm["prior_error"].mean()),
                *(gain.low, gain.high, max(observed.low, 0), min(observed.high, 1)),
                arm["common"].mean(),
            )
        )
    return pd.DataFrame(rows, columns=COLUMNS)
