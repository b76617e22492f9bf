import json
from pathlib import Path

from explainee.attention.texts import read_texts
from explainee.config.texts import Attention
from explainee.jobs.job import Job


def main(job: Job) -> None:
    file, options = job.setting("file", Path), job.setting("options", Attention)
    texts, vocabulary, notes = read_texts(file, options, job.settings["encoding"])
    texts.to_parquet(job.output["texts"])
    job.output["vocabulary"].write_text(json.dumps(vocabulary))
    notes.write(job.output["notes"])
