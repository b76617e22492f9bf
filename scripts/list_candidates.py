from pathlib import Path

from explainee.config.blocks import Selection
from explainee.config.sources import Annotations
from explainee.errors import Problems
from explainee.jobs.job import Job
from explainee.jobs.planning import network_identity, plan_predictions
from explainee.jobs.shards import Family, write_plan
from explainee.jobs.study_job import card_of, classes_of, frame_of
from explainee.trials.candidates import list_candidates


def main(job: Job) -> None:
    card = card_of(job)
    classes = classes_of(job)
    images = job.settings["images"] and job.setting("images", Path)
    outlines = job.settings["outlines"] and job.setting("outlines", Annotations)
    chosen = isinstance(job.settings["trials"], dict)
    source = job.setting("trials", Selection) if chosen else job.setting("trials", Path)
    seed, encoding, problems = job.settings["seed"], job.settings["encoding"], Problems()
    task, explainers = job.settings["task"], job.settings["explainers"]
    with problems.gathering():
        trials, notes = list_candidates(
            source, images, outlines, classes, seed, encoding, problems, task, explainers
        )
    problems.refuse()
    trials.to_parquet(job.output["trials"])

    frame = frame_of(job)
    notes.facts["frame"] = frame
    notes.write(job.output["notes"])
    shards: list[str] = []
    if card and classes:
        shards += plan_predictions(
            job.setting("family", Family),
            trials,
            job.settings["shard_size"],
            network_identity(card.architecture, frame),
            classes,
            images=images,
            weights=job.input["weights"],
        )
    write_plan(shards, job.output["plan"])
