"""The score-weighted mean mask from few forward passes. docs/sampling.md has the method."""

import math
from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from explainee.classifiers.network import Network
from explainee.explainers.candidates import CHUNK, Candidates, Chunk
from explainee.explainers.kinds import MaskMethod
from explainee.explainers.masks import Masks, every_pixel
from explainee.explainers.sampling import GROUPS, Estimate, error_from_noise
from explainee.explainers.surrogate import Surrogate, fit_surrogate

MASKS_A_CHUNK = 32
GROWTH = 0.4  # a round's size, as a share of all before it
BLIND_SHARE = 0.1  # chosen whatever the surrogate says, so that no mask's weight is unbounded
FEWEST_TO_STOP = 96

_candidates: WeakKeyDictionary[Network, tuple[MaskMethod, Candidates]] = WeakKeyDictionary()


class Round(NamedTuple):
    """Priority sampling (Duffield, Lund and Thorup 2007): the most worth over luck is chosen."""

    candidates: int
    guide: Surrogate | None
    mean_sd: float
    threshold: float

    def worth(self, features: Tensor) -> Tensor:
        return _worth(_sd(self.guide, features), self.mean_sd)

    def density(self, features: Tensor) -> Tensor:
        """How many masks this round takes, for each unit of probability around these."""
        return self.candidates * (self.worth(features) / self.threshold).clamp(max=1)


def guided_estimate(
    network: Network, masks: Masks, score: Callable[[Tensor], Tensor], options: MaskMethod
) -> Estimate:
    if network not in _candidates or _candidates[network][0] != options:
        fresh = Candidates(masks, options.seed, network.size, network.device)
        _candidates[network] = options, fresh
    candidates = _candidates[network][1]
    pixels = every_pixel(network.size, network.device)

    rounds: list[Round] = []
    chosen: list[Chunk] = []
    scores = torch.empty(0, dtype=torch.float64, device=network.device)
    guide, used = None, 0
    while True:
        chunks = max(1, int(GROWTH * used))
        count = min(chunks * MASKS_A_CHUNK, options.masks - len(scores))
        numbers = range(used, used := used + math.ceil(count / MASKS_A_CHUNK))
        new_round, new = _choose(candidates, numbers, count, guide)
        rounds.append(new_round)
        chosen.append(new)
        rendered = (masks.render(some, *pixels) for some in new.draws.split(network.batch_size))
        scores = torch.cat([scores, *map(score, rendered)])
        if not scores.isfinite().all():
            return Estimate(scores.cpu().numpy())
        seen = _joined(chosen)
        guide, held_out = fit_surrogate(seen.features, scores, options.score == "probability")

        last = len(scores) == options.masks
        if last or (options.max_error and len(scores) >= FEWEST_TO_STOP):
            weights = 1 / torch.stack([one.density(seen.features) for one in rounds]).sum(dim=0)
            found = _combine(candidates, range(used), seen, scores, weights, guide, held_out)
            if last or found.error <= (options.max_error or 0):
                break

    values = candidates.enlarged(found.coarse)
    for some, shares in zip(
        seen.draws.split(network.batch_size), found.shares.split(network.batch_size), strict=True
    ):
        values += torch.tensordot(shares, masks.render(some, *pixels).double(), 1)
    return Estimate(values.cpu().numpy(), found.error, len(scores))


def _sd(guide: Surrogate | None, features: Tensor) -> Tensor:
    return guide.guess(guide.linear(features))[1] if guide else features.new_ones(len(features))


def _worth(sd: Tensor, mean_sd: float) -> Tensor:
    return BLIND_SHARE + (1 - BLIND_SHARE) * sd.double() / (mean_sd or 1)


def _choose(
    candidates: Candidates, numbers: range, count: int, guide: Surrogate | None
) -> tuple[Round, Chunk]:
    looks = [(_sd(guide, one.features), one.luck) for one in candidates.chunks(numbers)]
    sd, luck = map(torch.cat, zip(*looks, strict=True))
    mean_sd = float(sd.mean())
    priorities, best = (_worth(sd, mean_sd) / luck).topk(count + 1)
    taken = torch.zeros_like(luck, dtype=torch.bool).index_fill(0, best[:-1], True).split(CHUNK)
    pairs = zip(candidates.chunks(numbers), taken, strict=True)
    chosen = _joined([Chunk(*(field[rows] for field in chunk)) for chunk, rows in pairs])
    return Round(len(sd), guide, mean_sd, float(priorities[-1])), chosen


def _joined(chunks: list[Chunk]) -> Chunk:
    return Chunk(*map(torch.cat, zip(*chunks, strict=True)))


class _Combination(NamedTuple):
    """The map is `coarse`, enlarged, plus the scored masks by their `shares`."""

    coarse: Tensor
    shares: Tensor
    error: float


def _combine(
    candidates: Candidates,
    numbers: range,
    seen: Chunk,
    scores: Tensor,
    weights: Tensor,
    guide: Surrogate,
    held_out: Tensor,
) -> _Combination:
    """The surrogate's map from every candidate, corrected by its errors on the scored masks."""
    coarse, weights = seen.coarse.double(), weights / weights.sum()
    if scores.min() == scores.max():
        return _Combination(0 * coarse[0], 0 * scores, math.nan)

    guesses = []
    weighted, plain = coarse.new_zeros((2, coarse.shape[1]))
    fitted = guide.guess(guide.linear(seen.features))[0]
    centre, unit = weights @ fitted, scores.abs().max()  # so that float32 can hold the guesses
    for chunk in candidates.chunks(numbers):
        guesses.append(guide.guess(guide.linear(chunk.features))[0] - centre)
        weighted += unit * ((guesses[-1] / unit).float() @ chunk.coarse)
        plain += chunk.coarse.sum(dim=0)
    everywhere = torch.cat(guesses)
    surrogates = (weighted - everywhere.mean() * plain) / len(everywhere)

    deviations = scores - weights @ scores
    fitted, unseen = fitted - centre, guide.guess(held_out)[0] - centre
    slope = (weights**2 * fitted) @ deviations / ((weights * fitted).square().sum() + 1e-300)
    correction = (weights * (deviations - slope * fitted)) @ coarse
    spreads = coarse.var(dim=1, correction=0)

    def noise(guessed: Tensor) -> Tensor:
        return (weights * (deviations - slope * guessed)).square() @ spreads

    # James and Stein's factor: a correction that is all noise is dropped, and a real one kept.
    trust = (1 - noise(fitted) / correction.var(correction=0)).nan_to_num(0).clamp(min=0)
    whole = slope * surrogates + trust * correction
    among_candidates = slope**2 * everywhere.var() * (weights @ spreads) / len(everywhere)
    missed = noise(unseen) + among_candidates
    error = error_from_noise(float(missed / (whole.var(correction=0) + (1 - trust) * missed)))
    return _Combination(
        slope * (surrogates - trust * (weights * fitted) @ coarse),
        trust * weights * deviations,
        error if len(scores) >= GROUPS else math.nan,
    )
