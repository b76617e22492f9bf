import pkgutil

from explainee.files.tables import write_csv
from explainee.jobs.job import Job
from explainee.report.html import picture_url, templates
from explainee.report.style import save
from explainee.report.tables import number
from explainee.sections.material import Material


def main(job: Job) -> None:
    table, figure, words = pkgutil.resolve_name(job.settings["function"])(Material(job))
    write_csv(table, job.output["csv"])
    save(figure, [job.output["png"], job.output["pdf"]])
    (kind, _, model), environment = job.settings["name"].partition("."), templates()
    environment.filters["number"] = number
    given = {
        "rows": table.to_dict("records"),
        "figure": picture_url(job.output["png"]),
        "model": model,
    }
    section = environment.get_template(f"sections/{kind}.html").render(given | words)
    job.output["html"].write_text(section, encoding="utf-8")
