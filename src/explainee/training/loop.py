"""The one training loop."""

import copy
import logging
import math
from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from explainee.errors import InputError


def train[Batch](
    model: nn.Module,
    optimiser: torch.optim.Optimizer,
    epochs: int,
    batches: Callable[[], Iterable[Batch]],
    loss: Callable[[Batch], Tensor],
    score: Callable[[], float] | None = None,
    after_step: Callable[[], object] = lambda: None,
) -> list[float]:
    """Returns each epoch's `score`, if there is one, and leaves the model as at the first best."""
    scores: list[float] = []
    best = None
    torch.set_flush_denormal(True)  # decaying weights become so small that arithmetic crawls
    for epoch in range(1, epochs + 1):
        model.train()
        losses = []
        for batch in batches():
            optimiser.zero_grad()
            (error := loss(batch)).backward()
            optimiser.step()
            after_step()
            losses.append(error.detach())
        if not math.isfinite(mean := float(torch.stack(losses).mean())):
            raise InputError(f"Training diverged in epoch {epoch}. Lower the learning rate.")
        model.eval()
        line = f"epoch {epoch} of {epochs}: loss {mean:.3f}"
        if score:
            with torch.no_grad():
                scores.append(score())
            line += f", on the dev split {scores[-1]:.3f}"
            if scores[-1] > max(scores[:-1], default=-math.inf):
                best = copy.deepcopy(model.state_dict())
        logging.getLogger(__name__).info(line)
    if best:
        model.load_state_dict(best)
    return scores
