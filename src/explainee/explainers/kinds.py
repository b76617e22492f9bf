"""What the explainers of each kind share. It imports no torch, so that Snakemake starts fast."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from explainee.classifiers.uses import Score, Use
from explainee.settings import Name, Settings

Sign = Literal["positive", "absolute", "both"]
PASSES_PER_GRADIENT = 3


class NetworkMethod(Settings):
    # `module:function`, called as function(network, image, outputs, options) -> a signed map,
    # or for a sampled method an `Estimate`. A batched one takes and gives several of each.
    function: ClassVar[str]
    batched: ClassVar[bool] = False
    use: ClassVar[Use] = "scores"

    method: str
    model: Name | None = None
    """One of `training.models`, to explain in place of the study's."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """`auto` takes bfloat16 where the hardware has it and a test map survives it."""
    sign: Sign = "positive"
    """What people see: evidence for the class, its size either way, or both signs on one scale."""

    def get_use(self) -> Use:
        """Return what the method needs of the network with these options."""
        return self.use

    def passes(self, size: tuple[int, int]) -> int:
        """Forward passes an image, for a job's time limit."""
        return 1

    def probes(self) -> list[NetworkMethod]:
        """Cheap versions that show what low precision does to the map."""
        return [self]


class SampledMethod(NetworkMethod):
    counted_by: ClassVar[str] = "samples"  # the option that says how many

    seed: Annotated[int, Field(ge=0)] = 0
    max_error: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Stop early once the map's Monte Carlo error, 1 − r, is this small."""

    @property
    def most_samples(self) -> int:
        return int(getattr(self, self.counted_by))

    def passes(self, size: tuple[int, int]) -> int:
        return self.most_samples

    def _probe(self, **options: Any) -> NetworkMethod:
        return self.model_copy(update={"max_error": None, **options})


class MaskMethod(SampledMethod):
    counted_by = "masks"

    masks: PositiveInt = 1000
    score: Score = "probability"
    sign: Literal["both"] = "both"  # only differences between pixels mean anything
    estimator: Literal["guided", "plain"] = "guided"
    """`guided` converges to the same map as the `plain` mean, in fewer masks."""

    def probes(self) -> list[NetworkMethod]:
        # One mask can carry all the probability, and hide the others' errors. Logs weigh them all.
        scores = enumerate([self.score, "log_probability"])
        return [self._probe(masks=32, estimator="plain", seed=n, score=one) for n, one in scores]


class SuperpixelMethod(SampledMethod):
    samples: PositiveInt = 1000
    segments: Annotated[int, Field(ge=2, le=2000)] = 50
    """About how many superpixels."""
    score: Score = "probability"

    def probes(self) -> list[NetworkMethod]:
        return [self._probe(samples=3 * self.segments)]

    @model_validator(mode="after")
    def _decides_every_segment(self) -> Self:
        if self.passes((0, 0)) < 2 * self.segments:
            raise ValueError("too few `samples` for so many `segments`. Raise or lower one")
        return self


class Float32Method(NetworkMethod):
    """A method that checks its own sums, reads layers or runs the user's code."""

    use: ClassVar[Use] = "layers"

    precision: Literal["float32"] = "float32"


class OwnMap(Float32Method):
    """A map that a trained model draws itself."""

    function = "explainee.explainers.own:models_own"
    use = "anything"
    kinds: ClassVar[tuple[str, ...]]


class Control(Settings):
    # `module:function`, called as function(image, options) -> a raw 2-D map.
    function: ClassVar[str]

    method: str
