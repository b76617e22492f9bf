"""Where a vision transformer attends. These maps are the same for every class."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from explainee.classifiers.network import Network
from explainee.classifiers.operations import AttentionRecorder
from explainee.errors import InputError
from explainee.explainers.layouts import PROBE_COUNT, Layout, infer_layout, run_layout_probes
from explainee.explainers.methods import Attention, Rollout


class Readout(NamedTuple):
    layout: Layout
    rows: slice
    """The queries that the head reads: the class token, or the patches if it pools them."""


_readouts: WeakKeyDictionary[nn.Module, Readout] = WeakKeyDictionary()


def attention(network: Network, image: Tensor, _: Sequence[int], __: Attention) -> Tensor:
    readout = _get_readout(network)
    return _read_map(attention_matrices(network, image)[-1], readout)


def rollout(network: Network, image: Tensor, _: Sequence[int], __: Rollout) -> Tensor:
    readout, matrices = _get_readout(network), attention_matrices(network, image)
    residual = torch.eye(len(matrices[0]), device=image.device)
    blocks = [(matrix + residual) / 2 for matrix in matrices]
    return _read_map(reduce(torch.matmul, blocks[::-1]), readout)


def attention_matrices(network: Network, image: Tensor) -> list[Tensor]:
    """One (query, key) matrix a block, averaged over its heads."""
    with AttentionRecorder() as recorder:
        network.logits(image[None])
    return [
        weights.flatten(0, -3).mean(dim=0) for weights in recorder.weights[: _count_blocks(network)]
    ]


def _count_blocks(network: Network) -> int:
    """Count the attentions, except a last one that pools the patches with a single query."""
    shapes = network.trace.attention_shapes
    return len(shapes) - (len(shapes) > 1 and shapes[-1][-2] == 1)


def _read_map(matrix: Tensor, readout: Readout) -> Tensor:
    return matrix[readout.rows, readout.layout.cells].mean(dim=0).reshape(readout.layout.grid)


def _get_readout(network: Network) -> Readout:
    if network.plain_module not in _readouts:
        layout = _probe_token_layout(network)
        _readouts[network.plain_module] = Readout(layout, _probe_read_rows(network, layout))
    return _readouts[network.plain_module]


def _probe_token_layout(network: Network) -> Layout:
    """Return the one grid of patches that every block attends over."""
    block_count = _count_blocks(network)
    shapes = {shape[-2:] for shape in network.trace.attention_shapes[:block_count]}
    layouts: set[Layout | None] = set()
    if len(shapes) == 1 and len(set(*shapes)) == 1:
        for features in run_layout_probes(network).token_features[:block_count]:
            responses = features.reshape(PROBE_COUNT, -1, features.shape[-1])
            layouts.add(infer_layout(responses, 0, [1], network.size))
    if len(layouts) == 1 and (layout := layouts.pop()):
        return layout
    finding = "has blocks that attend otherwise" if shapes else "computes no attention"
    raise InputError(
        "`attention` and `rollout` need a vision transformer whose every block attends over "
        f"the whole image, in one grid of patches. This network {finding}, so use `gradcam`."
    )


@torch.enable_grad()
def _probe_read_rows(network: Network, layout: Layout) -> slice:
    """Find the rows of the last attention on which the logits depend."""
    biases: list[Tensor] = []

    def create_bias(query_count: int, key_count: int) -> Tensor:
        biases.append(torch.zeros(query_count, key_count, requires_grad=True))
        return biases[-1]

    with AttentionRecorder(create_bias):
        logits = network.adapter.compute_logits(
            network.plain_module, network.probe.clone().requires_grad_().clone()
        )
    (gradient,) = torch.autograd.grad(
        logits[0, -1], biases[_count_blocks(network) - 1], materialize_grads=True
    )
    class_token = 0 if layout.first_cell else layout.cells.stop
    if class_token == len(gradient) or gradient[layout.cells].any():
        return layout.cells
    return slice(class_token, class_token + 1)
