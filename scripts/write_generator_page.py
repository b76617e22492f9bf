from explainee.jobs.job import Job
from explainee.report.html import templates


def main(job: Job) -> None:
    sections = [path.read_text(encoding="utf-8") for path in job.inputs["sections"]]
    page = (
        templates()
        .get_template("generator.html")
        .render(name=job.settings["name"], sections=sections)
    )
    job.output["page"].write_text(page, encoding="utf-8")
