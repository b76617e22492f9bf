"""Who was left out, and whether that matters."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from explainee.config.sources import CONDITIONS
from explainee.report.findings import CLAIMS
from explainee.report.tables import Table, number, p_cell

RESULTS = {
    "trials": ("Trials", ",.0f"),
    "responses": ("Responses", ",.0f"),
    "map_content": ("Map content", ".2f"),
    "map_content_within": ("Map content within images", ".2f"),
    "lambda": ("λ of the full model", ".2f"),
    "loo_mse": ("Its held-out error", ".4f"),
    **{name: (f"{name.capitalize()}: {claim.words}", ",.3f") for name, claim in CLAIMS.items()},
}


def flow_table(flow: Sequence[Mapping[str, Any]], repeated_count: int) -> Table:
    """`repeated_count` analysed participants took part in several conditions."""
    rows, arms = [], [arm for arm in flow[0] if arm != "step"]
    for step in flow:
        is_rule = step is not flow[0] and step is not flow[-1]
        counts = [step[arm] for arm in arms]
        rows.append(
            [
                f"Left out: {step['step']}" if is_rule else step["step"].capitalize(),
                *(f"{'−' * (is_rule and count > 0)}{count:,}" for count in counts),
            ]
        )
    caption = "The flow of participants. Each is counted under the first rule that they broke."
    if repeated_count:
        caption += (
            f" Of those analysed, {repeated_count:,} took part in several conditions, and count in "
            "each."
        )
    return Table(
        caption,
        ["Participants", *(arm.capitalize() if arm in CONDITIONS else arm for arm in arms)],
        rows,
    )


def sensitivity_table(sensitivity: pd.DataFrame) -> Table:
    found: Any = sensitivity.set_index("result")
    rows = [
        [words]
        + [
            cell
            for end in ("", "_without")
            for cell in (
                number(found.loc[name, f"statistic{end}"], form),
                p_cell(found.loc[name, f"p_value{end}"]),
            )
        ]
        for name, (words, form) in RESULTS.items()
        if found.loc[name, ["statistic", "statistic_without"]].notna().any()
    ]
    caption = (
        "The main results, and the same analysis of everyone. A repeated answer never counts twice."
    )
    return Table(caption, ["Result", "With exclusions", "p", "Without", "p"], rows)


def changed_verdicts(sensitivity: pd.DataFrame) -> list[str]:
    changed = sensitivity["supported"] != sensitivity["supported_without"]
    return [
        RESULTS[name][0].partition(":")[0] for name in sensitivity["result"][changed.fillna(False)]
    ]
