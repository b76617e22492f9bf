import json

from explainee.explainers.running import choose_precision, network_method
from explainee.files.text import read_json
from explainee.jobs.job import Job
from explainee.jobs.network_job import NetworkJob


def main(job: Job) -> None:
    method = network_method(read_json(job.input["manifest"])["method"])
    precision, reason = choose_precision(NetworkJob(job, method.get_use()).network, method)
    job.output["precision"].write_text(json.dumps([precision, reason]))
