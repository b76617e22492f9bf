import pandas as pd

from explainee.config.sources import DrawingExport, Exclude
from explainee.jobs.job import Job
from explainee.jobs.planning import plan_human_maps
from explainee.jobs.shards import Family, write_plan
from explainee.jobs.study_job import classes_of, frame_of
from explainee.regions.drawings import read_drawings


def main(job: Job) -> None:
    classes = classes_of(job)
    trials = pd.read_parquet(job.input["trials"])
    frame = frame_of(job)
    exports, exclude = job.setting("exports", list[DrawingExport]), job.setting("exclude", Exclude)
    drawings, notes = read_drawings(exports, trials, classes, frame, exclude)
    notes.write(job.output["notes"])
    drawings.to_parquet(job.output["drawings"], compression=None)
    family = job.setting("family", Family)
    shards = plan_human_maps(family, trials, job.settings["shard_size"], frame, drawings)
    write_plan(shards, job.output["plan"])
