import pandas as pd

from explainee.attention.summary import BY_TOKEN, AttentionResults
from explainee.config.texts import TextStudy
from explainee.files.tables import write_csv
from explainee.jobs.job import Job
from explainee.notes import Notes
from explainee.report.attention_figures import draw_correlations, draw_counterfactuals
from explainee.report.attention_page import is_sst, render_attention, with_published
from explainee.report.provenance import basic_provenance, write_provenance
from explainee.report.style import save


def main(job: Job) -> None:
    found = AttentionResults(*(pd.read_parquet(job.input[n]) for n in AttentionResults._fields))
    notes = Notes.merged(job.inputs["notes"])
    record = basic_provenance(job.setting("study", TextStudy), notes)
    write_provenance(record, notes, job.output["provenance"], job.output["exclusions"])
    if is_sst(record):
        found = found._replace(correlations=with_published(found.correlations))
    for name, table in found._asdict().items():
        write_csv(table.drop(columns=BY_TOKEN, errors="ignore"), job.output[name])
    by_token = found.sentences[["encoder", "seed", "row", *BY_TOKEN]].explode(BY_TOKEN)
    by_token.infer_objects().to_parquet(job.output["tokens"], index=False)

    figures = {"correlations": draw_correlations, "counterfactuals": draw_counterfactuals}
    for name, draw in figures.items():
        save(draw(found.sentences), [job.output[f"{name}_{n}"] for n in ("svg", "pdf", "png")])
    tables = {f"{name}.csv": job.output[name] for name in AttentionResults._fields[:-1]}
    page = render_attention(found, record, {n: job.output[f"{n}_svg"] for n in figures}, tables)
    job.output["page"].write_text(page, encoding="utf-8")
