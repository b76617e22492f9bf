"""How far the score falls when a window is covered."""

from collections.abc import Sequence

import torch
from torch import Tensor

from explainee.classifiers.network import Network
from explainee.errors import InputError
from explainee.explainers.methods import Occlusion


@torch.no_grad()
def occlusion(
    network: Network, image: Tensor, outputs: Sequence[int], options: Occlusion
) -> Tensor:
    """Captum's map. It builds its windows one by one, which takes a GPU longer than the passes."""
    if options.window > min(network.size):
        raise InputError(f"`window` is larger than the image's {network.size} pixels. Lower it.")
    rows, columns = (_bands(pixels, options).to(image.device) for pixels in image.shape[1:])
    scorer, scores = network.scorer(outputs, options.score), []
    windows = torch.arange(len(rows) * len(columns), device=image.device)
    for some in windows.split(network.batch_size):
        covered = rows[some // len(columns), :, None] & columns[some % len(columns), None, :]
        scores.append(scorer(image.masked_fill(covered[:, None], 0)))
    falls = (scorer(image[None]) - torch.cat(scores)).view(len(rows), len(columns))
    down, across = (bands.double() / bands.sum(dim=0) for bands in (rows, columns))
    return down.T @ falls @ across


def _bands(pixels: int, options: Occlusion) -> Tensor:
    """(window, pixel): what each window covers along one side. The last may overhang the edge."""
    starts = torch.arange(0, pixels - options.window + options.step, options.step)
    offsets = torch.arange(pixels) - starts[:, None]
    return (offsets >= 0) & (offsets < options.window)
