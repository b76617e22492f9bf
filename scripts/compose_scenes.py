from explainee.jobs.job import Job
from explainee.regions.outlines import write_outlines
from explainee.trials.scenes import compose_scenes


def main(job: Job) -> None:
    scenes = compose_scenes(job.settings["count"], job.settings["seed"], job.output["images"])
    write_outlines(scenes, job.output["outlines"])
