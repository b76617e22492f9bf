from pathlib import Path

import numpy as np

from explainee.files.arrays import Shards, write_shard
from explainee.files.digests import unchanged
from explainee.files.text import read_json
from explainee.jobs.job import Job
from explainee.progress import progress
from explainee.stimuli.frame import PADDING, Frame
from explainee.stimuli.images import framed


def main(job: Job) -> None:
    manifest = read_json(job.input["manifest"])
    if manifest["stored"]:
        stored = Shards(Path(manifest["stored"]))
        write_shard(job.output["frames"], ((image, stored[image]) for image in manifest["digests"]))
        return
    frame, folder = Frame(**manifest["frame"]), manifest["images"]
    blank = np.full((frame.height, frame.width, 3), PADDING, np.uint8)
    frames = (
        (image, framed(unchanged(Path(folder, image), digest), frame) if folder else blank)
        for image, digest in progress(manifest["digests"].items(), "images")
    )
    write_shard(job.output["frames"], frames, compress=not folder)
