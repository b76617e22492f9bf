"""The class token's attention in the last block of a fine-tuned DistilBERT."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from explainee.attention.interface import Reading, class_token_reading, with_markers


class DistilBert:
    def __init__(self, folder: Path, device: torch.device) -> None:
        self._tokenizer: Any = AutoTokenizer.from_pretrained(folder)
        model = AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.float32)
        self._model = model.to(device).eval().requires_grad_(False)
        self._table: Tensor = model.get_input_embeddings().weight
        self._markers = self._table[[self._tokenizer.cls_token_id, self._tokenizer.sep_token_id]]
        # Only the class token's row of the last block reaches the output, so we run that alone.
        self._last = model.distilbert.transformer.layer.pop(-1)
        self.classes: list[str] = [name for _, name in sorted(model.config.id2label.items())]
        self.most_pieces: int = model.config.max_position_embeddings - len(self._markers)

    def pieces(self, tokens: Sequence[str]) -> list[str]:
        return list(self._tokenizer.tokenize(" ".join(tokens)))

    def embedded(self, pieces: Sequence[str]) -> Tensor:
        numbers = torch.tensor(self._tokenizer.convert_tokens_to_ids(pieces)).to(self._table.device)
        return torch.index_select(self._table, 0, numbers)

    def __call__(self, embedded: Tensor, mask: Tensor) -> Reading:
        model, block, attention = self._model, self._last, self._last.attention
        marked, present = with_markers(embedded, mask, self._markers)
        states = model.distilbert(inputs_embeds=marked, attention_mask=present).last_hidden_state

        def by_head(features: Tensor) -> Tensor:
            return torch.unflatten(features, 2, (model.config.n_heads, -1)).transpose(1, 2)

        query, keys = by_head(attention.q_lin(states[:, :1])), by_head(attention.k_lin(states))
        scores = (query @ keys.mT)[:, :, 0] / keys.shape[-1] ** 0.5

        def finish(mixed: Tensor) -> Tensor:
            state = block.sa_layer_norm(attention.out_lin(mixed) + states[:, :1])
            state = block.output_layer_norm(block.ffn(state) + state)
            return torch.as_tensor(model.classifier(model.pre_classifier(state).relu()))

        scores = scores.masked_fill(~present[:, None], -torch.inf)
        return class_token_reading(scores, by_head(attention.v_lin(states)), 1, mask, finish)
