import pandas as pd

from explainee.files.text import read_json
from explainee.jobs.job import Job
from explainee.report.manuscript import latex_files
from explainee.report.page import render
from explainee.statistics.results import read_results


def main(job: Job) -> None:
    results = read_results(job.input)
    provenance = read_json(job.input["provenance"])
    figures = {name: job.input[name] for name in ("checks", "panels", "gallery", "contact_sheet")}
    compared = pd.read_parquet(job.input["sensitivity"]) if job.inputs["sensitivity"] else None
    page = render(results, provenance, figures, job.inputs["tables"], compared)
    for name, text in (latex_files(results, provenance) | {"report": page}).items():
        job.output[name].write_text(text, encoding="utf-8")
