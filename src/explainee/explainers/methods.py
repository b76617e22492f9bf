"""The table of explainers and their options. It imports no torch, so that Snakemake starts fast."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, Union

from pydantic import Field, PositiveFloat, PositiveInt, model_validator
from pydantic.json_schema import SkipJsonSchema

from explainee.classifiers.uses import Score, Use
from explainee.explainers.kinds import (
    PASSES_PER_GRADIENT,
    Control,
    Float32Method,
    MaskMethod,
    NetworkMethod,
    OwnMap,
    SampledMethod,
    Sign,
    SuperpixelMethod,
)
from explainee.files.user_code import Entry
from explainee.settings import Settings


class BayesianTeaching(MaskMethod):
    """Gaussian-process masks, averaged by the class's probability (Yang et al. 2021)."""

    function = "explainee.explainers.masking:bayesian_teaching"

    method: Literal["bayesian_teaching"] = "bayesian_teaching"
    mean: float = -100
    sd: PositiveFloat = 100
    length_scale: float = Field(0.1, ge=0.005)
    """As a share of the image's width."""


class Rise(MaskMethod):
    """Coarse random grids, averaged by the class's probability (Petsiuk et al. 2018)."""

    function = "explainee.explainers.masking:rise"

    method: Literal["rise"] = "rise"
    cells: Annotated[int, Field(ge=2, le=256)] = 7
    """Along each side."""
    keep: float = Field(0.5, gt=0, lt=1)
    """The chance that a cell stays."""


class Lime(SuperpixelMethod):
    """A weighted linear fit to images with superpixels switched off (Ribeiro et al. 2016)."""

    function = "explainee.explainers.superpixels:lime"

    method: Literal["lime"] = "lime"


class KernelShap(SuperpixelMethod):
    """The superpixels' Shapley values, by regression (Lundberg and Lee 2017)."""

    function = "explainee.explainers.superpixels:kernel_shap"

    method: Literal["kernel_shap"] = "kernel_shap"


class ShapleySampling(SuperpixelMethod):
    """The superpixels' Shapley values, from random orders (Castro et al. 2009)."""

    function = "explainee.explainers.superpixels:shapley_sampling"

    method: Literal["shapley_sampling"] = "shapley_sampling"
    samples: PositiveInt = 20
    """Orders, each of one forward pass a superpixel."""

    def passes(self, size: tuple[int, int]) -> int:
        return self.samples * self.segments

    def probes(self) -> list[NetworkMethod]:
        return [self._probe(samples=2)]


