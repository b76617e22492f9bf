"""The table of audits and their options. It imports no torch, so that Snakemake starts fast."""

from typing import Annotated, ClassVar, Literal, NamedTuple

from pydantic import Field, PositiveInt

from explainee.attention.options import Probes
from explainee.explainers.kinds import Control, OwnMap
from explainee.explainers.methods import Centre, Edges, Imported, Method, Random
from explainee.settings import Settings

PASSES_PER_ATTACK_STEP, PASSES_TO_TEST_ATTENTION = 20, 300
CONTROLS: dict[str, Control] = {"centre": Centre(), "edges": Edges(), "random": Random()}


class Line(NamedTuple):
    """An explainer on a measure's worse side of it fails. The lines are ours: papers go by eye."""

    test: str  # as the report names it
    at: float = 0.5
    only_below: tuple[str, float] | None = None  # another measure, and its limit


class Measure(NamedTuple):
    label: str
    higher_is_better: bool
    signed: bool = False  # it can be below 0
    line: Line | None = None


class Audit(Settings):
    # `module:function`, called as function(subject, cases, options). It yields a row a case.
    function: ClassVar[str]
    measures: ClassVar[dict[str, Measure]]
    explains_again: ClassVar[bool] = True  # which an imported map cannot

    images: PositiveInt | None = None
    """How many, chosen by seed. `null` takes all."""

    def passes(self, explaining: int) -> int:
        """Forward passes an image, given those of one map."""
        return 2 * explaining

    def suits(self, method: Method | None) -> bool:
        """None stands for imported maps."""
        return not (self.explains_again and (method is None or type(method) is Imported))


class Deletion(Audit):
    """Deletion and insertion (Petsiuk et al. 2018)."""

    function = "explainee.audits.deletion:deletion"
    measures: ClassVar[dict[str, Measure]] = {
        "faithfulness": Measure("Insertion less deletion", True, signed=True),
        "insertion": Measure("Insertion", True),
        "deletion": Measure("Deletion", False),
    }
    explains_again = False

    steps: Annotated[int, Field(ge=2, le=10_000)] = 16
    precision: Literal["auto", "float32", "bfloat16"] = "auto"

    def passes(self, explaining: int) -> int:
        return 2 * self.steps


class Randomisation(Audit):
    """A map should change when the weights are scrambled (Adebayo et al. 2018)."""

    function = "explainee.audits.randomisation:randomisation"
    measures: ClassVar[dict[str, Measure]] = {
        "scrambled_head": Measure("|ρ|, head scrambled", False),
        "scrambled_all": Measure("|ρ|, all scrambled", False, line=Line("randomisation")),
    }

    images: PositiveInt | None = 8


class Fragility(Audit):
    """How far an invisible change moves the top of a map (Ghorbani, Abid and Zou 2019)."""

    function = "explainee.audits.fragility:fragility"
    measures: ClassVar[dict[str, Measure]] = {
        "noise_overlap": Measure("Top kept under noise", True, line=Line("noise")),
        "attack_overlap": Measure("Top kept under attack", True, line=Line("attack")),
    }

    images: PositiveInt | None = 5
    radius: Annotated[float, Field(gt=0, le=255)] = 8
    """The most that a colour changes, of 255."""
    steps: Annotated[int, Field(ge=1, le=10_000)] = 20
    """Each is a sixteenth of the radius."""

    def passes(self, explaining: int) -> int:
        return 2 * explaining + PASSES_PER_ATTACK_STEP * self.steps


class LogitShift(Audit):
    """Make the map show a picture while no probability changes (Srinivas and Fleuret 2021)."""

    function = "explainee.audits.logit_shift:logit_shift"
    measures: ClassVar[dict[str, Measure]] = {
        # A map that did not change can resemble the picture by itself.
        "forged": Measure(
            "r with a planted picture",
            False,
            signed=True,
            line=Line("logit shift", only_below=("unshifted", 0.9)),
        ),
        "unshifted": Measure("r with the true map", True, signed=True),
    }

    images: PositiveInt | None = 3

    def suits(self, method: Method | None) -> bool:
        return super().suits(method) and not isinstance(method, OwnMap)  # which reads no logit


class AttentionTests(Audit, Probes):
    """Whether the class token's attention explains (Jain and Wallace 2019)."""

    function = "explainee.audits.attention:attention_tests"
    measures: ClassVar[dict[str, Measure]] = {
        "tau_attention_gradient": Measure("τ, attention with gradient", True, signed=True),
        "tau_attention_loo": Measure("τ, with leave-one-out", True, signed=True),
        "tau_gradient_loo": Measure("τ of those two", True, signed=True),
        "permuted_tvd": Measure("Change when shuffled", True),
        "adversarial_jsd": Measure("Adversary’s JSD", False),
    }

    images: PositiveInt | None = 8

    def passes(self, explaining: int) -> int:
        return PASSES_TO_TEST_ATTENTION

    def suits(self, method: Method | None) -> bool:
        return method is not None and method.method == "attention"


AUDITS: dict[str, type[Audit]] = {
    "deletion": Deletion,
    "randomisation": Randomisation,
    "fragility": Fragility,
    "logit_shift": LogitShift,
    "attention": AttentionTests,
}
# These need the outlines and no network, so every map gets them.
OF_OUTLINES = {
    "pointing": Measure("Peak in the outline", True),
    "mass_inside": Measure("Mass in the outline", True),
}


def measures() -> dict[str, Measure]:
    return {
        name: one for kind in AUDITS.values() for name, one in kind.measures.items()
    } | OF_OUTLINES
