"""Small speckled images, in which a dark lesion is benign and a bright one malignant."""

import numpy as np
import pandas as pd
import torch
from PIL import Image

from explainee.training.examples import Examples

SIDE = 32
BACKBONE = {"backbone": "test_resnet", "pretrained": False, "stride": 8}
QUICK = BACKBONE | {"epochs": 4, "learning_rate": 0.005}


def planted(count=120):
    """The table, the images and their masks."""
    generator, number = np.random.default_rng(0), np.arange(count)
    centres = generator.uniform(7, SIDE - 7, (count, 2, 1, 1))
    masks = ((np.indices((SIDE, SIDE)) - centres) ** 2).sum(axis=1) < 30
    greys = np.where(masks, 20 + 200 * (number % 2)[:, None, None], 120) + generator.normal(
        0, 10, masks.shape
    )
    table = pd.DataFrame({"image": [f"{n:03}.png" for n in number], "target": number % 2})
    table["label"] = np.take(["benign", "malignant"], table["target"])
    table["split"] = np.take(["train"] * 8 + ["dev", "test"], number // 2 % 10)
    table["group"] = number // 2
    return table, greys.clip(0, 255).astype(np.uint8)[..., None].repeat(3, axis=3), masks


def examples():
    return Examples(*planted()[:2], torch.device("cpu"))


def write_lesions(folder):
    table, pixels, masks = planted()
    for name, arrays in (("images", pixels), ("masks", masks)):
        (folder / name).mkdir()
        for image, array in zip(table["image"], arrays, strict=True):
            Image.fromarray(array).save(folder / name / image)
    table.drop(columns="target").to_csv(folder / "labels.csv", index=False)
    return table
