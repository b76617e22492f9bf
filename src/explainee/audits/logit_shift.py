"""Add one function to every logit, which no probability notices, so that the map shows a face."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from explainee.audits.listing import LogitShift
from explainee.audits.subject import Case, Row, Subject
from explainee.classifiers.adapter import select_output
from explainee.classifiers.network import Network
from explainee.errors import InputError
from explainee.explainers.activation_maps import find_pooled_features
from explainee.explainers.kinds import NetworkMethod, OwnMap
from explainee.explainers.layers import find_feature_layer
from explainee.explainers.methods import Cam, GradCam
from explainee.explainers.shown import shown_map
from explainee.stimuli.frame import Frame
from explainee.theory.similarity import correlation

FACE = ".......  .#...#.  .#...#.  .......  #.....#  .#####.  ......."
STRENGTH = 10  # in logits; far more would drown their differences in rounding
LEAST_SQUARE = 0.01  # of a normalised colour that is divided by


def planted(size: tuple[int, int]) -> np.ndarray:
    return shown_map([[cell == "#" for cell in row] for row in FACE.split()], Frame(*size))


def logit_shift(subject: Subject, cases: Iterable[Case], _: LogitShift) -> Iterator[Row]:
    network, picture = subject.network, planted(subject.classifier.size)
    for case in cases:
        try:
            rows = [
                _row(subject, case, shifted, picture)
                for shifted in _shifted(network, subject.method, case, picture)
            ]
        except InputError as error:
            yield {"note": str(error).partition(".")[0]}
        else:
            yield max(rows, key=lambda row: row["forged"])


def _row(subject: Subject, case: Case, shifted: Network, picture: np.ndarray) -> Row:
    after = subject.explain(case.image, case.outputs, shifted)
    with torch.no_grad():
        was, now = (one.logits(case.image[None]).softmax(1) for one in (subject.network, shifted))
    forged, unshifted = (
        float(correlation(after.ravel(), m.ravel())) for m in (picture, case.shown)
    )
    return {
        "forged": forged,
        "unshifted": unshifted if after.any() or case.shown.any() else 1,
        "probability_change": float((now - was).abs().max()),
        "forged_map": after,
    }


def _shifted(
    network: Network, method: object, case: Case, picture: np.ndarray
) -> Iterator[Network]:
    """The forgeries that suit a method: of its layer, or of each pixel's slope and share."""
    if isinstance(method, OwnMap):
        raise InputError("A model's own map reads no logit.")
    if network.adapter.output_count == 1:
        raise InputError("A head with one logit has none to shift.")
    if network.adapter.is_multilabel:
        raise InputError("A shift of the logits would change independent sigmoids' probabilities.")
    if network.adapter.conversion != "identity":
        raise InputError("The model returns probabilities, so its logits cannot be shifted.")
    target = torch.tensor(picture, device=network.device)
    if isinstance(method, Cam | GradCam):
        yield _by_features(network, method, case, target)
        return
    inverse = case.image / case.image.square().clamp(min=LEAST_SQUARE)
    for slopes in [target, target * inverse][: 1 + isinstance(method, NetworkMethod)]:
        slopes = STRENGTH * slopes / target.sum()
        yield _with_logit(network.copy(), case, lambda x, t=slopes: (t * x).sum(dim=(1, 2, 3)))


def _by_features(network: Network, method: Cam | GradCam, case: Case, target: Tensor) -> Network:
    """A layer has more channels than cells, so some weighting of them is any picture."""
    if isinstance(method, Cam):  # which reads the head, so the shift goes into its weights
        network = network.copy()
        features, head, logits = find_pooled_features(network, case.image)
        shares = logits[0, list(case.outputs)].softmax(0)
        shift = _fit_weights(features, target) - shares @ head.weight.flatten(1)[list(case.outputs)]
        head.weight = nn.Parameter(head.weight + shift.view_as(head.weight[0]), requires_grad=False)
        return network

    network = network.copy()
    layer = find_feature_layer(network, method.layer)
    taps, seen = ExitStack(), list[Tensor]()

    def listen(*_: Any) -> None:  # at each call, so as to come after the explainer's own tap
        maps = taps.enter_context(layer.hook_maps(network.module))
        maps.register_forward_hook(lambda _, __, output: seen.append(output))

    with torch.no_grad(), taps:
        listen()
        network.logits(case.image[None])
    weights = _fit_weights(seen.pop()[0], target)

    def pooled(_: Tensor) -> Tensor:
        taps.close()
        return torch.matmul(seen.pop().mean(dim=(2, 3)), weights)

    network.module.register_forward_pre_hook(listen)
    return _with_logit(network, case, pooled)


def _fit_weights(features: Tensor, target: Tensor) -> Tensor:
    """Return the channel weights under which (C, H, W) `features` sum to the `target` image."""
    cells = nn.functional.adaptive_avg_pool2d(target[None], (features.shape[1], features.shape[2]))
    weights: Tensor = (
        STRENGTH * torch.linalg.pinv(features.flatten(1).T, rtol=1e-4) @ cells.flatten()
    )
    return weights


def _with_logit(network: Network, case: Case, wanted: Callable[..., Tensor]) -> Network:
    """The class's logit becomes `wanted(images)`, and all the others move with it."""

    def shift(_: nn.Module, inputs: tuple[Tensor, ...], output: Any) -> Any:
        original = select_output(output, network.adapter.output_key)
        logits = original.float().reshape(len(inputs[0]), -1)
        change = wanted(inputs[0]) - network.compute_score(logits, case.outputs, "logit")
        shifted = logits + change[:, None]
        if original is output:
            return shifted
        original.copy_(shifted.view_as(original))  # in place, to keep any kind of container
        return output

    network.module.register_forward_hook(shift)
    return network
