"""How much of a map survives when the weights are scrambled."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import torch
from torch import nn

from explainee.audits.agreement import rank_correlations
from explainee.audits.listing import Randomisation
from explainee.audits.subject import Case, Row, Subject
from explainee.classifiers.copying import copy_model
from explainee.errors import InputError
from explainee.seeds import generator_for


def randomisation(subject: Subject, cases: Iterable[Case], _: Randomisation) -> Iterator[Row]:
    classifier = subject.classifier
    network = classifier.network("anything")
    layers = {
        call.name: network.plain_module.get_submodule(call.name)
        for call in network.trace.calls
        if call.reaches_output
    }
    *_others, head = (
        name for name, layer in layers.items() if _weights(layer) and not [*layer.children()]
    )
    subjects = {
        measure: replace(
            subject,
            classifier=replace(classifier, model=scrambled(classifier.model, part, subject.seed)),
        )
        for measure, part in (("scrambled_head", head), ("scrambled_all", ""))
    }
    for case in cases:
        row: Row = {}
        for measure, other in subjects.items():
            try:
                after = other.explain(case.image, case.outputs)
            except InputError:  # scrambled activations can overflow
                row["note"] = "the scrambled network has no map"
            else:
                row[measure] = abs(rank_correlations([case.shown, after])[0, 1])
        yield row if case.shown.any() else {"note": "the map is constant"}


@torch.no_grad()
def scrambled(model: nn.Module, part: str, seed: int) -> nn.Module:
    """A copy in which each matrix and kernel of the part is shuffled, and so keeps its scale."""
    model = copy_model(model, share_weights=False)
    for number, weights in enumerate(_weights(model.get_submodule(part))):
        order = generator_for("scramble", seed, number).permutation(weights.numel())
        weights.copy_(weights.flatten()[torch.from_numpy(order)].reshape(weights.shape))
    return model


def _weights(layer: nn.Module) -> list[nn.Parameter]:
    return [one for one in layer.parameters() if one.ndim > 1]
