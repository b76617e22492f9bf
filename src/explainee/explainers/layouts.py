"""Which values of a layer's output belong to which part of the image, established by probing.

One half of a test image is changed at a time, while each token attends only to itself. A layout
is accepted if the values that respond lie in the same half of its grid.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from torch import Tensor

from explainee.classifiers.network import Network
from explainee.classifiers.operations import AttentionRecorder

MAX_EXTRA_TOKENS = 16  # class, distillation and register tokens
MIN_CORRELATION = 0.7  # on each axis, between the observed responses and a layout's halves
MIN_CONTRAST = 0.3  # 1 where each position responds to only one half
PROBE_COUNT = 4


@dataclass(frozen=True)
class Layout:
    """The axes that are neither batch nor channel, flattened, hold `grid` in row-major order."""

    batch_axis: int
    channel_axis: int
    grid: tuple[int, int]  # rows, columns
    first_cell: int = 0

    @property
    def cells(self) -> slice:
        return slice(self.first_cell, self.first_cell + self.grid[0] * self.grid[1])

    def get_maps(self, values: Tensor) -> Tensor:
        """Return the cells of `values` as (batch, channel, row, column)."""
        moved = values.movedim((self.batch_axis, self.channel_axis), (0, 1))
        return moved if values.ndim == 4 else torch.unflatten(moved[..., self.cells], 2, self.grid)

    def replace_maps(self, values: Tensor, maps: Tensor) -> Tensor:
        """Return `values` with `maps` in place of its cells."""
        axes = self.batch_axis, self.channel_axis
        if values.ndim == 4:
            return maps.to(values.dtype).movedim((0, 1), axes)
        replaced = values.clone()
        replaced.movedim(axes, (0, 1))[..., self.cells].copy_(maps.flatten(2))
        return replaced


@torch.no_grad()
def run_layout_probes(network: Network) -> AttentionRecorder:
    """Run the plain model on the test image and on its left half, top half and whole changed."""
    original, changed = network.probe[0], -network.probe[0].flip(1, 2)
    images = torch.stack([original, original, original, changed])
    half_width, half_height = (side // 2 for side in network.size)
    images[1, :, :, :half_width] = changed[:, :, :half_width]
    images[2, :, :half_height] = changed[:, :half_height]

    def mask_other_tokens(query_count: int, key_count: int) -> Tensor:
        is_self_attention = query_count == key_count
        return (
            torch.eye(key_count).log() if is_self_attention else torch.zeros(query_count, key_count)
        )

    recorder = AttentionRecorder(mask_other_tokens)
    with recorder:
        network.adapter.compute_logits(network.plain_module, images)
    return recorder


def infer_layout(
    responses: Tensor, batch_axis: int, channel_axes: list[int], size: tuple[int, int]
) -> Layout | None:
    """Return the layout that best explains a layer's `responses` to the probes, if any does."""
    correlations: dict[Layout, float] = {}
    for channel_axis in channel_axes:
        values = responses.movedim((batch_axis, channel_axis), (0, 1))
        observed = _compute_contrasts(values.flatten(2))
        for grid, first_cell in _list_grids(values.shape[2:], size):
            layout = Layout(batch_axis, channel_axis, grid, first_cell)
            correlations[layout] = _correlate_with_halves(observed, layout)
    best = max(correlations, key=correlations.__getitem__, default=None)
    return best if best and correlations[best] >= MIN_CORRELATION else None


def is_fully_mixed(responses: Tensor, batch_axis: int, channel_axes: list[int]) -> bool:
    """Whether positions respond alike to both halves, and so cannot show any order."""
    by_position = (
        responses.movedim((batch_axis, axis), (0, 1)).flatten(2) for axis in channel_axes
    )
    return all(np.abs(_compute_contrasts(values)).mean() < MIN_CONTRAST for values in by_position)


def _compute_contrasts(responses: Tensor) -> np.ndarray:
    """Return (axis, position) values from −1, for the top or left half, to 1 for the other half."""
    original, left, top, changed = responses.double()
    contrasts = []
    for half_changed in (top, left):
        first, second = ((half_changed - other).norm(dim=0) for other in (original, changed))
        contrasts.append((second - first) / (second + first))
    return torch.stack(contrasts).nan_to_num(0).cpu().numpy()


def _list_grids(shape: torch.Size, size: tuple[int, int]) -> Iterator[tuple[tuple[int, int], int]]:
    """Yield each grid, with its first index, that positions of this `shape` could hold."""
    if len(shape) == 2:
        yield (shape[0], shape[1]), 0
        return
    width, height = size
    for extra_count, rows in product(range(MAX_EXTRA_TOKENS + 1), range(1, height + 1)):
        columns, remainder = divmod(shape[0] - extra_count, rows)
        # Strides and padding add or drop a cell. A square grid can come from resizing.
        is_proportional = abs(rows * width - columns * height) <= height + width
        if columns > 0 and not remainder and (is_proportional or rows == columns):
            for first_cell in sorted({extra_count, 0}):
                yield (rows, columns), first_cell


def _correlate_with_halves(observed: np.ndarray, layout: Layout) -> float:
    """Return the lower of the two axes' correlations, omitting an axis of one cell."""
    correlations = []
    for contrasts, indices, count in zip(
        observed, np.indices(layout.grid), layout.grid, strict=True
    ):
        if count > 1:
            expected = np.zeros_like(contrasts)
            expected[layout.cells] = np.sign(indices.ravel() - (count - 1) / 2)
            correlations.append(np.corrcoef(contrasts, expected)[0, 1] if np.ptp(contrasts) else 0)
    return float(min(correlations, default=0))
