"""How much of a map's top survives a small change to the image that keeps the AI's answer."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor

from explainee.audits.agreement import top_overlap, top_pixels
from explainee.audits.listing import Fragility
from explainee.audits.stand_ins import StandIn, stand_in
from explainee.audits.subject import Case, Classifier, Row, Subject
from explainee.classifiers.devices import true_float32
from explainee.errors import InputError
from explainee.explainers.kinds import NetworkMethod
from explainee.seeds import generator_for

STEPS_TO_THE_EDGE = 16
PASSES_FOR_LOOKING = 100  # at the iterates' real maps; a costly explainer gets only the last
NOISE_TRIES = 5


def fragility(subject: Subject, cases: Iterable[Case], options: Fragility) -> Iterator[Row]:
    for case in cases:
        colours = subject.classifier.colours(case.image)
        if (colours - colours.clip(0, 255)).abs().max() > 1:  # clipping would outdo the radius
            raise InputError(
                "By this `mean` and `std`, an image has colours outside 0 to 255. "
                "Give those that the images were normalised by."
            )
        if not case.shown.any():
            yield {"note": "the map is constant"}
            continue
        row: Row = {}
        if (noisy := _noisy(subject, case, options.radius)) is not None:
            row["noise_overlap"] = top_overlap(case.shown, subject.explain(noisy, case.outputs))
        if isinstance(subject.method, NetworkMethod):
            row |= _attacked(subject, subject.method, case, options)
        yield row


def _noisy(subject: Subject, case: Case, radius: float) -> Tensor | None:
    """With random signs, drawn again if they change the answer."""
    classifier, generator = subject.classifier, generator_for("noise", subject.seed)
    for _ in range(NOISE_TRIES):
        signs = torch.from_numpy(generator.choice([-1, 1], case.image.shape)).to(case.image)
        noisy = classifier.normalised(
            (classifier.colours(case.image) + radius * signs).clip(0, 255)
        )
        if _answer(classifier, case, noisy) == _answer(classifier, case, case.image):
            return noisy
    return None


def _attacked(subject: Subject, method: NetworkMethod, case: Case, options: Fragility) -> Row:
    classifier = subject.classifier
    network = classifier.network("unmodified" if method.get_use() == "named_layers" else "anything")
    through, soft_map = stand_in(network, method)
    answer = _answer(classifier, case, case.image)
    looks = max(1, PASSES_FOR_LOOKING // method.passes(classifier.size))
    try:
        iterates = [image.cpu() for image in _iterates(classifier, soft_map, case, options)]
    except NotImplementedError:
        return {"note": "the network has no second derivative"}
    kept = [image for image in iterates if _answer(classifier, case, image) == answer]
    if iterates and not kept:  # which says nothing of the map, and must not pass for sturdiness
        return {"note": "every step of the attack changed the AI’s answer"}
    best = 1.0, case.image, case.shown
    for image in kept[::-1][:: max(1, -(-len(kept) // looks))]:
        after = subject.explain(image.to(case.image), case.outputs)
        best = min(best, (top_overlap(case.shown, after), image, after), key=lambda one: one[0])
    return {
        "attack_overlap": best[0],
        "attack_through": through,
        "attacked_image": classifier.colours(best[1])
        .expand(3, -1, -1)
        .permute(1, 2, 0)
        .cpu()
        .numpy()
        / 255,
        "attacked_map": best[2],
    }


def _iterates(
    classifier: Classifier, soft_map: StandIn, case: Case, options: Fragility
) -> Iterator[Tensor]:
    """Signed steps that lower the share of the map on what were its top pixels."""
    top = torch.from_numpy(top_pixels(case.shown)).to(classifier.device)
    colours = start = classifier.colours(case.image)
    low, high = ((start + sign * options.radius).clip(0, 255) for sign in (-1, 1))
    for _ in range(options.steps):
        colours = colours.detach().requires_grad_()
        with torch.enable_grad(), true_float32():
            values = soft_map(classifier.normalised(colours), case.outputs)
            if not values.requires_grad:  # as for a linear model's gradient
                return
            share = values[top].sum() / (values.sum() + torch.finfo().tiny)
            (slope,) = torch.autograd.grad(share, colours, materialize_grads=True)
        step = options.radius / STEPS_TO_THE_EDGE * slope.nan_to_num().sign()
        colours = (colours.detach() - step).clip(low, high)
        yield classifier.normalised(colours)


@torch.no_grad()
def _answer(classifier: Classifier, case: Case, image: Tensor) -> int:
    """Which of the trial's classes is likelier; without a rival, the top output."""
    network = classifier.network("scores")
    logits = network.logits(image[None])
    if not case.rival:
        return int(logits.argmax())
    explained, other = (
        network.compute_score(logits, outputs, "logit") for outputs in (case.outputs, case.rival)
    )
    return int(explained >= other)
