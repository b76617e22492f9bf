from explainee.files.text import read_json
from explainee.jobs.job import Job
from explainee.origin import get_origin
from explainee.report.checks import draw_checks
from explainee.report.panels import draw_panels
from explainee.report.style import save
from explainee.statistics.results import read_results


def main(job: Job) -> None:
    results = read_results(job.input)
    provenance = read_json(job.input["provenance"])
    panels = draw_panels(results, provenance["seeds"]["study"])
    for name, figure in {"panels": panels, "checks": draw_checks(results)}.items():
        paths = [path for key, path in job.output.items() if key.startswith(name)]
        save(figure, paths, get_origin(provenance))
