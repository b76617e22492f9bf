import pandas as pd

from explainee.audits.listing import measures
from explainee.files.tables import write_csv
from explainee.files.text import read_json
from explainee.jobs.job import Job
from explainee.origin import get_origin
from explainee.responses.fidelity import by_counts
from explainee.statistics.comparison import compare_explainers
from explainee.statistics.intervals import ROUNDING
from explainee.statistics.readability import Readability

PICTURES = ["attacked_image", "attacked_map", "forged_map"]


def main(job: Job) -> None:
    design = pd.read_parquet(job.input["design"]).filter(
        ["trial", "image", "cluster", "ai_correct"]
    )
    measured = pd.read_parquet(job.input["measured"]).drop(columns=PICTURES, errors="ignore")
    measured = measured.merge(design.drop(columns="ai_correct"))
    readability, shown_trials = None, pd.DataFrame()
    if job.inputs["all_trials"]:
        shown_trials = pd.read_parquet(job.input["all_trials"])
    if "similarity_ai" in measured:
        lean = measured["similarity_ai"] - measured["similarity_other"]
        if (lean.abs() > ROUNDING).any() or lean.isna().all():  # else both classes have one mask
            readability = _readability(job, design, measured.assign(lean=lean))
    signed = {name: one.signed for name, one in measures().items()}
    controls, others = job.settings["controls"], job.settings["of_other_models"]
    comparison = compare_explainers(measured, signed, controls, readability, shown_trials, others)
    origin = get_origin(read_json(job.input["provenance"]))
    for name, table in comparison._asdict().items():
        table.to_parquet(job.output[name])
        write_csv(table, job.output[f"{name}_csv"], origin)


def _readability(job: Job, design: pd.DataFrame, measured: pd.DataFrame) -> Readability:
    leans = measured.pivot(index="trial", columns="explainer", values="lean")[job.settings["names"]]
    trials = design[design["trial"].isin(measured.dropna(subset="pointing")["trial"])]
    people = None
    if job.inputs["fidelity"]:
        trials, tidy = (pd.read_parquet(job.input[name]) for name in ("fidelity", "tidy"))
        people = None if by_counts(tidy) else tidy
    options = (job.settings[name] for name in ("assumed", "resamples", "seed"))
    return Readability(trials, leans, people, *options)
