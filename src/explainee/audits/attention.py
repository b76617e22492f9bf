"""Jain and Wallace's tests of the class token's attention in a vision transformer's last block."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor

from explainee.attention.interface import Reading, class_token_reading
from explainee.attention.options import Probes
from explainee.attention.probing import probe_attention
from explainee.audits.listing import AttentionTests
from explainee.audits.subject import Case, Row, Subject
from explainee.classifiers.copying import copy_for_inference
from explainee.classifiers.devices import true_float32

UNSUITED = "these tests need the explainer `attention` on a plain timm ViT with a class token"


def attention_tests(
    subject: Subject, cases: Iterable[Case], options: AttentionTests
) -> Iterator[Row]:
    classifier, probes = subject.classifier, options.model_dump(include=set(Probes.model_fields))
    model = copy_for_inference(classifier.model, classifier.device).requires_grad_(False)
    is_softmax = not classifier.output_options.output.startswith("multilabel")
    for case in cases:
        if not (is_softmax and options.suits(subject.method) and _is_plain(model, case.image)):
            yield {"note": UNSUITED}
            continue
        reader, item = partial(read, model, case.outputs), patches(model, case.image)
        row = probe_attention(reader, [item], seed=subject.seed, **probes).iloc[0]
        yield {name: row[name] for name in options.measures}


def _is_plain(model: Any, image: Tensor) -> bool:
    """Whether `read` gives the model's own output."""
    if not (isinstance(model, VisionTransformer) and model.global_pool == "token"):
        return False
    item = patches(model, image)[None]
    try:
        ours = read(model, None, item, item.new_ones(item.shape[:2], dtype=torch.bool)).own_logits()
    except AttributeError:  # its blocks are of another kind
        return False
    with true_float32():
        return torch.allclose(ours, model(image[None]), atol=1e-3)


def patches(model: Any, image: Tensor) -> Tensor:
    """(patch, feature): its embedding, and then its position's, which stays when others go."""
    with true_float32():
        embedded = model.patch_embed(image[None])
    positions = model._pos_embed(torch.zeros_like(embedded))[0, model.num_prefix_tokens :]
    return torch.cat([embedded.reshape(positions.shape), positions], dim=1)


def read(model: Any, outputs: Sequence[int] | None, items: Tensor, mask: Tensor) -> Reading:
    """With `outputs`, the logits are of all other classes together, and of that one."""
    embedded, positions = items.chunk(2, dim=2)
    leading, block = model.num_prefix_tokens, model.blocks[-1]
    blank = items.new_zeros(1, *model.patch_embed.grid_size, embedded.shape[2])
    markers = model._pos_embed(blank if model.dynamic_img_size else blank.flatten(1, 2))[
        :, :leading
    ]
    states = torch.cat([markers.expand(len(items), -1, -1), embedded + positions.detach()], dim=1)
    states, attention = model.blocks[:-1](model.norm_pre(states)), block.attn
    projected = attention.qkv(block.norm1(states)).unflatten(2, (3, attention.num_heads, -1))
    queries, keys, values = projected.permute(2, 0, 3, 1, 4)
    scores = attention.q_norm(queries[:, :, :1]) @ attention.k_norm(keys).mT * attention.scale

    def finish(mixed: Tensor) -> Tensor:
        state = states[:, :1] + block.ls1(attention.proj(attention.norm(mixed)))
        state = state + block.ls2(block.mlp(block.norm2(state)))
        logits: Tensor = model.head(model.fc_norm(model.norm(state)))
        if outputs is None:
            return logits
        logits = torch.cat([-logits, logits], dim=2) / 2 if logits.shape[2] == 1 else logits
        others = logits.index_fill(2, torch.tensor(outputs).to(mask.device), -torch.inf)
        return torch.stack([others.logsumexp(2), logits[..., list(outputs)].logsumexp(2)], dim=2)

    return class_token_reading(scores[:, :, 0], values, leading, mask, finish)
