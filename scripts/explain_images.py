from collections.abc import Iterator
from typing import Any

import numpy as np

from explainee.explainers.running import choose_precision, explain_each, network_method
from explainee.files.arrays import Shards, write_maps
from explainee.files.text import read_json
from explainee.jobs.job import Job
from explainee.jobs.network_job import NetworkJob
from explainee.progress import progress


def main(job: Job) -> None:
    method = network_method(read_json(job.input["manifest"])["method"])
    work, frames = NetworkJob(job, method.get_use()), Shards(job.input["frames"])
    method = work.with_background(method)
    decided = job.input.get("precision")
    precision, reason = read_json(decided) if decided else choose_precision(work.network, method)
    network = work.network = work.network.at(precision)
    sampling = {"maps": 0, "samples": 0, "error_sum": 0.0, "largest_error": 0.0}

    def maps() -> Iterator[tuple[str, Any]]:
        trials = work.manifest["trials"]
        tasks = ((work.as_input(frames[trial["image"]]), trial["outputs"]) for trial in trials)
        found = explain_each(network, tasks, method)
        for trial, (values, error, samples) in zip(progress(trials, "maps"), found, strict=True):
            if np.isfinite(error):
                sampling["maps"] += 1
                sampling["samples"] += samples
                sampling["error_sum"] += error
                sampling["largest_error"] = max(sampling["largest_error"], error)
            yield trial["trial"], values
        if network.precision != precision:
            about["precision_reason"] = f"the model does not run in {precision}"
        about.update(work.about())  # the network may have fallen back to the plain model

    about = work.about() | {"precision_reason": reason, "sampling": sampling}
    write_maps(job.output["maps"], maps(), about)