class Occlusion(NetworkMethod):
    """The fall in the score when a window takes the mean colour (Zeiler and Fergus 2014)."""

    function = "explainee.explainers.occlusion:occlusion"

    method: Literal["occlusion"] = "occlusion"
    window: PositiveInt = 32
    """In pixels."""
    stride: PositiveInt | None = None
    """In pixels. The default is half the window."""
    score: Score = "log_probability"

    @property
    def step(self) -> int:
        return self.stride or max(1, self.window // 2)

    @model_validator(mode="after")
    def _covers_every_pixel(self) -> Self:
        if self.step > self.window:
            raise ValueError("a `stride` above `window` would skip pixels. Lower it")
        return self

    def passes(self, size: tuple[int, int]) -> int:
        return math.prod(math.ceil(pixels / self.step) for pixels in size)

    def probes(self) -> list[NetworkMethod]:
        return [self.model_copy(update={"stride": self.window})]


class Cam(Float32Method):
    """The last feature maps weighted by the class's linear weights (Zhou et al. 2016)."""

    function = "explainee.explainers.activation_maps:cam"

    method: Literal["cam"] = "cam"


class GradCam(NetworkMethod):
    """Feature maps weighted by their mean gradient (Selvaraju et al. 2017)."""

    function = "explainee.explainers.activation_maps:gradcam"
    batched, use = True, "layers"

    method: Literal["gradcam"] = "gradcam"
    layer: str | None = None
    """A name from `named_modules()`. The default is the last feature map."""
    score: Score = "logit"

    def get_use(self) -> Use:
        return self.use if self.layer is None else "named_layers"


class Gradient(NetworkMethod):
    """The score's gradient at the image (Simonyan et al. 2014)."""

    function = "explainee.explainers.gradients:gradient"
    batched, use = True, "gradients"

    method: Literal["gradient"] = "gradient"
    score: Score = "log_probability"
    sign: Sign = "absolute"

    def passes(self, size: tuple[int, int]) -> int:
        return PASSES_PER_GRADIENT


class SmoothGrad(SampledMethod):
    """The mean gradient under Gaussian noise (Smilkov et al. 2017)."""

    function = "explainee.explainers.gradients:smoothgrad"
    use = "gradients"

    method: Literal["smoothgrad"] = "smoothgrad"
    samples: PositiveInt = 50
    noise: PositiveFloat = 0.15
    """Its SD, as a share of the image's range."""
    score: Score = "log_probability"
    sign: Sign = "absolute"

    def probes(self) -> list[NetworkMethod]:
        return [self._probe(samples=2)]

    def passes(self, size: tuple[int, int]) -> int:
        return PASSES_PER_GRADIENT * self.samples


class IntegratedGradients(NetworkMethod):
    """The mean gradient on the way from the mean colour (Sundararajan et al. 2017)."""

    function = "explainee.explainers.gradients:integrated_gradients"
    use = "gradients"

    method: Literal["integrated_gradients"] = "integrated_gradients"
    steps: Annotated[int, Field(ge=2, le=5000)] = 50
    score: Score = "log_probability"

    def passes(self, size: tuple[int, int]) -> int:
        return PASSES_PER_GRADIENT * self.steps

    def probes(self) -> list[NetworkMethod]:
        return [self.model_copy(update={"steps": 2})]


class DeepLift(Float32Method):
    """The change from the mean colour, passed back by the rescale rule (Shrikumar et al. 2017)."""

    function = "explainee.explainers.deeplift:deeplift"
    batched = True

    method: Literal["deeplift"] = "deeplift"
    score: Score = "log_probability"

    def passes(self, size: tuple[int, int]) -> int:
        return 2 * PASSES_PER_GRADIENT


class DeepShap(SampledMethod):
    """DeepLIFT, averaged over background images (Lundberg and Lee 2017)."""

    function = "explainee.explainers.deeplift:deep_shap"
    use = "layers"

    method: Literal["deep_shap"] = "deep_shap"
    samples: PositiveInt = 20
    background: Path | None = None
    """A folder of images. The default is smooth noise around the mean colour."""
    background_images: SkipJsonSchema[Any] = Field(None, exclude=True)  # the same, as a tensor
    score: Score = "log_probability"
    precision: Literal["float32"] = "float32"

    def passes(self, size: tuple[int, int]) -> int:
        return 2 * PASSES_PER_GRADIENT * self.samples


class Attention(Float32Method):
    """The class token's attention in a vision transformer's last block."""

    function = "explainee.explainers.attention:attention"

    method: Literal["attention"] = "attention"


class Rollout(Float32Method):
    """Attention multiplied through every block (Abnar and Zuidema 2020)."""

    function = "explainee.explainers.attention:rollout"

    method: Literal["rollout"] = "rollout"


class LearnedAttention(OwnMap):
    """The weights with which the network pools its features (Jetley et al. 2018)."""

    kinds = ("attention",)

    method: Literal["learned_attention"] = "learned_attention"


class Prototypes(OwnMap):
    """Each position's likeness to the prototypes of the class (Chen et al. 2019)."""

    kinds = ("protopnet",)

    method: Literal["prototypes"] = "prototypes"


class Counterfactual(OwnMap):
    """What a generative model changes to reach the other class (Seah et al. 2018)."""

    kinds = ("autoencoder", "style")

    method: Literal["counterfactual"] = "counterfactual"
    sign: Sign = "absolute"

    def passes(self, size: tuple[int, int]) -> int:
        return 40 * PASSES_PER_GRADIENT


class Function(Float32Method):
    """Your own explainer."""

    function = "explainee.explainers.own:own"
    use = "unmodified"

    method: Literal["function"] = "function"
    call: Entry | SkipJsonSchema[Callable[..., Any]]
    """`file.py:name`, called as name(model, image, outputs, **options)."""
    options: dict[str, Any] = Field({})
    passes_per_image: PositiveInt = 1000
    """About how many forward passes it takes, for a cluster job's time limit."""

    def passes(self, size: tuple[int, int]) -> int:
        return self.passes_per_image


class Centre(Control):
    """A Gaussian blob in the middle of the frame."""

    function = "explainee.explainers.controls:centre"

    method: Literal["centre"] = "centre"
    sd: PositiveFloat = 0.25
    """As a share of each side."""


class Edges(Control):
    """How steeply the image's colour changes."""

    function = "explainee.explainers.controls:edges"

    method: Literal["edges"] = "edges"
    blur: float = Field(2, ge=0.5, le=100)
    """The SD of the Gaussian, in pixels."""


class Random(Control):
    """Smooth noise, different for each image."""

    function = "explainee.explainers.controls:random"

    method: Literal["random"] = "random"
    cells: Annotated[int, Field(ge=2, le=4096)] = 7
    """Along each side."""
    seed: Annotated[int, Field(ge=0)] = 0


class Imported(Settings):
    """Maps made elsewhere, as `<trial>.png` or `<trial>.npy` at any resolution."""

    method: Literal["imported"] = "imported"
    folder: Path
    covers: Literal["frame", "image"] | None = None
    """What a map spans. Needed when the frame crops or pads."""


Method = NetworkMethod | Control | Imported
METHODS: dict[str, type[Method]] = {
    "bayesian_teaching": BayesianTeaching,
    "rise": Rise,
    "occlusion": Occlusion,
    "lime": Lime,
    "kernel_shap": KernelShap,
    "shapley_sampling": ShapleySampling,
    "cam": Cam,
    "gradcam": GradCam,
    "gradient": Gradient,
    "smoothgrad": SmoothGrad,
    "integrated_gradients": IntegratedGradients,
    "deeplift": DeepLift,
    "deep_shap": DeepShap,
    "attention": Attention,
    "rollout": Rollout,
    "learned_attention": LearnedAttention,
    "prototypes": Prototypes,
    "counterfactual": Counterfactual,
    "function": Function,
    "centre": Centre,
    "edges": Edges,
    "random": Random,
    "imported": Imported,
}

if TYPE_CHECKING:
    AnyMethod = Method
else:
    AnyMethod = Annotated[Union[*METHODS.values()], Field(discriminator="method")]


def method_of(options: Mapping[str, Any]) -> Method:
    """From what `model_dump` gave."""
    return METHODS[options["method"]].model_validate(options)
