"""What the saliency benchmarks share. They use the GPU if there is one, and else one thread."""

import argparse
import time
from importlib import metadata
from pathlib import Path

import numpy as np
import timm
import torch

from explainee.classifiers.devices import has_bfloat16
from explainee.classifiers.network import IMAGENET_MEAN, IMAGENET_STD, normalised
from explainee.stimuli.frame import Frame
from explainee.stimuli.images import framed

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
ON_GPU = DEVICE.type == "cuda"
BATCH_SIZES = (32, 64, 128, 256) if ON_GPU else (1, 2, 4, 8, 16)
PRECISIONS = ("auto", "float32") if has_bfloat16(DEVICE) else ("float32",)


def parser():
    arguments = argparse.ArgumentParser()
    arguments.add_argument("photos", nargs="?", type=Path, help="a folder; by default the demo's")
    return arguments


def photo_files(folder):
    if folder:
        return sorted(folder.resolve().iterdir())
    return sorted(f.locate() for f in metadata.files("foolbox") if f.match("imagenet_*"))


def photographs(folder, count, side=224):
    pixels = (framed(file, Frame(side, side)) for file in photo_files(folder)[:count])
    images = torch.stack([normalised(one, IMAGENET_MEAN, IMAGENET_STD) for one in pixels])
    return images.contiguous().to(DEVICE)


def pretrained(name):
    return timm.create_model(name, pretrained=True).eval().to(DEVICE)


@torch.no_grad()
def top_classes(model, images):
    return torch.cat([model(batch).argmax(1) for batch in images.split(4)])


def timed(work, *arguments, **options):
    started = time.perf_counter()
    result = work(*arguments, **options)
    if ON_GPU:
        torch.cuda.synchronize()
    return time.perf_counter() - started, result


def best_batch(work, images, sizes=BATCH_SIZES):
    """The batch size at which `work` is fastest, and its images a second there."""
    rates = {}
    for size in sizes:
        batch = images[torch.arange(size) % len(images)]
        work(batch)
        rates[size] = size / min(timed(work, batch)[0] for _ in range(max(2, 8 // size)))
    return max(rates.items(), key=lambda item: item[1])


def correlation(first, second):
    return np.corrcoef(np.ravel(first), np.ravel(second))[0, 1]


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))
