import numpy as np
import pandas as pd
import torch
from safetensors.torch import save_file

from explainee.attention.fitting import fit_classifier, predict
from explainee.jobs.devices import job_device
from explainee.jobs.job import Job


def main(job: Job) -> None:
    texts, about = pd.read_parquet(job.input["texts"]), job.settings["about"]
    vectors = torch.from_numpy(np.load(job.input["vectors"])).to(job_device(job))
    model, scores = fit_classifier(texts, vectors, epochs=job.settings["epochs"], **about)
    save_file({name: one.cpu() for name, one in model.state_dict().items()}, job.output["model"])
    test = texts[texts["split"] == "test"]
    best = {"best_epoch": scores.index(max(scores)) + 1, "dev_f1": max(scores)}
    table = test[["row", "target"]].assign(predicted=predict(model, test), **about, **best)
    table.to_parquet(job.output["predictions"])
