"""The area under the class's probability as pixels go, or arrive, in the map's order."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from explainee.audits.agreement import pixel_order
from explainee.audits.listing import Deletion
from explainee.audits.subject import Case, Row, Subject
from explainee.classifiers.network import Network
from explainee.explainers.methods import Occlusion
from explainee.explainers.running import choose_precision


def deletion(subject: Subject, cases: Iterable[Case], options: Deletion) -> Iterator[Row]:
    network = subject.classifier.network("scores")
    probe = Occlusion(window=-(-min(network.size) // 4), precision=options.precision)
    network = network.at(choose_precision(network, probe)[0])
    with torch.no_grad():
        blank = network.logits(torch.zeros_like(network.probe))
    for case in cases:
        probabilities = network.run_with_fallback(
            partial(curves, network, case, blank, options.steps)
        )
        deleted, inserted = np.trapezoid(probabilities, dx=1 / options.steps)
        yield {"faithfulness": inserted - deleted, "insertion": inserted, "deletion": deleted}


@torch.no_grad()
def curves(network: Network, case: Case, blank: Tensor, steps: int) -> np.ndarray:
    """(deletion and insertion, step + 1). A missing pixel has the mean colour.

    Each curve starts where the other ends, and `blank`, the logits of no pixels, serves all images.
    """
    order = pixel_order(case.shown)
    moves_at = np.empty(len(order), np.int32)
    moves_at[order] = np.arange(len(order)) * steps // len(order)
    step_of = torch.from_numpy(moves_at).to(network.device).reshape(case.shown.shape)
    image = case.image[None].contiguous(memory_format=torch.channels_last)
    # Numbers below `steps` delete that many steps' pixels, and the rest insert the excess.
    logits = []
    for numbers in torch.arange(2 * steps - 1, device=network.device).split(network.batch_size):
        some = numbers[:, None, None]
        kept = torch.where(some < steps, step_of >= some, step_of <= some - steps)
        logits.append(network.logits(image * kept[:, None]))
    scores = network.compute_score(
        torch.cat([*logits, blank]).double(), case.outputs, "probability"
    ).tolist()
    whole, none = scores[0], scores[-1]
    return np.array([[*scores[:steps], none], [none, *scores[steps:-1], whole]])
