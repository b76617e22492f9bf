"""Which trials belong together: in a fold, in a resample, or as one question with several maps."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Indices = NDArray[np.intp]

STIMULUS_COLUMNS = ["image", "truth", "foil"]


def get_cluster_indices(trials: pd.DataFrame) -> Indices:
    """Number the groups of trials that are held out and resampled together, in order of first row.

    Trials are grouped if they share an `image` or a `cluster`, directly or through other trials.
    """
    image: Indices = trials["image"].array.factorize()[0]
    if "cluster" not in trials:
        return image
    # Imported here, because scipy.sparse would double the start-up time of a fit.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    cluster = trials["cluster"].array.factorize()[0] + image.max() + 1
    node_count = cluster.max() + 1
    edges = coo_array((np.ones(len(image)), (image, cluster)), (node_count, node_count))
    component = connected_components(edges, directed=False)[1]
    return np.asarray(pd.factorize(component[image])[0])


def sort_by_cluster(trials: pd.DataFrame) -> pd.DataFrame:
    """Make each cluster's rows adjacent, in an order that is independent of their names."""
    trials = trials.sort_values(["image", "trial"])
    return trials.iloc[np.argsort(get_cluster_indices(trials), kind="stable")]


def get_stimulus_indices(trials: pd.DataFrame) -> Indices:
    """Number the distinct stimuli. A stimulus is an image with its classes, without a map."""
    columns = [column for column in STIMULUS_COLUMNS if column in trials]
    return trials.groupby(columns, sort=False, dropna=False).ngroup().to_numpy().astype(np.intp)


def has_several_explainers(trials: pd.DataFrame) -> bool:
    return "explainer" in trials and trials["explainer"].nunique() > 1


def get_control_indices(trials: pd.DataFrame) -> Indices:
    """Number the groups of trials that share their control responses.

    With several explainers, the trials of one stimulus look the same to a control participant.
    """
    if has_several_explainers(trials):
        return get_stimulus_indices(trials)
    return np.arange(len(trials))


def assign_folds(cluster: Indices, max_exact_count: int, fold_count: int) -> Indices:
    """Give each cluster its own fold, or above `max_exact_count` clusters, one of `fold_count`."""
    cluster_count = cluster.max() + 1
    if cluster_count <= max_exact_count:
        return cluster
    return np.asarray(np.random.default_rng(0).permutation(cluster_count)[cluster] % fold_count)
