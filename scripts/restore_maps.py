from pathlib import Path

from explainee.files.arrays import Shards, read_about, write_maps
from explainee.files.text import read_json
from explainee.jobs.job import Job


def main(job: Job) -> None:
    manifest = read_json(job.input["manifest"])
    stored = Shards(Path(manifest["stored"]))
    precision = read_about(stored.files[0]).get("precision")  # the audits compute maps in it
    maps = ((trial, stored[trial]) for trial in manifest["trials"])
    write_maps(job.output["maps"], maps, {"precision": precision} if precision else {})
