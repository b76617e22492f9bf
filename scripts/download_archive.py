from explainee.files.download import download
from explainee.jobs.job import Job


def main(job: Job) -> None:
    source = job.settings["archives"][job.wildcards["archive"]]
    download(folder=job.output["folder"], **source)
