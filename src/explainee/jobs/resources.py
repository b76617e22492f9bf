"""Memory and time to ask of a scheduler, from a shard's manifest. Both double with each retry."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

BASE_MB = 2500  # torch, and CUDA's host memory
COPIES_OF_WEIGHTS = 5
MB_PER_MEGAPIXEL = 8000  # a batch of frames, with its activations
START_MINUTES = 5
# ResNet-50 (100 MB) at 224 px, with room to spare. The first is a quarter of one measured core.
PASSES_PER_SECOND = {"cpu": 4, "gpu": 200}


def _weights_mb(manifest: Mapping[str, Any]) -> float:
    return Path(manifest["weights"]).stat().st_size / 1e6


def _pixels(manifest: Mapping[str, Any]) -> int:
    return int(manifest["frame"]["width"] * manifest["frame"]["height"])


def memory_mb(manifest: Mapping[str, Any], attempt: int) -> int:
    frames = MB_PER_MEGAPIXEL * _pixels(manifest) / 1e6
    needed = BASE_MB + COPIES_OF_WEIGHTS * _weights_mb(manifest) + frames
    return math.ceil(needed * 2.0 ** (attempt - 1))


def minutes(manifest: Mapping[str, Any], attempt: int, on_gpu: bool) -> int:
    passes: int = len(manifest.get("trials", [])) * manifest.get("passes", 1)
    cost = max(1, _weights_mb(manifest) / 100) * _pixels(manifest) / 224**2
    seconds = passes * cost / PASSES_PER_SECOND["gpu" if on_gpu else "cpu"]
    return math.ceil((START_MINUTES + seconds / 60) * 2.0 ** (attempt - 1))
