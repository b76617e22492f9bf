"""Studies of any size, in the working directory. Their people are simulated."""

from pathlib import Path

import numpy as np
import pandas as pd
import timm
import torch
import yaml
from PIL import Image

from explainee.classifiers.network import IMAGENET_MEAN, IMAGENET_STD, normalised
from explainee.config.blocks import Drawers, Guessers
from explainee.regions.drawings import write_drawings
from explainee.simulation.lassos import simulate_drawings
from explainee.simulation.responses import simulate_responses
from explainee.stimuli.frame import Frame
from explainee.stimuli.images import framed

NAME, NETWORK, LAYER, SIDE = "made-up", "regnetx_002", "s4", 96
SIZE, CLASSES = (500, 375), ("bee", "ant")


def write_study(photos, count):
    """Returns the network, its inputs and its classes."""
    generator = np.random.default_rng(0)
    trials = pd.DataFrame({"trial": [f"t{number}" for number in range(count)]})
    trials = trials.assign(image=trials["trial"] + ".jpg", truth=CLASSES[0], foil=CLASSES[1])
    trials.to_csv("trials.csv", index=False)
    images = _write_images(photos, trials["image"], generator)
    _write_people(trials, generator)
    model, classes = _write_network(images)
    common = {"name": NAME, "images": "images", "explainers": {"gradcam": {"method": "gradcam"}}}
    weights = {"name": NETWORK, "checkpoint": "weights.pt", "labels": "classes.txt"}
    tables = {table: f"{table}.csv" for table in ("trials", "responses", "drawings")}
    _configure("study", common | tables | {"model": weights | {"size": [SIDE, SIDE]}})

    trials[["image"]].assign(label=np.take(CLASSES, classes)).to_csv("labels.csv", index=False)
    cnn = {"kind": "cnn", "backbone": NETWORK, "pretrained": False, "epochs": 3}
    training = {"labels": "labels.csv", "size": SIDE, "models": {"cnn": cnn}}
    trained = {"name": "trained", "model": {"trained": "cnn"}, "trials": {"split": "test"}}
    _configure("training", common | trained | {"training": training})

    _write_texts(10 * count, generator)
    options = {"embeddings": "random", "seeds": 1, "epochs": 2, "encoders": ["bilstm"]}
    _configure("texts", {"attention": {"texts": "texts.csv", **options}})
    return model, images, classes


def _configure(name, keys):
    Path(f"{name}.yaml").write_text(yaml.safe_dump(keys))


def _write_images(photos, names, generator):
    """Each is another crop, so that a few photographs make many."""
    Path("images").mkdir()
    inputs = []
    for number, name in enumerate(names):
        photo = Image.open(photos[number % len(photos)]).convert("RGB")
        corners = np.r_[generator.uniform(0, 0.2, 2), generator.uniform(0.8, 1, 2)]
        photo.resize(SIZE, box=tuple(corners * (photo.size * 2))).save(path := Path("images", name))
        inputs.append(normalised(framed(path, Frame(SIDE, SIDE)), IMAGENET_MEAN, IMAGENET_STD))
    return torch.stack(inputs).contiguous()


def _write_people(trials, generator):
    drawings = []
    for trial in trials["trial"]:
        for label in CLASSES:
            outline = generator.uniform(0, min(SIZE), (3, 2))
            drawings += simulate_drawings(trial, label, [outline], Drawers(), seed=0)
    write_drawings(drawings, True, Path("drawings.csv"))
    unseen = trials.assign(ai_correct=True, similarity_ai=0.0, similarity_other=0.0)
    simulate_responses(unseen, Guessers(), seed=0).to_csv("responses.csv", index=False)


@torch.no_grad()
def _write_network(images):
    torch.manual_seed(0)
    model = timm.create_model(NETWORK, num_classes=len(CLASSES), zero_init_last=False)
    for _ in range(30):  # gives the batch norms statistics
        model(images[:32])
    logits = torch.cat([model.eval()(batch) for batch in images.split(32)])
    model.get_classifier().bias -= logits.mean(dim=0)  # so that it answers both ways
    torch.save(model.state_dict(), "weights.pt")
    Path("classes.txt").write_text("\n".join(CLASSES))
    return model, (logits - logits.mean(dim=0)).argmax(dim=1)


def _write_texts(count, generator):
    words = (generator.zipf(1.3, generator.integers(6, 40)) % 5000 for _ in range(count))
    texts = pd.DataFrame({"text": [" ".join(f"w{n}" for n in some) for some in words]})
    texts["label"] = np.where(texts["text"].str.contains(r"\bw7\b"), "with", "without")
    texts["split"] = np.where(texts.index % 5, "train", "test")
    texts.to_csv("texts.csv", index=False)
