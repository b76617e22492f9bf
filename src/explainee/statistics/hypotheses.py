"""The paper's tests, H1 to H6 and Spearman's ρ."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, stdtr  # scipy.stats takes a second to import

from explainee.responses.fidelity import get_distinct_controls
from explainee.statistics.requirements import NEEDS_CONTROL

LEVEL = 0.05
ROUNDING = 1e-12
PAPER_RIVALS = {"H4": "prior_only", "H5": "l1", "H6": "beta"}


class Outcome(NamedTuple):
    statistic: float = np.nan
    p_value: float = np.nan
    df: float = np.nan
    as_claimed: bool = False
    note: str = ""  # why the data cannot decide the test


def paper_tests(trials: pd.DataFrame, loo_errors: Mapping[str, pd.Series]) -> pd.DataFrame:
    """One row a hypothesis. `supported` needs a two-sided p < .05 and the claimed direction."""
    comparisons = {
        name: beats(loo_errors["full"], loo_errors.get(rival))
        for name, rival in PAPER_RIVALS.items()
    }
    if "prior" in trials:
        counts = get_distinct_controls(trials).filter(["control_truth", "control_n"]).sum()
        outcomes = {
            "H1": expects_truth(*counts) if len(counts) == 2 else Outcome(note="needs counts"),
            "H2": interaction(trials["ai_correct"], trials["prior"], trials["observed"]),
            "H3": interaction(trials["ai_correct"], trials["prior"], trials["predicted"]),
            **comparisons,
            "spearman": rank_correlation(trials["predicted"], trials["observed"]),
        }
    else:
        # A fitted prior correlates with the responses by construction, so ρ has no test either.
        omitted = Outcome(note=NEEDS_CONTROL)
        outcomes = dict.fromkeys(["H1", "H2", "H3"], omitted) | comparisons | {"spearman": omitted}
    table = pd.DataFrame(list(outcomes.values()))
    table.insert(0, "hypothesis", list(outcomes))
    table.insert(3, "supported", (table["p_value"] < LEVEL) & table.pop("as_claimed"))
    return table


def expects_truth(chose_truth: int, responses: int) -> Outcome:
    """χ² of the pooled control responses against 50:50."""
    lead = 2 * chose_truth - responses
    chi_squared = lead**2 / responses
    return Outcome(chi_squared, float(chdtrc(1, chi_squared)), 1, lead > 0)


def interaction(ai_correct: pd.Series, control: pd.Series, explanation: pd.Series) -> Outcome:
    """β₃ of the OLS fit fidelity ~ A + E + A×E, which is saturated: a contrast of four means."""
    correct = ai_correct.to_numpy(bool)
    df = 2 * len(correct) - 4
    if correct.all() or not correct.any() or df < 1:
        return Outcome(note="needs three trials, with the AI right on some and wrong on others")
    cells = [
        arm.to_numpy(float)[rows] for rows in (correct, ~correct) for arm in (explanation, control)
    ]
    estimate = float(np.dot([1, -1, -1, 1], [cell.mean() for cell in cells]))
    variance = sum(cell.var() * len(cell) for cell in cells) / df
    error = np.sqrt(variance * sum(1 / len(cell) for cell in cells))
    if error < ROUNDING:
        return Outcome(note="needs fidelity that varies between trials")
    return Outcome(estimate, _two_sided(estimate / error, df), df, estimate < 0)


def beats(errors: pd.Series, rival_errors: pd.Series | None) -> Outcome:
    """Paired t on held-out squared errors, the model's minus the rival's."""
    if rival_errors is None:
        return Outcome(note="needs that rival's measure of similarity")
    difference = errors.to_numpy(float) - rival_errors.to_numpy(float)
    if np.ptp(difference) < ROUNDING:
        return Outcome(note="needs two models whose errors differ from trial to trial")
    df = len(difference) - 1
    t = float(difference.mean() / difference.std() * np.sqrt(df))
    return Outcome(t, _two_sided(t, df), df, t < 0)


def rank_correlation(predicted: pd.Series, observed: pd.Series) -> Outcome:
    if len(observed) < 3 or predicted.nunique() < 2 or observed.nunique() < 2:
        return Outcome(note="needs three trials, and fidelity that varies between them")
    rho, df = float(np.corrcoef(predicted.rank(), observed.rank())[0, 1]), len(observed) - 2
    t = rho * np.sqrt(df / (1 - rho**2)) if abs(rho) < 1 else np.inf
    return Outcome(rho, _two_sided(t, df), df, rho > 0)


def _two_sided(t: float, df: int) -> float:
    return float(2 * stdtr(df, -abs(t)))
