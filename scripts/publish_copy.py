import shutil

from explainee.jobs.job import Job


def main(job: Job) -> None:
    if "file" in job.output:
        shutil.copyfile(job.input["file"], job.output["file"])
        return
    job.output["directory"].mkdir()
    for path in job.inputs["files"]:
        shutil.copyfile(path, job.output["directory"] / path.name)
