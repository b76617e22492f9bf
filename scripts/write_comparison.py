import pandas as pd

from explainee.files.text import read_json
from explainee.jobs.job import Job
from explainee.jobs.stored_maps import StoredMaps
from explainee.origin import get_origin
from explainee.report.compare_figures import draw_chart, draw_disagreement
from explainee.report.compare_page import render_comparison
from explainee.report.compare_pictures import Pictures, draw_tampering
from explainee.report.plain_comparison import draw_measures
from explainee.report.style import save
from explainee.statistics.comparison import Comparison


def main(job: Job) -> None:
    found = Comparison(*(pd.read_parquet(job.input[name]) for name in Comparison._fields))
    provenance, measured = (
        read_json(job.input["provenance"]),
        pd.read_parquet(job.input["measured"]),
    )
    stored = StoredMaps(job.settings["kinds"], job.inputs["sources"], job.settings["methods"])
    pictures = Pictures(
        pd.read_parquet(job.input["design"]), stored.frames, stored.human_maps, stored.of
    )
    chart = draw_chart if "predicted_fidelity" in found.explainers else draw_measures
    figures = {
        "compare": chart(found.explainers),
        "disagreement": draw_disagreement(found.disagreement),
        "tampering": draw_tampering(found.explainers, measured, pictures),
    }
    for name, figure in figures.items():
        paths = [job.output[f"{name}_{form}"] for form in ("png", "pdf")]
        save(figure, paths, get_origin(provenance))
    files = {name: job.output[f"{name}_png"] for name in figures}
    sections = [path.read_text(encoding="utf-8") for path in job.inputs["sections"]]
    page = render_comparison(
        found, measured, pictures, provenance, files, job.inputs["tables"], sections
    )
    job.output["page"].write_text(page, encoding="utf-8")
