"""A private copy of a model, on the fast forward path."""

import copy
import logging
from collections.abc import Callable, Sequence
from importlib import resources
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from explainee.classifiers.convolutions import FixedConv2d
from explainee.classifiers.copying import copy_for_inference, copy_model
from explainee.classifiers.devices import best_layout, set_layout, true_float32
from explainee.classifiers.linears import FixedLinear
from explainee.classifiers.probing import detect_calls, probe_model
from explainee.classifiers.tracing import ForwardTrace
from explainee.classifiers.tuning import cast_precision, optimize_model
from explainee.classifiers.uses import OutputOptions, Score, Use
from explainee.errors import InputError

logger = logging.getLogger(__name__)

Precision = Literal["float32", "bfloat16"]

PROBE = resources.files("explainee.classifiers") / "probe.jpg"  # CC0, by Stefan van der Walt
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# On a processor, larger batches fall out of the cache and run slower.
PIXELS_PER_BATCH = {"cpu": 8 * 224 * 224, "cuda": 256 * 224 * 224}
FEW = 4  # in smaller batches the calls' own cost shows, so only huge images get them


def normalised(pixels: NDArray[np.uint8], mean: Sequence[float], std: Sequence[float]) -> Tensor:
    """Convert (H, W, 3) bytes to a model's (C, H, W) input, which is grey for a single `mean`."""
    if len(mean) == 1:
        pixels = np.asarray(Image.fromarray(pixels).convert("L"))[..., None]
    return ((torch.tensor(pixels) / 255 - torch.tensor(mean)) / torch.tensor(std)).permute(2, 0, 1)


def get_default_normalization(channel_count: int) -> tuple[Sequence[float], Sequence[float]]:
    """Return ImageNet's mean and standard deviation, for colour or grey images."""
    return (IMAGENET_MEAN, IMAGENET_STD) if channel_count == 3 else ((0.449,), (0.226,))


def probe_image(size: tuple[int, int], channel_count: int = 3) -> Tensor:
    """A fixed photograph, so that what it decides does not depend on a shard's images."""
    with PROBE.open("rb") as file:
        pixels = np.asarray(Image.open(file).resize(size))
    return normalised(pixels, *get_default_normalization(channel_count)).contiguous()


class Network:
    """`module` is what runs, and `plain_module` is the model as it was written."""

    def __init__(
        self,
        model: nn.Module,
        size: tuple[int, int],
        device: torch.device,
        use: Use = "layers",
        tune: bool = True,
        *,
        channel_count: int = 3,
        output_options: OutputOptions | None = None,
    ) -> None:
        """Without `tune` it is ready sooner, runs slower, and stays in float32."""
        self.device, self.size, self.use = device, size, use
        self.probe = probe_image(size, channel_count)[None].to(device)
        self._dtype = torch.float32
        self.precision: Precision = "float32"
        budget = PIXELS_PER_BATCH.get(device.type, PIXELS_PER_BATCH["cpu"])
        budget //= 2 if use == "gradients" else 1  # a backward pass keeps every activation
        fitting = budget / (size[0] * size[1])
        self.batch_size = max(1, int(fitting), min(FEW, int(FEW * fitting)))

        plain = copy_for_inference(model, device, share_weights=use != "unmodified")
        trainable = [parameter for parameter in plain.parameters() if parameter.requires_grad]
        plain.requires_grad_(False)
        with true_float32(), detect_calls(model) as calls_to_original:
            self.adapter, self._trace = probe_model(
                plain, self.probe, output_options or OutputOptions(), build_graph=use != "scores"
            )
        self._is_private = not calls_to_original
        self.plain_module = self.module = plain
        self.tuning: list[str] = []
        self._allows_fallback = True
        if use == "unmodified":  # libraries such as pytorch-grad-cam rely on the weights' gradients
            for parameter in trainable:
                parameter.requires_grad_()
        elif tune and self._is_private:
            with true_float32():
                self.module, self.tuning = optimize_model(plain, self.adapter, self.probe, use)
        if self.tuning:
            set_layout(self.module, self._layout)

    @property
    def trace(self) -> ForwardTrace:
        """The plain model's layers, by the names that they also have in `module`."""
        if not self._is_private:
            raise InputError(
                "The model's forward pass reaches its layers through a closure or a global "
                "variable, so they cannot be read in a copy. Make them attributes of an "
                "`nn.Module`, or use a method that reads no layer, such as `occlusion`."
            )
        return self._trace

    def copy(self) -> Network:
        """Return a network whose module can be modified. It never falls back to the plain one."""
        network = copy.copy(self)
        network.module, network._allows_fallback = copy_model(self.module), False
        return network

    def at(self, precision: Precision) -> Network:
        if precision == self.precision:
            return self
        network = copy.copy(self)
        network.module, network.precision = copy_model(self.module), precision
        if self.use == "gradients":  # rounding on the way forward would switch ReLUs
            for layer in network.module.modules():
                if isinstance(layer, FixedConv2d | FixedLinear):
                    layer.backward_dtype = getattr(torch, precision)
        else:
            network._dtype = getattr(torch, precision)
            cast_precision(network.module, network._dtype, self.adapter.output_count)
            if self.tuning:
                set_layout(network.module, network._layout)
        return network

    @property
    def _layout(self) -> torch.memory_format:
        return best_layout(self.device, self._dtype) if self.tuning else torch.contiguous_format

    def logits(self, images: Tensor) -> Tensor:
        """(N, classes), in float32. A head with one logit counts as two classes."""
        # Always a copy, because a forward pass may modify its input in place.
        batch = images.to(self.device, self._dtype, copy=True, memory_format=self._layout)
        with true_float32():
            return self.adapter.compute_logits(self.module, batch)

    def compute_score(self, logits: Tensor, outputs: Sequence[int], score: Score) -> Tensor:
        """Return one class's score in each row of `logits`."""
        return self.adapter.compute_scores(logits, [outputs], score)

    def scorer(self, outputs: Sequence[int], score: Score) -> Callable[[Tensor], Tensor]:
        return self.row_scorer([outputs], score)

    def row_scorer(
        self, outputs: Sequence[Sequence[int]], score: Score
    ) -> Callable[[Tensor], Tensor]:
        """For a batch in which each image has its own class."""
        # In float64, because a masked image's probability can be tiny.
        return lambda images: self.adapter.compute_scores(
            self.logits(images).double(), outputs, score
        )

    def run_with_fallback[Result](self, work: Callable[[], Result]) -> Result:
        """Run `work`, and retry it with smaller batches or the plain model if that can help."""
        while True:
            try:
                return work()
            except torch.OutOfMemoryError:
                if self.batch_size == 1:
                    raise
                self.batch_size //= 2
                logger.info(f"out of GPU memory; the batch size is now {self.batch_size}")
            except InputError:
                raise
            except Exception as error:
                if self.module is self.plain_module or not self._allows_fallback:
                    raise
                logger.info(f"the optimized model failed ({error}); the plain model runs instead")
                self.module, self.tuning = self.plain_module, []
                self._dtype, self.precision = torch.float32, "float32"
            torch.cuda.empty_cache()
