from explainee.explainers.controls import control_map
from explainee.explainers.kinds import Control
from explainee.explainers.methods import method_of
from explainee.files.arrays import Shards, write_maps
from explainee.files.text import read_json
from explainee.jobs.job import Job
from explainee.progress import progress


def main(job: Job) -> None:
    manifest, frames = read_json(job.input["manifest"]), Shards(job.input["frames"])
    method = method_of(manifest["method"])
    assert isinstance(method, Control)
    maps = (
        (t["trial"], control_map(frames[t["image"]].transpose(2, 0, 1).astype("f4"), method))
        for t in progress(manifest["trials"], "maps")
    )
    write_maps(job.output["maps"], maps, {})
