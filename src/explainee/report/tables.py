"""The results as rows of text, for the page and for LaTeX alike."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from explainee.report.estimator_text import get_unit
from explainee.report.findings import CLAIMS, p_text, verdict
from explainee.statistics.models import labels
from explainee.statistics.results import Results

EFFECTS = {
    "map_content": ("Map content across trials: log-odds for each unit of similarity", ".2f"),
    "map_content_points": ("The same in fidelity, for one SD of similarity", "+.3f"),
    "map_content_mixed": ("Map content in the mixed model, in log-odds", ".2f"),
    "map_content_within": ("Map content within images, in log-odds", ".2f"),
    "map_content_within_points": ("The same in fidelity, for one SD within images", "+.3f"),
    "map_content_within_shape": ("Within images, controlling for spread and centrality", ".2f"),
    "expects_truth": ("Control guesses of the truth, above one half", "+.3f"),
    "change_when_wrong": ("Change in fidelity where the AI is wrong", "+.3f"),
    "change_when_right": ("Change in fidelity where the AI is right", "+.3f"),
    "interaction": ("Their difference, right minus wrong", "+.3f"),
    "predicted_interaction": ("That difference as the full model predicts it", "+.3f"),
    "rho": ("ρ of predicted and observed fidelity", ".2f"),
    "prior_rho": ("ρ of the prior alone", ".2f"),
    "rho_gain": ("What the model adds to ρ", "+.3f"),
    "change_correlation": ("Partial r of predicted and observed change in log-odds", ".2f"),
    "extended_participant_sd": ("SD of participants’ lean to the truth, in log-odds", ".2f"),
    "extended_lapse": ("Lapse rate", ".3f"),
    "reliability": ("Split-half reliability of the human maps", ".2f"),
}


class Table(NamedTuple):
    caption: str
    header: list[str]
    rows: list[list[str]]


def number(value: float, form: str) -> str:
    """`form` ends in a precision and a type, such as `+.2f`. Zero never has a minus sign."""
    signless = form.replace(",", "z,") if "," in form else form.replace(".", "z.")
    return "–" if np.isnan(value) else format(value, signless).replace("-", "−")


def _interval(low: float, high: float, form: str) -> str:
    return "–" if np.isnan(low) else f"{number(low, form)} to {number(high, form)}"


def p_cell(p_value: float) -> str:
    return "–" if np.isnan(p_value) else p_text(p_value).removeprefix("p ").removeprefix("= ")


def _records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.to_dict("records")


def effects_table(results: Results) -> Table:
    mixed = results.mixed_model[:1].assign(
        effect="map_content_mixed", p_holm=lambda t: t["p_value"]
    )
    effects = pd.concat([results.effects, mixed]).set_index("effect", drop=False)
    effects = effects.filter(list(EFFECTS), axis=0)
    # A test of map content without an estimate is listed among the omitted analyses.
    is_optional = effects["effect"].str.startswith(("map_content", "reliability"))
    effects = effects[effects["estimate"].notna() | ~is_optional]
    rows = []
    for row in _records(effects):
        words, form = EFFECTS[row["effect"]]
        interval = (
            f"None: it {row['note']}" if row["note"] else _interval(row["low"], row["high"], form)
        )
        rows.append([words, number(row["estimate"], form), interval, p_cell(row["p_holm"])])
    caption = (
        "Map content across trials is the primary test. Estimates of map content have uncorrected "
        "p-values."
    )
    if effects["p_value"][~effects["effect"].str.startswith("map_content")].notna().any():
        caption += " The other p-values are Holm-corrected as one family."
    return Table(caption, ["Effect", "Estimate", "95% interval", "p"], rows)


def models_table(results: Results) -> Table:
    compared, rows = results.comparisons.set_index(["model", "measure"]), []
    for model in _records(results.models.sort_values("loo_mse")):
        fitted = number(model["lambda"], ".2f")
        if not np.isnan(model["lambda_low"]):
            fitted += f" ({_interval(model['lambda_low'], model['lambda_high'], '.2f')})"
        cells = [labels()[model["model"]], fitted]
        for measure in ("mse", "log_loss"):
            row = _records(compared.reindex([(model["model"], measure)]))[0]
            cells.append(number(model[f"loo_{measure}"], ".4f"))
            cells += [_interval(row["low"], row["high"], "+.4f")] if measure == "mse" else []
            cells.append(p_cell(row["p_holm"]))
        rows.append(cells)
    caption = (
        "Held-out errors, and the 95% interval of each model’s MSE minus the full model’s. "
        "The p-values compare with the full model, and are Holm-corrected within each measure."
    )
    return Table(
        caption, ["Model", "λ", "MSE", "Minus the full model’s", "p", "Log loss", "p"], rows
    )


def build_explainers_table(results: Results) -> Table:
    rows = [
        [
            row["explainer"],
            f"{row['trials']:,}",
            number(row["observed_fidelity"], ".3f"),
            _interval(row["observed_fidelity_low"], row["observed_fidelity_high"], ".3f"),
            *(number(row[name], ".3f") for name in ("predicted_fidelity", "common_fit_fidelity")),
            *(number(row[name], ".4f") for name in ("mse", "prior_only_mse")),
        ]
        for row in _records(results.held_out_explainers)
    ]
    caption = (
        "Each explainer’s fidelity, and its prediction from a fit to the other explainers. That "
        "fit pulls it toward their results, so the order is judged by one fit for all. The errors "
        f"are held out. The interval is over {get_unit(results.design)}s alone."
    )
    header = [
        "Explainer",
        "Trials",
        "Observed",
        "95% interval",
        "Held out",
        "One fit",
        "MSE",
        "Prior’s MSE",
    ]
    return Table(caption, header, rows)


def list_omitted_analyses(results: Results) -> list[str]:
    """Return a sentence for each analysis beside the paper's that the data cannot support."""
    notes = results.hypotheses.set_index("hypothesis")["note"]
    reasons = {
        "The test across trials": notes["map_content"],
        "The test within images": notes["map_content_within"],
        "The mixed model": results.mixed_model["note"].iloc[0],
    }
    sentences = [f"{subject} {reason}." for subject, reason in reasons.items() if reason]
    if not results.design.has_control:
        sentences.append(
            "H1 to H3, Spearman’s ρ, the changes in fidelity, the constant lean, the shrunken "
            "prior, the extended model and the boosted trees need a control condition."
        )
    return sentences


def statistic_text(test: dict[Any, Any]) -> str:
    symbol = CLAIMS[test["hypothesis"]].symbol
    if test["note"]:
        return "–"
    df = f"({test['df']:.0f})" if symbol in ("t", "χ²") else ""
    return f"{symbol}{df} = {number(test['statistic'], '.3f' if symbol == 'β₃' else '.2f')}"


def paper_tests(results: Results) -> list[dict[Any, Any]]:
    return _records(results.hypotheses[results.hypotheses["hypothesis"].isin(CLAIMS)])


def tests_table(results: Results) -> Table:
    rows = [
        [
            CLAIMS[t["hypothesis"]].words,
            statistic_text(t),
            p_cell(t["p_value"]),
            p_cell(t["p_holm"]),
            verdict(t),
        ]
        for t in paper_tests(results)
    ]
    caption = "The tests of Yang, Folke and Shafto (2022). A verdict follows the uncorrected p."
    return Table(caption, ["Claim", "Statistic", "p", "Holm p", "Verdict"], rows)
