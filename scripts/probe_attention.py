import pandas as pd
import torch

from explainee.attention.subjects import probe_texts
from explainee.classifiers.devices import device_name
from explainee.files.text import read_json
from explainee.jobs.devices import job_device
from explainee.jobs.job import Job


def main(job: Job) -> None:
    rows, device = read_json(job.input["plan"])[job.wildcards["part"]], job_device(job)
    texts = pd.read_parquet(job.input["texts"], filters=[("row", "in", rows)])
    classes, about = read_json(job.input["notes"])["facts"]["classes"], job.settings["about"]
    table = probe_texts(job.input["model"], about, texts, classes, device, job.settings["tests"])
    table.attrs["about"] = {
        "device": device_name(device),
        "libraries": f"torch {torch.__version__}",
    }
    table.to_parquet(job.output["table"])
