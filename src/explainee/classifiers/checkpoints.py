"""A user's own weights, as training scripts save them."""

import pickle
import re
from argparse import Namespace
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from explainee.errors import InputError

State = dict[str, Tensor]
WRAPPER = re.compile(r"(module|model|_orig_mod)\.")  # of DataParallel, Lightning, torch.compile


def load_checkpoint(module: nn.Module, path: Path, architecture: str) -> nn.Module:
    state = _weights(path)
    while set(state) != set(module.state_dict()) and (wrapper := WRAPPER.match(min(state))):
        if not all(key.startswith(wrapper[0]) for key in state):
            break
        state = {key.removeprefix(wrapper[0]): tensor for key, tensor in state.items()}
    try:
        module.load_state_dict(state)
    except RuntimeError as error:
        raise InputError(
            f"{path} does not fit {architecture}. Check that, and that "
            f"`model.labels` has one line an output.\n{str(error)[:600]}"
        ) from None
    return module


def _weights(path: Path) -> State:
    """The file's state dict, or the one that it holds beside an epoch, an optimiser or the like."""
    try:
        with torch.serialization.safe_globals([Namespace]):  # timm's and torchvision's `args`
            saved = (
                safetensors.torch.load_file(path)
                if path.suffix.lower() == ".safetensors"
                else torch.load(path, map_location="cpu", weights_only=True)
            )
    except pickle.UnpicklingError, RuntimeError, EOFError, LookupError, SafetensorError:
        saved = None
    parts = {"": saved} | (saved if isinstance(saved, dict) else {})
    found = {
        key: part
        for key, part in parts.items()
        if isinstance(part, dict) and part and all(map(torch.is_tensor, part.values()))
    }
    if len(found) > 1:
        raise InputError(
            f"{path} holds several sets of weights: {', '.join(map(str, found))}. "
            "Save the one to explain by itself."
        )
    if not found:
        raise InputError(
            f"{path} is not a plain state dict, and pickled code is never run. "
            "Save it with `torch.save(model.state_dict(), ...)` or as safetensors."
        )
    return found.popitem()[1]
