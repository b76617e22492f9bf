"""Which explainer to show, in words that own their uncertainty."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from explainee.audits.listing import measures
from explainee.report.findings import Finding
from explainee.report.tables import number
from explainee.statistics.comparison import Comparison
from explainee.statistics.hypotheses import LEVEL


def failures(row: Any) -> dict[str, bool]:
    """The tests that an explainer fails, and whether its whole interval does."""
    found = {}
    for name, measure in measures().items():
        if name not in row or not (line := measure.line):
            continue
        worse, end = (-1, "_high") if measure.higher_is_better else (1, "_low")
        applies = not line.only_below or row[line.only_below[0]] < line.only_below[1]
        if applies and worse * (row[name] - line.at) > 0:
            found[line.test] = bool(worse * (row[name + end] - line.at) > 0)
    return found


def recommendation(found: Comparison) -> Finding:
    table: Any = found.explainers.set_index("explainer")
    own = table[~table["control"]]
    if own.empty:
        return Finding("Only controls were compared.", "Add explainers to the configuration.")
    audited = "faithfulness_gain_low" in own
    believed = own
    if audited:
        learns = ["randomisation" not in failures(row) for _, row in own.iterrows()]
        believed = own[(own["faithfulness_gain_low"] > 0) & np.array(learns)]
    if audited and own["lambda"].iloc[0] == 0:  # all read alike
        believed = believed.sort_values("faithfulness", ascending=False, kind="stable")
    name = (own if believed.empty else believed).index[0]
    best = table.loc[name]
    if best["predicted_fidelity_gain_low"] > 0 and audited and not believed.empty:
        rivals = [one for one in _as_readable(found, name) if one in believed.index]
        doubt = f", though {listed(rivals)} may read as well" if rivals else ""
        headline = f"Of these explainers, show {name}{doubt}."
    elif not audited and best["lambda"] == 0:
        headline = "No explainer is predicted to read better than another."
    elif not audited:
        headline = f"{name} is predicted to read best. Its faithfulness was not audited."
    elif believed.empty:
        headline = "No explainer is clearly more faithful than a map that ignores the model."
    else:
        headline = f"{name} is the best choice, but is not clearly more readable than a control."
    return Finding(headline, " ".join(_reasons(found, table, name, list(believed.index))))


def _as_readable(found: Comparison, name: str) -> list[str]:
    """Those below it in the ranking that are not clearly so."""
    pairs = found.differences.query("measure == 'predicted_fidelity'")
    return list(pairs["second"][(pairs["first"] == name) & ~(pairs["p_holm"] < LEVEL)])


def _reasons(found: Comparison, table: Any, name: str, believed: list[str]) -> Iterator[str]:
    best, own = table.loc[name], table.index[~table["control"]]
    control = table.index[table["control"]][0]
    among = "Of those that are clearly faithful, " if 0 < len(believed) < len(own) else ""
    fidelity = with_interval(best, "predicted_fidelity", ".3f")
    gain = with_interval(best, "predicted_fidelity_gain", "+.3f")
    if ranked := best["lambda"] > 0:
        yield f"{among}{name} has the highest predicted fidelity, {fidelity}."
        yield f"Its gain over the best control, {control}, is {gain}."
    else:
        yield f"The fitted λ is 0, so the theory predicts one fidelity for every map, {fidelity}."
    if "faithfulness_gain" in best:
        yield f"In faithfulness {name} gains {with_interval(best, 'faithfulness_gain', '+.3f')}."
    if ranked and name != own[0]:
        yield f"{own[0]} reads better, but is not clearly faithful."
    if ranked and (close := [one for one in _as_readable(found, name) if one in own]):
        yield f"Corrected for all pairs, its lead over {listed(close)} is not clear."
    if ranked and len(own) > 1:
        yield f"It read best in {best['share_first']:.0%} of resampled studies."
    for words, sure in (("fails", True), ("may fail", False)):
        if failed := [audit for audit, clear in failures(best).items() if clear == sure]:
            yield f"It {words} under {listed(failed)}."
    if best["extrapolated"]:
        yield "Nobody was shown its maps, so its readability is a prediction of the theory alone."
    if (beyond := best["outside_fitted_range"]) > 0:
        yield f"On {beyond:.0%} of the trials, its similarities are outside the fitted range."


def dependence(found: Comparison) -> str:
    """Whether the ranking changes with λ under the prior in use, and with the prior at its λ."""
    own = found.explainers["explainer"][~found.explainers["control"]]
    swept, used = (
        found.assumptions[found.assumptions["explainer"].isin(own)],
        found.assumptions.iloc[0],
    )
    if len(own) < 2:
        return ""
    sentences = []
    for what, varied, held in (("λ", "lambda", "prior"), ("the prior", "prior", "lambda")):
        rows = swept[(swept[held] == used[held]) & (swept["lambda"] > 0)]
        orders = [
            tuple(
                one.sort_values("predicted_fidelity", ascending=False, kind="stable")["explainer"]
            )
            for _, one in rows.groupby(varied, sort=False)
        ]
        leaders = list(dict.fromkeys(order[0] for order in orders))
        if len(leaders) > 1:
            sentences.append(f"The ranking depends on {what}: {listed(leaders, 'or')} comes first.")
        elif len(set(orders)) > 1:
            sentences.append(f"The lower ranks depend on {what}, but {leaders[0]} stays first.")
        elif orders:
            sentences.append(f"The ranking does not depend on {what}.")
    return " ".join(sentences)


def with_interval(row: pd.Series, measure: str, form: str) -> str:
    value, low, high = (row[f"{measure}{end}"] for end in ("", "_low", "_high"))
    interval = "no interval" if np.isnan(low) else f"{number(low, form)} to {number(high, form)}"
    return f"{number(value, form)} ({interval})"


def listed(names: list[str], word: str = "and") -> str:
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else names[0]
