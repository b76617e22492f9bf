"""The tests on a stored model and some rows of the texts."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from safetensors.torch import load_file

from explainee.attention.encoders import TextClassifier
from explainee.attention.fitting import word_numbers
from explainee.attention.interface import Attender
from explainee.attention.probing import probe_attention
from explainee.stimuli.classes import plain


def probe_texts(
    stored: Path,
    about: Mapping[str, Any],
    texts: pd.DataFrame,
    classes: Sequence[str],
    device: torch.device,
    options: Mapping[str, Any],
) -> pd.DataFrame:
    """`attrs["unfit"]` has the rows that the model cannot take."""
    model: Attender
    unfit, seed = [], about["seed"]
    if about["encoder"] == "transformer":
        from explainee.attention.distilbert import DistilBert  # its package is optional

        model = bert = DistilBert(stored, device)
        texts = texts.assign(tokens=texts["tokens"].map(bert.pieces))
        fits = texts["tokens"].str.len().between(2, bert.most_pieces)
        texts, unfit = texts[fits], texts["row"][~fits].tolist()
        items, own = [bert.embedded(one) for one in texts["tokens"]], list(map(plain, bert.classes))
        if sorted(own) == sorted(classes):
            texts = texts.assign(target=[own.index(classes[n]) for n in texts["target"]])
            classes = own
        elif list(classes) != [str(n) for n in range(len(own))]:
            texts, classes = texts.assign(target=-1), own  # it was trained for other labels
    else:
        weights = load_file(stored)
        trained = TextClassifier(about["encoder"], weights["embedding.weight"], len(classes))
        trained.load_state_dict(weights)
        # It stays in training mode, which changes nothing but lets cuDNN give an LSTM's gradient.
        model = trained.to(device, torch.float64).requires_grad_(False).read
        items = [trained.embedding(one) for one in word_numbers(texts, device)]

    table = texts[["row", "target", "tokens"]].reset_index(drop=True)
    table.insert(0, "seed", seed)
    table.insert(0, "encoder", about["encoder"])
    if items:
        names = table["tokens"].str.join(" ").tolist()
        table = table.join(probe_attention(model, items, names=names, seed=seed, **options))
        table.insert(3, "predicted_class", [classes[n] for n in table["predicted"]])
    table.attrs["unfit"] = unfit
    return table
