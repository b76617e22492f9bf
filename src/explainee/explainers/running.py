"""Run an explainer on a network. Python users and the workflow both come through here."""

import pkgutil
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from explainee.classifiers.devices import has_bfloat16, true_float32
from explainee.classifiers.network import Network, Precision
from explainee.errors import InputError
from explainee.explainers.arguments import (
    Arguments,
    Classes,
    Images,
    ModelSource,
    parse_arguments,
    reset_torch_modes,
    split_model_options,
)
from explainee.explainers.controls import control_map
from explainee.explainers.kinds import Control, NetworkMethod
from explainee.explainers.methods import METHODS
from explainee.explainers.sampling import Estimate, batches
from explainee.explainers.shown import shown_map, unsigned
from explainee.settings import checked
from explainee.stimuli.frame import Frame

PASSES_WORTH_TUNING = 12
WORTH_TESTING = 6  # times the test's passes: it runs twice and may fail, and bfloat16 saves half
LEAST_AGREEMENT = 0.995  # Pearson's r between the test maps in bfloat16 and float32


class Explanations(NamedTuple):
    maps: NDArray[np.float32]
    errors: NDArray[np.float64]  # NaN where nothing was sampled, or too little to tell
    samples: NDArray[np.int64]


def explain(
    model: ModelSource, images: Images, classes: Classes, method: str, **options: Any
) -> NDArray[np.float32]:
    """Return saliency maps of shape (N, H, W), each scaled to [0, 1]. A constant map is all 0.

    Args:
        model: A torch module, or the name or directory of a Hugging Face image classifier. The
            work is done on a copy, on the model's device.
        images: A normalised (N, C, H, W) tensor with 1 or 3 channels. A Hugging Face model also
            takes a list of paths or PIL images, and applies its own preprocessing.
        classes: For each image, an output's index or a list of them. A Hugging Face model also
            takes its labels.
        method: The explainer's name.
        **options: The explainer's options, and the model's `output`, `output_key` and `revision`.

    Raises:
        InputError: If an argument is invalid or ambiguous, or the method does not suit the model.
    """
    return explain_with_errors(model, images, classes, method, **options).maps


def explain_with_errors(
    model: ModelSource, images: Images, classes: Classes, method: str, **options: Any
) -> Explanations:
    """As `explain`, with each map's Monte Carlo error (1 − r) and the samples that it took."""
    with reset_torch_modes():
        model_options, options = split_model_options(options)
        settings = computed_method({"method": method, **options})
        arguments = parse_arguments(model, images, classes, model_options)
        count, _, height, width = arguments.images.shape
        maps = np.empty((count, height, width), np.float32)
        errors, samples = np.full(count, np.nan), np.zeros(count, np.int64)
        if isinstance(settings, Control):
            for index, image in enumerate(arguments.images):
                maps[index] = control_map(image.float().cpu().numpy(), settings)
        elif count:
            network = _prepare_network(arguments, settings)
            tasks = zip(arguments.images, arguments.get_groups(network.adapter), strict=True)
            for index, estimate in enumerate(explain_each(network, tasks, settings)):
                maps[index], errors[index], samples[index] = estimate
    return Explanations(maps, errors, samples)


def _prepare_network(arguments: Arguments, method: NetworkMethod) -> Network:
    """Skip the optimization and the test of bfloat16 where they take longer than they save."""
    size, is_lowered = arguments.size, method.precision == "bfloat16"
    pass_count = len(arguments.images) * method.passes(size)
    tune = is_lowered or not method.batched or pass_count >= PASSES_WORTH_TUNING
    network = Network(
        arguments.get_model(),
        size,
        arguments.device,
        method.get_use(),
        tune,
        channel_count=arguments.images.shape[1],
        output_options=arguments.output_options,
    )
    test_pass_count = sum(probe.passes(size) for probe in method.probes())
    if is_lowered or (tune and pass_count >= WORTH_TESTING * test_pass_count):
        return network.at(choose_precision(network, method)[0])
    return network


def network_method(options: dict[str, Any]) -> NetworkMethod:
    method = computed_method(options)
    assert isinstance(method, NetworkMethod)
    return method


def computed_method(options: dict[str, Any]) -> NetworkMethod | Control:
    computed = {n: kind for n, kind in METHODS.items() if issubclass(kind, NetworkMethod | Control)}
    name = options.get("method")
    if not isinstance(name, str) or name not in computed:
        raise InputError(f"`method` is {name!r}, and must be one of {', '.join(computed)}.")
    return checked(computed[name], options)


def explain_each(
    network: Network, tasks: Iterable[tuple[Tensor, Sequence[int]]], method: NetworkMethod
) -> Iterator[Estimate]:
    """The shown map of each image and its class's outputs."""
    function = pkgutil.resolve_name(method.function)

    def attribute(images: Tensor, outputs: Sequence[Sequence[int]]) -> list[Estimate]:
        if method.batched:
            cuts = batches(len(images), network.batch_size)
            found = torch.cat([function(network, images[at], outputs[at], method) for at in cuts])
        elif isinstance(found := function(network, images[0], outputs[0], method), Estimate):
            return [found]
        else:
            found = found[None]
        return [Estimate(unsigned(one, method.sign)) for one in found.detach().cpu().numpy()]

    for some in batched(tasks, network.batch_size if method.batched else 1, strict=False):
        images = torch.stack([image.detach() for image, _ in some])
        work = partial(attribute, images.to(network.device, torch.float32), [o for _, o in some])
        with true_float32():
            estimates = network.run_with_fallback(work)
        for raw in estimates:
            if not np.isfinite(raw.values).all():
                raise InputError(
                    "The map is not finite. Check the image and the model's weights for NaN."
                )
            yield raw._replace(values=shown_map(raw.values, Frame(*network.size)))


def choose_precision(network: Network, method: NetworkMethod) -> tuple[Precision, str]:
    """The precision for every map of this model and method, and the reason for it."""
    if method.precision != "auto":
        return method.precision, "set by the method's options"
    if not has_bfloat16(network.device):
        return "float32", "the hardware has no bfloat16"
    image = network.probe[0]
    with torch.no_grad():
        top = [int(network.logits(image[None]).argmax())]

    def test_maps(one: Network) -> list[NDArray[np.floating]]:
        return [next(explain_each(one, [(image, top)], probe)).values for probe in method.probes()]

    exact = test_maps(network)
    lowered = network.at("bfloat16")
    try:
        rough = test_maps(lowered)
    except InputError:
        rough = []
    if not rough or lowered.precision == "float32":
        return "float32", "the model does not run in bfloat16"
    agreement = min(map(_correlation, exact, rough, strict=True))
    reason = f"test maps in bfloat16 agree with float32 at r = {agreement:.4f}"
    return "bfloat16" if agreement >= LEAST_AGREEMENT else "float32", reason


def _correlation(first: NDArray[np.floating], second: NDArray[np.floating]) -> float:
    if not (first.any() and second.any()):
        return 0.0
    return float(np.corrcoef(first.ravel(), second.ravel())[0, 1])
