from explainee.files.atomic import link_or_copy
from explainee.jobs.job import Job
from explainee.jobs.shards import label_of


def main(job: Job) -> None:
    job.output["folder"].mkdir()
    for shard in job.inputs["shards"]:
        link_or_copy(shard, job.output["folder"] / f"{label_of(shard.name)}.npz")
