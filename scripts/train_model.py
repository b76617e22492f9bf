from dataclasses import replace

import numpy as np

from explainee.classifiers.card import Architecture, ModelCard
from explainee.classifiers.loading import load_model, save_weights
from explainee.classifiers.network import IMAGENET_MEAN, IMAGENET_STD
from explainee.jobs.devices import job_device
from explainee.jobs.job import Job
from explainee.notes import Notes
from explainee.training.building import trained
from explainee.training.examples import Examples


def main(job: Job) -> None:
    settings, teacher = job.settings, None
    examples = Examples.stored(job.input["examples"].parent, job_device(job))
    marked = examples.target_of(settings["marked"]) if settings["marked"] else None
    examples = replace(
        examples, seed=settings["seed"], flips=settings["flips"], marked_class=marked
    )
    if weights := job.input.get("teacher"):
        architecture = ModelCard.read(weights.with_name("card.json")).architecture
        teacher = load_model(architecture, weights).to(examples.device)
    model = trained(settings["recipe"], examples, job.input.get("backbone"), teacher)

    scores = np.full((len(examples.table), len(examples.classes)), np.nan)
    unseen = np.flatnonzero(examples.table["split"] != "train")
    scores[unseen] = examples.through(model, unseen).double().log_softmax(dim=1).cpu()
    np.save(job.output["scores"], scores)
    architecture = Architecture(
        name=settings["name"],
        library="trained",
        recipe=settings["recipe"],
        outputs=len(examples.classes),
        size=examples.pixels.shape[1:3],
        mean=IMAGENET_MEAN,
        std=IMAGENET_STD,
        weights_digest=save_weights(model, job.output["weights"]),
        factory_digest=settings["code"],
    )
    names = [[name] for name in examples.classes]
    card = ModelCard(architecture=architecture, class_ids=examples.classes, class_names=names)
    job.output["card"].write_text(card.model_dump_json(), encoding="utf-8")
    Notes(facts={"model": architecture}).write(job.output["notes"])
