from pathlib import Path

import pandas as pd

from explainee.config.blocks import Selection
from explainee.jobs.job import Job
from explainee.jobs.planning import plan_frames
from explainee.jobs.shards import Family, write_plan
from explainee.jobs.study_job import classes_of, frame_of
from explainee.notes import Notes, distinct
from explainee.trials.selection import choose, with_predictions


def main(job: Job) -> None:
    predictions = [pd.read_parquet(path) for path in job.inputs["predictions"]]
    classes = classes_of(job)
    trials = with_predictions(pd.read_parquet(job.input["candidates"]), predictions, classes)
    notes = Notes()
    if predictions:
        notes.facts["classification"] = distinct(table.attrs["about"] for table in predictions)
        top = pd.concat(predictions)["top_is_truth"]
        notes.facts["accuracy"] = {"count": len(top), "right": int(top.sum())}
    if isinstance(job.settings["trials"], dict):
        notes.facts["candidates"] = {"count": len(trials), "right": int(trials["ai_correct"].sum())}
        trials = choose(trials, job.setting("trials", Selection), job.settings["seed"])
    trials.to_parquet(job.output["trials"], index=False)

    images = job.settings["images"] and job.setting("images", Path)
    notes.facts["trials"] = len(trials)
    notes.inputs = {str(images / row.image): row.digest for _, row in trials.iterrows() if images}
    notes.write(job.output["notes"])
    frame = frame_of(job)
    family = job.setting("family", Family)
    shards = plan_frames(
        family,
        trials,
        job.settings["shard_size"],
        frame,
        images,
        job.settings["stored"] and job.setting("stored", Path),
    )
    write_plan(shards, job.output["plan"])
