import pandas as pd

from explainee.config.blocks import OutlinedDrawings
from explainee.config.sources import Annotations
from explainee.jobs.job import Job
from explainee.jobs.study_job import classes_of
from explainee.regions.drawings import write_drawings
from explainee.simulation.tracing import trace_outlines


def main(job: Job) -> None:
    drawers = job.setting("drawings", OutlinedDrawings).simulate
    drawings, notes = trace_outlines(
        job.setting("outlines", Annotations),
        pd.read_parquet(job.input["trials"]),
        classes_of(job),
        drawers,
        job.settings["seed"],
    )
    write_drawings(drawings, drawers is not None, job.output["drawings"])
    notes.write(job.output["notes"])
