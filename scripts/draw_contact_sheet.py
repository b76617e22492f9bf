import pandas as pd

from explainee.files.arrays import Shards, read_about
from explainee.jobs.job import Job
from explainee.report.contact_sheet import draw_contact_sheet
from explainee.report.style import save


def main(job: Job) -> None:
    maps = {folder.name: Shards(folder) for folder in job.inputs["maps"]}
    files = [file for shards in maps.values() for file in shards.files]
    empty = {trial for file in files for trial in read_about(file)["constant"]["first"]}
    trials, frames = pd.read_parquet(job.input["trials"]), Shards(job.input["frames"])
    save(draw_contact_sheet(trials, frames, maps, empty), job.output.values())
