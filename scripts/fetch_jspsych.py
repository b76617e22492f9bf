from explainee.collect.jspsych import bundle_jspsych
from explainee.jobs.job import Job


def main(job: Job) -> None:
    job.output["script"].write_text(bundle_jspsych(), encoding="utf-8")
