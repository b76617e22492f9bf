"""The comparison's report: one HTML file that opens offline."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from explainee.audits.listing import measures
from explainee.report import recommendation as advice
from explainee.report.compare_pictures import Pictures
from explainee.report.html import data_url, picture_url, templates
from explainee.report.overlays import COLOURS
from explainee.report.plain_comparison import plain_verdict
from explainee.report.tables import number
from explainee.seeds import hash_rank
from explainee.statistics.comparison import Comparison
from explainee.statistics.readability import EXPECTED_TRUTH, SWEEP

MOST_IN_GALLERY, MOST_MISLEADING, MISLEADING_EACH = 120, 12, 2
LARGEST_ATTACHMENT = 2_000_000


def render_comparison(
    found: Comparison,
    measured: pd.DataFrame,
    pictures: Pictures,
    provenance: Mapping[str, Any],
    figures: Mapping[str, Path],
    tables: Sequence[Path],
    sections: Sequence[str],
) -> str:
    environment, trials = templates(), found.explainer_trials
    environment.filters["number"] = number
    environment.tests["known"] = lambda value: not np.isnan(value)
    explainers = found.explainers.to_dict("records")
    shown = sorted(
        set(trials.dropna(subset=trials.filter(["pointing"]).columns)["trial"]),
        key=lambda trial: hash_rank("gallery", trial),
    )
    audited = {name: one for name, one in measures().items() if name in found.explainers}
    noted = measured.set_index("explainer").filter(like="_note")
    notes = Counter(one for column in noted for one in noted[column].dropna().items())
    return environment.get_template("compare.html").render(
        _of_readability(found)
        if "predicted" in trials
        else {"overall": plain_verdict(found.explainers)},
        readable="predicted" in trials,
        sections=sections,
        nan=np.nan,
        study=provenance,
        explainers=[row | {"failures": advice.failures(row)} for row in explainers],
        measures=audited,
        counts={name: measured.groupby("explainer")[name].count().max() for name in audited},
        notes=notes,
        stand_ins=measured.filter(["explainer", "attack_through"]).dropna().drop_duplicates(),
        largest_change=measured.get("probability_change", pd.Series([0])).max(),
        runs=measured.attrs["runs"],
        gallery=sorted(shown[:MOST_IN_GALLERY]),
        right=sum(pictures.trials[trial]["ai_correct"] for trial in set(trials["trial"])),
        pictures=pictures,
        colours=COLOURS,
        figures={name: picture_url(path) for name, path in figures.items()},
        tables={
            path.name: data_url("text/csv", path.read_bytes())
            for path in tables
            if path.stat().st_size <= LARGEST_ATTACHMENT
        },
    )


def _of_readability(found: Comparison) -> dict[str, Any]:
    trials = found.explainer_trials
    own = trials[trials["explainer"].isin(found.explainers.query("not control")["explainer"])]
    misleading = own.assign(change=own["predicted"] - own["prior"]).query("change < 0")
    misleading = misleading.sort_values("change").groupby("explainer").head(MISLEADING_EACH)
    return {
        "assumed": found.explainers["lambda_and_prior"].iloc[0] == "assumed",
        "overall": advice.recommendation(found),
        "dependence": advice.dependence(found),
        "sweep": SWEEP,
        "expected_truth": EXPECTED_TRUTH,
        "validation": found.validation.to_dict("records"),
        "misleading": misleading[:MOST_MISLEADING].to_dict("records"),
        "predicted": trials.set_index(["trial", "explainer"])["predicted"].to_dict(),
    }
