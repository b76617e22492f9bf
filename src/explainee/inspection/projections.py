"""Features in two dimensions, and how far that picture can be trusted."""

import warnings
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE, trustworthiness

from explainee.errors import InputError
from explainee.inspection.options import Projection

FEWEST_POINTS, NEIGHBOURS, PERPLEXITY = 6, 10, 30

Points = NDArray[np.floating]


def project(features: Points, method: Projection, seed: int) -> tuple[Points, float]:
    """The places, and their trustworthiness: 1 if no point gains a false neighbour."""
    count, seed = len(features), seed % 2**32
    if count < FEWEST_POINTS or features.shape[1] < 2 or not np.ptp(features, axis=0).any():
        raise InputError(f"An embedding needs {FEWEST_POINTS} images, and two features that vary.")
    if method == "pca":
        places = PCA(2, svd_solver="full").fit_transform(features)
    elif method == "tsne":
        perplexity = min(PERPLEXITY, (count - 1) / 3)
        places = TSNE(perplexity=perplexity, random_state=seed).fit_transform(features)
    else:
        places = _umap(features, seed)
    return places, trustworthiness(features, places, n_neighbors=min(NEIGHBOURS, (count - 1) // 3))


def _umap(features: Points, seed: int) -> Points:
    if not find_spec("umap"):
        raise InputError(
            "UMAP needs `pip install umap-learn`. Or drop it from `embeddings.methods`."
        )
    with warnings.catch_warnings(action="ignore", category=ImportWarning):  # of TensorFlow
        from umap import UMAP

    neighbours = min(15, len(features) - 1)
    # The published algorithm, by name, because the library's default will change.
    reducer = UMAP(n_neighbors=neighbours, random_state=seed, n_jobs=1, compatibility_layout=True)
    return np.asarray(reducer.fit_transform(features))
