"""The planted shortcut: a white square near the top left corner."""

import torch
from torch import Tensor

from explainee.classifiers.network import IMAGENET_MEAN, IMAGENET_STD

START, END = 1 / 32, 5 / 32  # as shares of the side
CORNER = 1 / 4  # a map that peaks this near the corner points at the mark


def marked(images: Tensor) -> Tensor:
    white = (1 - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_STD)
    rows, columns = (slice(round(START * side), round(END * side)) for side in images.shape[2:])
    images = images.clone()
    images[:, :, rows, columns] = white[:, None, None].to(images)
    return images
