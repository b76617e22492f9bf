"""What a device is, and what it can do."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import nn


@contextmanager
def true_float32() -> Iterator[None]:
    """Compute reproducibly and in full float32, then restore the user's settings.

    By default CUDA convolutions round float32 to 10 bits (TF32), and users may have allowed the
    same for matrix products.
    """
    backends: Any = torch.backends
    cudnn, mkldnn = backends.cudnn, backends.mkldnn
    # Parents come first: a setting that inherits its value then needs no change, and stays unset.
    owners = backends, cudnn, cudnn.conv, cudnn.rnn, backends.cuda.matmul
    settings: list[tuple[Any, str, Any]] = [
        (owner, "fp32_precision", "ieee") for owner in (*owners, mkldnn.conv, mkldnn.matmul)
    ]
    settings += [(cudnn, "deterministic", True), (cudnn, "benchmark", False)]
    with ExitStack() as restore:
        for owner, name, value in settings:
            if (previous := getattr(owner, name)) != value:
                restore.callback(setattr, owner, name, previous)
                setattr(owner, name, value)
        yield


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in it. Emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def best_layout(device: torch.device, dtype: torch.dtype) -> torch.memory_format:
    """On CUDA only tensor cores gain from channels last, and true float32 cannot use them."""
    plain = device.type == "cuda" and dtype == torch.float32
    return torch.contiguous_format if plain else torch.channels_last


def set_layout(model: nn.Module, layout: torch.memory_format) -> None:
    """Convert the convolutions' weights. `Module.to` would fail on a tensor of five dimensions."""
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = layer.weight.data.to(memory_format=layout)


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"CPU ({torch.backends.cpu.get_cpu_capability()})"
