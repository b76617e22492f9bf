"""Run a sampled method, and measure its Monte Carlo error with a grouped jackknife."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from explainee.explainers.kinds import SampledMethod
from explainee.explainers.shown import unsigned

GROUPS = 10
EARLY_LOOKS = (16, 8, 4, 2)  # with `max_error`, after these fractions of the samples


class Sampler(NamedTuple):
    draw: Callable[[range], list[Tensor]]  # sums over the samples of these numbers, a row a group
    solve: Callable[..., Tensor]  # from the sums of any groups to the attribution, up to scale
    fewest: int = GROUPS  # samples from which an error can be trusted


class Estimate(NamedTuple):
    values: NDArray[np.floating]
    error: float = np.nan  # the expected 1 − r with the map of endless samples
    samples: int = 0


def estimate(sampler: Sampler, method: SampledMethod) -> Estimate:
    def solved(sums: list[Tensor]) -> NDArray[np.float64]:
        return unsigned(sampler.solve(*sums).cpu().numpy(), method.sign)

    looks = [method.most_samples // part for part in EARLY_LOOKS] if method.max_error else []
    groups: list[Tensor] = []
    drawn = 0
    for samples in [*(n for n in looks if n >= sampler.fewest), method.most_samples]:
        new = sampler.draw(range(drawn, drawn := samples))
        groups = list(map(torch.add, groups, new, strict=True)) if groups else new
        totals, error = [sums.sum(dim=0) for sums in groups], np.nan
        if samples >= sampler.fewest:
            without = [total - sums for total, sums in zip(totals, groups, strict=True)]
            error = _error([solved(list(rest)) for rest in zip(*without, strict=True)])
        if error <= (method.max_error or 0):
            break
    return Estimate(solved(totals), error, drawn)


def memberships(numbers: range, device: torch.device) -> Tensor:
    """A (group, sample) matrix of 0 and 1. The samples are dealt to the groups in turn."""
    groups = torch.arange(numbers.start, numbers.stop, device=device) % GROUPS
    return (groups == torch.arange(GROUPS, device=device)[:, None]).double()


def batches(count: int, batch_size: int) -> list[slice]:
    return [slice(first, min(first + batch_size, count)) for first in range(0, count, batch_size)]


def in_batches(attribute: Callable[[int], Tensor], batch_size: int) -> Sampler:
    """The mean of attributions, of which `attribute` stacks as many as it is asked for."""

    def draw(numbers: range) -> list[Tensor]:
        sums = torch.zeros((), dtype=torch.float64)
        for batch in batches(len(numbers), batch_size):
            found = attribute(batch.stop - batch.start).double()
            sums = sums + torch.tensordot(memberships(numbers[batch], found.device), found, 1)
        return [sums]

    return Sampler(draw, lambda total: total)


def error_from_noise(share: float) -> float:
    """The share of a map's variance that is noise is 1 − r²."""
    return float(1 - np.sqrt(1 - min(share, 1)))


def _error(left_out: list[NDArray[np.float64]]) -> float:
    maps = np.reshape(left_out, (len(left_out), -1))
    maps = maps - maps.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(maps, axis=1, keepdims=True)
    if not lengths.all():
        return np.nan
    return error_from_noise((len(maps) - 1) * (maps / lengths).var(axis=0).sum())
