"""The paper's two classifiers: an encoder, additive attention, and a linear output."""

import torch
from torch import Tensor, nn

from explainee.attention.interface import Reading, with_markers
from explainee.attention.words import END, START

UNITS = 128


class BiLstm(nn.Module):
    """Two one-way LSTMs, since packed sequences miss the processor's fast path."""

    width = 2 * UNITS

    def __init__(self, features: int) -> None:
        super().__init__()
        self.onward, self.backward = (nn.LSTM(features, UNITS, batch_first=True) for _ in range(2))

    def forward(self, embedded: Tensor, mask: Tensor, markers: Tensor) -> Tensor:
        marked, present = with_markers(embedded, mask, markers)
        places = torch.arange(marked.shape[1], device=mask.device)
        mirror = ((present.sum(dim=1, keepdim=True) - 1 - places) % len(places))[..., None]
        backward = self.backward(marked.take_along_dim(mirror, 1))[0].take_along_dim(mirror, 1)
        return torch.cat([self.onward(marked)[0], backward], dim=2)[:, 1:-1]


class Average(nn.Module):
    width = UNITS

    def __init__(self, features: int) -> None:
        super().__init__()
        self.projection = nn.Linear(features, UNITS)

    def forward(self, embedded: Tensor, _mask: Tensor, _markers: Tensor) -> Tensor:
        return torch.tanh(self.projection(embedded))


KINDS: dict[str, type[BiLstm] | type[Average]] = {"bilstm": BiLstm, "average": Average}


class TextClassifier(nn.Module):
    def __init__(self, encoder: str, vectors: Tensor, classes: int, uniform: bool = False) -> None:
        super().__init__()
        self.embedding = nn.Embedding.from_pretrained(vectors.clone(), freeze=False)
        self.encoder, self.uniform = KINDS[encoder](vectors.shape[1]), uniform
        width = self.encoder.width
        self.output = nn.Linear(width, 1 if classes == 2 else classes)
        self.attention = nn.Sequential(
            nn.Linear(width, width // 2), nn.Tanh(), nn.Linear(width // 2, 1, bias=False)
        )

    def attend(self, embedded: Tensor, mask: Tensor, markers: Tensor) -> tuple[Tensor, Tensor]:
        """The weights, and the logits that each token would give alone."""
        states = self.encoder(embedded, mask, markers)
        scores = states.new_zeros(mask.shape) if self.uniform else self.attention(states)[..., 0]
        logits = self.output(states)
        logits = nn.functional.pad(logits, (1, 0)) if logits.shape[2] == 1 else logits
        return scores.masked_fill(~mask, -torch.inf).softmax(dim=1), logits

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        # In one lookup, because each gives the whole table a gradient.
        ends = words.new_tensor([START, END]).expand(len(words), 2)
        embedded = self.embedding(torch.cat([ends, words], dim=1))
        weights, logits = self.attend(embedded[:, 2:], mask, embedded[0, :2])
        return (weights[:, None] @ logits)[:, 0]

    def read(self, embedded: Tensor, mask: Tensor) -> Reading:
        weights, logits = self.attend(embedded, mask, self.embedding.weight[[START, END]])
        return Reading(weights.detach()[:, None], lambda tried: tried[:, :, 0] @ logits)
