from pathlib import Path

import numpy as np

from explainee.files.digests import unchanged
from explainee.files.tables import write_csv
from explainee.jobs.job import Job
from explainee.progress import progress
from explainee.stimuli.frame import Frame
from explainee.stimuli.images import framed
from explainee.training.labelled import read_labelled


def main(job: Job) -> None:
    images, side, settings = job.setting("images", Path), job.settings["size"], job.settings
    options = (settings[name] for name in ("encoding", "seed", "marked"))
    table, notes = read_labelled(Path(settings["labels"]), images, *options)
    frame, shape = Frame(side, side, settings["fit"]), (len(table), side, side, 3)
    with job.output["pixels"].open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "|u1", "fortran_order": False, "shape": shape}
        )
        for name, digest in progress(table[["image", "digest"]].to_numpy(), "images"):
            file.write(framed(unchanged(images / name, digest), frame).tobytes())
            notes.inputs[str(images / name)] = digest
    table.to_parquet(job.output["table"])
    write_csv(table.query("split == 'test'")[["image", "label"]], job.output["test"])
    notes.write(job.output["notes"])
