from pathlib import Path

from explainee.explainers.imported import read_map
from explainee.explainers.shown import shown_map
from explainee.files.arrays import write_maps
from explainee.files.digests import unchanged
from explainee.files.text import read_json
from explainee.jobs.job import Job
from explainee.progress import progress
from explainee.stimuli.frame import Frame


def main(job: Job) -> None:
    manifest = read_json(job.input["manifest"])
    frame, folder = Frame(**manifest["frame"]), Path(manifest["folder"])
    raw = (
        (trial, read_map(unchanged(folder / trial["file"], trial["digest"])))
        for trial in progress(manifest["trials"], "maps")
    )
    maps = ((trial["trial"], shown_map(values, frame, trial["covers"])) for trial, values in raw)
    write_maps(job.output["maps"], maps, {})
