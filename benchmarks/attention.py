"""Batched tests of attention beside a loop: `python benchmarks/attention.py TEXTS`."""

import os
import sys
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
import torch

from explainee.attention.counterfactuals import adversary, permuted_change
from explainee.attention.fitting import fit_classifier, word_numbers
from explainee.attention.importance import leave_one_out
from explainee.attention.interface import alike_in_length, padded
from explainee.attention.options import ENCODERS, Probes
from explainee.attention.probing import TOKENS_AT_ONCE
from explainee.attention.texts import read_texts
from explainee.attention.words import starting_vectors
from explainee.config.texts import Attention

LOOPED = 20  # the loop is timed on every twentieth sentence, and scaled


def generators(places):
    return [np.random.default_rng(place) for place in places]


TESTS = {
    "Leave-one-out": lambda model, embedded, mask, reading, _: leave_one_out(
        model, embedded, mask, reading.probabilities()[:, 0]
    ).sum(dim=1),
    "Permutations": lambda _, __, mask, reading, places: permuted_change(
        reading, mask, Probes().permutations, generators(places)
    ),
    "Adversaries": lambda _, __, mask, reading, places: (
        adversary(reading, mask, Probes(), generators(places)).divergence
    ),
}


def timed(test, model, items, batches):
    found, seconds = np.full(len(items), np.nan), 0
    for places in batches:
        embedded, mask = padded([items[place] for place in places])
        reading, started = model(embedded, mask), time.perf_counter()
        found[places] = test(model, embedded, mask, reading, places)
        seconds += time.perf_counter() - started
    return found, seconds


def main(file):
    texts, words, _ = read_texts(file, Attention(), "utf-8")
    vectors = torch.from_numpy(starting_vectors("random", words)[0])
    print("| Encoder | Test | Batched | Loop | Ratio | Largest difference |")
    print("| --- " * 6 + "|")
    for encoder in ENCODERS:
        model = (
            fit_classifier(texts, vectors, encoder, False, 2, 0)[0].double().requires_grad_(False)
        )
        items = [
            model.embedding(one) for one in word_numbers(texts.query("split == 'test'"), "cpu")
        ]
        batches = list(alike_in_length(list(map(len, items)), TOKENS_AT_ONCE))
        alone, rows = [[place] for place in range(0, len(items), LOOPED)], {}
        for name, test in TESTS.items():
            (ours, batched), (theirs, looped) = (
                timed(test, model.read, items, one) for one in (batches, alone)
            )
            rows[name] = batched, looped * len(items) / len(alone), np.nanmax(abs(ours - theirs))
        columns = np.array(list(rows.values())).T
        rows["All three"] = columns[0].sum(), columns[1].sum(), columns[2].max()
        for name, (batched, looped, gap) in rows.items():
            times = f"{batched:.2f} s | {looped:.2f} s | {looped / batched:.1f}×"
            print(f"| {encoder} | {name} | {times} | {gap:.0e} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
