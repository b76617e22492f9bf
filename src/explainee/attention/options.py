"""The options of the tests of attention."""

from typing import Annotated

from pydantic import Field

from explainee.settings import Settings

PAIRS = ("attention_gradient", "attention_loo", "gradient_loo")
ENCODERS = ("bilstm", "average")


class Probes(Settings):
    permutations: Annotated[int, Field(ge=1, le=10_000)] = 100
    adversaries: Annotated[int, Field(ge=1, le=20)] = 5
    steps: Annotated[int, Field(ge=1, le=10_000)] = 500
    """Of each adversary's search."""
    epsilon: Annotated[float, Field(gt=0, lt=1)] = 0.01
    """The most that an adversary may change the output, in total variation distance."""
