"""Maps that ignore the model. An explainer that does no better than these has shown nothing."""

import hashlib
import pkgutil

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from explainee.explainers.kinds import Control
from explainee.explainers.methods import Centre, Edges, Random
from explainee.explainers.shown import shown_map
from explainee.seeds import generator_for
from explainee.stimuli.frame import Frame

Picture = NDArray[np.float32]  # (3, H, W)
Raw = NDArray[np.float64]


def control_map(image: Picture, method: Control) -> NDArray[np.float32]:
    raw = pkgutil.resolve_name(method.function)(image, method)
    return shown_map(raw, Frame(image.shape[2], image.shape[1]))


def centre(image: Picture, options: Centre) -> Raw:
    down, across = ((np.arange(pixels) + 0.5) / pixels - 0.5 for pixels in image.shape[1:])
    return np.asarray(np.exp(-(down[:, None] ** 2 + across**2) / (2 * options.sd**2)))


def edges(image: Picture, options: Edges) -> Raw:
    slopes = [ndimage.gaussian_gradient_magnitude(c.astype(float), options.blur) for c in image]
    return np.asarray(np.linalg.norm(slopes, axis=0))


def random(image: Picture, options: Random) -> Raw:
    generator = generator_for("random", options.seed, hashlib.sha256(image.tobytes()).hexdigest())
    return generator.random((options.cells, options.cells))
