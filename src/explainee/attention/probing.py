"""Every test, on many items at once. Python users, the workflow and the image audit come here."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.stats import kendalltau
from torch import Tensor

from explainee.attention.counterfactuals import adversary, permuted_change
from explainee.attention.importance import gradient_importance, leave_one_out
from explainee.attention.interface import Attender, alike_in_length, distribution, padded
from explainee.attention.options import PAIRS, Probes
from explainee.errors import InputError, require_type
from explainee.progress import progress
from explainee.seeds import generator_for, parse_seed
from explainee.settings import checked

TOKENS_AT_ONCE = 6000
TIE = 1e-8  # of a value


def probe_attention(
    model: Attender,
    items: Sequence[Tensor],
    *,
    names: Sequence[str] | None = None,
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """A row an item, which is a (token, feature) tensor. docs/attention.md has the columns.

    An item's random draws follow `seed` and its name, which by default is its place.
    """
    if not callable(model):
        raise InputError("`model` must be a function from items and a mask to a `Reading`.")
    require_type("items", items, list | tuple, "a list of (token, feature) tensors")
    if not all(isinstance(item, Tensor) and item.ndim == 2 for item in items):
        raise InputError("Each of `items` must be a (token, feature) tensor.")
    require_type("names", names, list | tuple | None, "a list of strings")
    if names and len(names) != len(items):
        raise InputError(f"`names` has {len(names)} entries, but there are {len(items)} items.")
    seed = parse_seed(seed)
    probes, lengths = checked(Probes, options), [len(item) for item in items]
    if not items or min(lengths) < 2:
        raise InputError("Give one item or more, each with two tokens or more.")
    rows: dict[int, dict[str, Any]] = {}
    with torch.inference_mode(False), torch.no_grad():
        for batch in progress(list(alike_in_length(lengths, TOKENS_AT_ONCE)), "batches"):
            generators = [generator_for("attention", seed, names[n] if names else n) for n in batch]
            found = _probed(model, [items[n] for n in batch], probes, generators)
            rows |= zip(batch, found, strict=True)
    return pd.DataFrame([rows[place] for place in range(len(items))])


def _probed(
    model: Attender, items: list[Tensor], probes: Probes, generators: list[np.random.Generator]
) -> Iterator[dict[str, Any]]:
    embedded, mask = padded(items)
    reading = model(embedded, mask)
    probabilities, attention = reading.probabilities()[:, 0], distribution(reading.weights)
    permuted = permuted_change(reading, mask, probes.permutations, generators)
    found = adversary(reading, mask, probes, generators)
    numbers = {
        "predicted": probabilities.argmax(dim=1),
        "probability": probabilities.amax(dim=1),
        "largest_weight": attention.amax(dim=1),
        "permuted_tvd": permuted,
        "adversarial_jsd": found.divergence,
        "adversarial_tvd": found.change,
    }
    by_token = {
        "attention": attention,
        "gradient": gradient_importance(model, embedded, mask),
        "loo": leave_one_out(model, embedded, mask, probabilities),
        "adversarial": found.attention,
    }
    scalars = {name: values.tolist() for name, values in numbers.items()}
    arrays = {name: values.double().cpu().numpy() for name, values in by_token.items()}
    for place, item in enumerate(items):
        own = {name: values[place, : len(item)] for name, values in arrays.items()}
        row = {name: values[place] for name, values in scalars.items()}
        for pair in PAIRS:
            row[f"tau_{pair}"], row[f"p_{pair}"] = kendalltau(
                *(_ranks(own[name]) for name in pair.split("_"))
            )
        yield row | own


def _ranks(values: NDArray[np.float64]) -> NDArray[np.intp]:
    """A word that occurs twice can tie with itself, and rounding must not part the two."""
    order = np.argsort(values)
    rises = np.diff(values[order], prepend=0) > TIE * values[order]
    return np.cumsum(rises, dtype=np.intp)[np.argsort(order)]
