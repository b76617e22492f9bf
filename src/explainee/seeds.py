"""Randomness that belongs to one named item, so that other items cannot change it."""

import hashlib
import json

import numpy as np

from explainee.errors import InputError


def hash_rank(*names: str | int) -> int:
    """A 64-bit number that orders items as if shuffled, the same on every machine."""
    return int.from_bytes(hashlib.sha256(json.dumps(names).encode()).digest()[:8])


def generator_for(*names: str | int) -> np.random.Generator:
    return np.random.default_rng(hash_rank(*names))


def parse_seed(seed: object) -> int:
    """Return the `seed` argument of a Python function as an integer."""
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"`seed` is {seed!r}, and must be an integer from 0.")
    return int(seed)
