"""Train one of the paper's classifiers on a table of texts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from explainee.attention.encoders import TextClassifier
from explainee.attention.interface import alike_in_length, padded
from explainee.seeds import generator_for, hash_rank
from explainee.statistics.classification import macro_f1
from explainee.training.loop import train

BATCH, LEARNING_RATE, DECAY = 32, 1e-3, 1e-5
LENGTH_NOISE = 0.1  # batches hold texts of about one length, and differ between epochs


def fit_classifier(
    texts: pd.DataFrame,
    vectors: Tensor,
    encoder: str,
    uniform: bool,
    epochs: int,
    seed: int,
) -> tuple[TextClassifier, list[float]]:
    """On the device of `vectors`. Also returns each epoch's macro F1 on the dev split."""
    torch.manual_seed(hash_rank("text", seed))
    classes, device = texts["target"].max() + 1, vectors.device
    model = TextClassifier(encoder, vectors, classes, uniform).to(device)
    training, dev = (texts[texts["split"] == name] for name in ("train", "dev"))
    words, targets = (
        word_numbers(training, device),
        torch.tensor(training["target"].to_numpy()).to(device),
    )
    lengths, generator = np.array([len(one) for one in words]), generator_for("batches", seed)

    def batches() -> Iterator[NDArray[np.intp]]:
        order = np.argsort(
            lengths * generator.uniform(1 - LENGTH_NOISE, 1 + LENGTH_NOISE, len(words))
        )
        starts = generator.permutation(np.arange(0, len(order), BATCH))
        return (order[start : start + BATCH] for start in starts)

    def loss(batch: NDArray[np.intp]) -> Tensor:
        logits = model(*padded([words[n] for n in batch]))
        return torch.nn.functional.cross_entropy(logits, targets[batch])

    decaying = [p for name, p in model.named_parameters() if not name.startswith("attention.")]
    groups: list[dict[str, Any]] = [
        {"params": decaying, "weight_decay": DECAY},
        {"params": model.attention.parameters()},
    ]
    optimiser = torch.optim.Adam(groups, LEARNING_RATE, amsgrad=True, fused=True)
    scores = train(
        model,
        optimiser,
        epochs,
        batches,
        loss,
        lambda: macro_f1(dev["target"], predict(model, dev)),
    )
    return model, scores


def word_numbers(texts: pd.DataFrame, device: torch.device) -> list[Tensor]:
    return [torch.tensor(one, device=device) for one in texts["words"]]


@torch.no_grad()
def predict(model: TextClassifier, texts: pd.DataFrame) -> NDArray[np.int64]:
    words, predicted = word_numbers(texts, model.output.weight.device), np.zeros(len(texts), int)
    for batch in alike_in_length([len(one) for one in words], 4096):
        predicted[batch] = model(*padded([words[n] for n in batch])).argmax(dim=1).cpu().numpy()
    return predicted
