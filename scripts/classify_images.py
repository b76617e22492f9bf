from pathlib import Path

import pandas as pd
from torch import Tensor

from explainee.classifiers.predictions import classify
from explainee.files.digests import unchanged
from explainee.jobs.job import Job
from explainee.jobs.network_job import NetworkJob
from explainee.stimuli.images import framed


def main(job: Job) -> None:
    work = NetworkJob(job)
    trials, folder = work.manifest["trials"], Path(work.manifest["images"])
    digests = {trial["image"]: trial["digest"] for trial in trials}

    def load(image: str) -> Tensor:
        return work.as_input(framed(unchanged(folder / image, digests[image]), work.frame))

    predictions = pd.DataFrame(classify(work.network, trials, work.manifest["outputs"], load))
    predictions.attrs["about"] = work.about()
    predictions.to_parquet(job.output["predictions"])
