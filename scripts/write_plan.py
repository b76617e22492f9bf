import pandas as pd

from explainee.collect.key import Key
from explainee.collect.plan_page import draw_power, plan_page, with_costs
from explainee.collect.planned_people import Design
from explainee.collect.power import power_table
from explainee.config.study import Study
from explainee.files.tables import write_csv
from explainee.jobs.job import Job
from explainee.origin import DataOrigin
from explainee.report.style import save


def main(job: Job) -> None:
    study, trials = job.setting("study", Study), pd.read_parquet(job.input["trials"])
    outcomes = [pd.read_parquet(path) for path in job.inputs["outcomes"]]
    power, kit = with_costs(power_table(outcomes), study), study.study_kit
    write_csv(power, job.output["table"], DataOrigin(["responses", "drawings"]))
    planned = Design(len(trials), kit.sample.participants, kit.sample.drawers)
    save(draw_power(power, planned, kit.pay.currency), [job.output["svg"], job.output["png"]])
    warnings, difference = (
        Key.read(job.input["key"].parent).warnings,
        outcomes[0].attrs["difference"],
    )
    page = plan_page(study, trials, power, job.output["svg"], warnings, difference)
    job.output["page"].write_text(page, encoding="utf-8")
