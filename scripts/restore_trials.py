from pathlib import Path

from explainee.jobs.job import Job
from explainee.jobs.shards import write_plan
from explainee.notes import Notes
from explainee.trials.stored import restore_trials


def main(job: Job) -> None:
    directory = job.setting("stored", Path)
    trials = restore_trials(directory / "trials.parquet", job.settings["annotations"])
    trials.to_parquet(job.output["trials"])
    notes = Notes.merged([directory / "notes.json"])
    notes.facts["frame"] = job.settings["frame"]
    notes.write(job.output["notes"])
    write_plan([], job.output["plan"])
