"""The plan of a study: its power, its cost, and a draft of its preregistration."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from explainee.collect.costs import Bill, bills
from explainee.collect.planned_people import Design
from explainee.config.study import Study
from explainee.regions.measuring import with_confidence
from explainee.report import estimator_text
from explainee.report.findings import CLAIMS
from explainee.report.html import picture_url, templates
from explainee.report.style import FAINT, INK, WARNING
from explainee.statistics.covariates import SHAPE_COLUMNS
from explainee.statistics.design import describe_design

PRIMARY, ENOUGH = "map_content", 0.8
WORDS = {PRIMARY: "Answers are associated with what the map shows"} | {
    n: c.words for n, c in CLAIMS.items()
}
COLOURS = ("#999999", "#e69f00", "#56b4e9", "#009e73", "#0072b2", "#d55e00", "#cc79a7")
AXES = {
    "participants": "Participants a condition",
    "trials": "Trials",
    "drawers": "Drawers a class of a trial",
}


def _bills(study: Study, design: Design) -> dict[str, Bill]:
    numbers = {"participants": design.participants, "drawers": design.drawers}
    sample, arms = study.study_kit.sample.model_copy(update=numbers), len(study.shown_explainers)
    return bills(design.trials, 1 + arms, sample, study.study_kit.pay)


def with_costs(power: pd.DataFrame, study: Study) -> pd.DataFrame:
    designs = map(Design._make, power[list(Design._fields)].to_numpy().tolist())
    totals = [sum(bill.total for bill in _bills(study, one).values()) for one in designs]
    return power.assign(cost=totals).round({"cost": 2})


def draw_power(power: pd.DataFrame, planned: Design, currency: str) -> Figure:
    figure = Figure(figsize=(9, 3.7), layout="constrained")
    for axes, (factor, label) in zip(figure.subplots(1, 3, sharey=True), AXES.items(), strict=True):
        others = {name: value for name, value in planned._asdict().items() if name != factor}
        varied = power[power[list(others)].eq(pd.Series(others)).all(axis=1)].sort_values(factor)
        for name, colour in zip(CLAIMS, COLOURS, strict=True):
            line = varied[varied["hypothesis"] == name]
            axes.plot(
                line[factor], line["power"], ".-", color=colour, lw=1, label=name.capitalize()
            )
        line = varied[varied["hypothesis"] == PRIMARY]
        axes.fill_between(line[factor], line["low"], line["high"], color=INK, alpha=0.1, lw=0)
        axes.plot(line[factor], line["power"], "o-", color=INK, lw=2.2, ms=4, label="Map content")
        axes.axhline(ENOUGH, color=FAINT, ls=":", lw=1)
        axes.axvline(getattr(planned, factor), color=FAINT, lw=1, zorder=0)
        axes.set(xscale="log", xlabel=f"{label}, and cost in {currency}", ylim=(-0.02, 1.03))
        ticks = [f"{n:,}\n{cost:,.0f}" for n, cost in zip(line[factor], line["cost"], strict=True)]
        axes.set_xticks(line[factor], ticks)
        axes.xaxis.set_minor_locator(NullLocator())
    figure.axes[0].set_ylabel("Power")
    figure.axes[0].yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=8)
    mark = "SIMULATED participants and drawers, who follow the theory"
    figure.suptitle(mark, color=WARNING, fontweight="bold", fontsize=10)
    return figure


def _about(study: Study, trials: pd.DataFrame, power: pd.DataFrame) -> dict[str, Any]:
    sample = study.study_kit.sample
    planned = Design(len(trials), sample.participants, sample.drawers)
    own = power[power[list(Design._fields)].eq(pd.Series(planned._asdict())).all(axis=1)]
    return {
        "study": study,
        "kit": study.study_kit,
        "trials": trials,
        "right": int(trials["ai_correct"].sum()),
        "bills": _bills(study, planned),
        "claims": WORDS,
        "power": own.set_index("hypothesis").to_dict("index"),
    }


def plan_page(
    study: Study,
    trials: pd.DataFrame,
    power: pd.DataFrame,
    chart: Path,
    warnings: Sequence[str],
    difference: Sequence[float],
) -> str:
    more = {"chart": picture_url(chart), "warnings": warnings, "difference": difference}
    return templates().get_template("plan.html").render(_about(study, trials, power) | more)


def preregistration_draft(
    study: Study, trials: pd.DataFrame, power: pd.DataFrame, plan: Mapping[str, Any]
) -> str:
    template = templates().get_template("preregistration.md")
    return template.render(
        _about(study, trials, power), plan=plan, estimators=_describe_estimators(study, trials)
    )


def _describe_estimators(study: Study, trials: pd.DataFrame) -> list[str]:
    sample, (first_explainer, *further_explainers) = study.study_kit.sample, study.shown_explainers
    design = describe_design(with_confidence(trials), None).model_copy(
        update={
            "has_control": True,
            "has_flat": True,
            "explainers": [first_explainer],
            "further_explainers": further_explainers,
            "participant_count": 2 * sample.participants,
            "resamples_drawers": sample.drawers > 1,
            "within_shape_covariates": tuple(SHAPE_COLUMNS),
        }
    )
    paragraphs = [
        estimator_text.describe_primary_test(design),
        estimator_text.describe_bootstrap(design, study.resamples),
    ]
    if further_explainers:
        paragraphs.append(estimator_text.describe_within_test(design))
    return paragraphs
