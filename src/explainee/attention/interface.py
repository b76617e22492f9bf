"""All that the tests need of a model."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


class Reading(NamedTuple):
    # (item, head, token), without a gradient. A head's sum is below 1 if markers take the rest.
    weights: Tensor
    # From other weights, (item, try, head, token), to logits, (item, try, class).
    logits: Callable[[Tensor], Tensor]

    def own_logits(self) -> Tensor:
        return self.logits(self.weights[:, None])[:, 0]

    def probabilities(self, weights: Tensor | None = None) -> Tensor:
        """(item, try, class), in float64, since a sure model's changes are tiny."""
        logits = self.logits(self.weights[:, None] if weights is None else weights)
        return logits.double().softmax(dim=-1)


class Attender(Protocol):
    def __call__(self, embedded: Tensor, mask: Tensor) -> Reading:
        """`embedded` is (item, token, feature). Padding comes last, where `mask` is False."""


def distribution(weights: Tensor) -> Tensor:
    """What is shown as the attention: the heads' mean over the tokens, which sums to 1."""
    summed = weights.sum(dim=-2)
    return summed / summed.sum(dim=-1, keepdim=True)


def total_variation(first: Tensor, second: Tensor) -> Tensor:
    return (first - second).abs().sum(dim=-1) / 2


def entropy(shares: Tensor) -> Tensor:
    return -(shares * (shares + torch.finfo(shares.dtype).tiny).log()).sum(dim=-1)


def jensen_shannon(first: Tensor, second: Tensor) -> Tensor:
    return entropy((first + second) / 2) - (entropy(first) + entropy(second)) / 2


def padded(items: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    lengths = torch.tensor([len(item) for item in items], device=items[0].device)
    stacked = pad_sequence(list(items), batch_first=True)
    return stacked, torch.arange(stacked.shape[1], device=stacked.device) < lengths[:, None]


def alike_in_length(lengths: Sequence[int], most_tokens: int) -> Iterator[list[int]]:
    """The places of the items in batches, each with at most so many tokens after padding."""
    batch: list[int] = []
    for place in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[place] > most_tokens:
            yield batch
            batch = []
        batch.append(place)
    if batch:
        yield batch


def with_markers(embedded: Tensor, mask: Tensor, markers: Tensor) -> tuple[Tensor, Tensor]:
    """Between a start and an end marker, which are the rows of `markers`."""
    places = torch.arange(mask.shape[1] + 2, device=mask.device)
    last = mask.sum(dim=1, keepdim=True) + 1
    marked = torch.nn.functional.pad(embedded, (0, 0, 1, 1))
    marked = torch.where((places == 0)[:, None], markers[0], marked)
    return torch.where((places == last)[..., None], markers[1], marked), places <= last


def class_token_reading(
    scores: Tensor, values: Tensor, first: int, mask: Tensor, finish: Callable[[Tensor], Tensor]
) -> Reading:
    """For a transformer's last block. Only the tokens from `first` on, under `mask`, are tested.

    `scores` is (item, head, token), `values` (item, head, token, feature), and `finish` takes the
    heads' joined outputs to logits.
    """
    tested, rest = slice(first, first + mask.shape[1]), scores.detach().softmax(dim=-1)
    weights = rest[..., tested] * mask[:, None]
    rest[..., tested] -= weights
    fixed = torch.einsum("ihs,ihsf->ihf", rest, values)[:, None]

    def logits(tried: Tensor) -> Tensor:
        mixed = torch.einsum("irht,ihtf->irhf", tried.to(values.dtype), values[:, :, tested])
        return finish((mixed + fixed).flatten(2))

    return Reading(weights, logits)
