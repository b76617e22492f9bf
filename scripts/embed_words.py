import numpy as np

from explainee.attention.words import starting_vectors
from explainee.files.text import read_json
from explainee.jobs.job import Job


def main(job: Job) -> None:
    words = read_json(job.input["vocabulary"])
    vectors, notes = starting_vectors(job.settings["embeddings"], words)
    np.save(job.output["vectors"], vectors)
    notes.write(job.output["notes"])
