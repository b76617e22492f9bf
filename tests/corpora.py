"""Texts in which one word decides the label, and a small random DistilBERT that reads them."""

import numpy as np
import pandas as pd

FILLERS = [f"w{number}" for number in range(30)]
CUES = {"negative": "awful", "positive": "superb"}


def planted_corpus(counts=(("train", 400), ("dev", 40), ("test", 30))):
    generator, rows = np.random.default_rng(0), []
    for split, count in counts:
        for number in range(count):
            label, words = [*CUES][number % 2], generator.choice(FILLERS, generator.integers(6, 10))
            words = np.insert(words.astype(object), generator.integers(len(words)), CUES[label])
            rows.append((" ".join(words), label, split))
    return pd.DataFrame(rows, columns=["text", "label", "split"])


def save_distilbert(folder):
    import torch
    import transformers

    torch.manual_seed(0)
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "##s", *CUES.values(), *FILLERS]
    config = transformers.DistilBertConfig(
        vocab_size=len(pieces),
        dim=16,
        hidden_dim=32,
        n_heads=2,
        n_layers=2,
        max_position_embeddings=16,
        initializer_range=0.4,
        id2label={0: "POSITIVE", 1: "NEGATIVE"},
    )
    transformers.DistilBertForSequenceClassification(config).save_pretrained(folder)
    transformers.DistilBertTokenizer(vocab={p: n for n, p in enumerate(pieces)}).save_pretrained(
        folder
    )
    return folder
