from base64 import b64decode
from collections.abc import Iterator
from typing import Any

import numpy as np

from explainee.files.arrays import write_shard
from explainee.files.text import read_json
from explainee.jobs.job import Job
from explainee.progress import progress
from explainee.regions.rasterize import drawers_masks, human_map, unpacked
from explainee.stimuli.frame import Frame


def main(job: Job) -> None:
    manifest = read_json(job.input["manifest"])

    def arrays() -> Iterator[tuple[str, Any]]:
        for drawn in progress(manifest["maps"], "human maps"):
            name, kept = drawn["name"], drawn["kept"]
            drawers = [unpacked(map(b64decode, some)) for some in drawn["drawers"]]
            masks = drawers_masks(drawers, drawn["size"], Frame(**manifest["frame"]))
            masks = ~masks if drawn["complement"] else masks
            packed = np.packbits(masks, axis=2)
            yield f"{name}/drawers", packed[kept]
            if any(kept):
                yield name, human_map(masks[kept])
            if not all(kept):
                yield f"{name}/everyone", packed

    write_shard(job.output["maps"], arrays(), compress=True)
