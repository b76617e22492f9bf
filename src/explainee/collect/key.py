"""The kit's key: what each step of each list means. It never reaches a browser."""

from pathlib import Path
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError
from pydantic_core import to_json

from explainee.collect.options import Completion
from explainee.collect.schedules import DRAWING, Schedule, Step
from explainee.collect.shapes import encloses_only
from explainee.errors import InputError
from explainee.regions.rasterize import union_mask
from explainee.stimuli.frame import Frame, Size

FORMAT = 1
MOST_REGIONS, MOST_POINTS = 30, 500
DECIMALS = 4

Count = Annotated[int, Field(ge=0, le=10**10)]
Region = Annotated[
    list[tuple[FiniteFloat, FiniteFloat]], Field(min_length=3, max_length=MOST_POINTS)
]


class Answer(BaseModel):
    """As a browser sends it. Regions are in pixels of the frame."""

    model_config = ConfigDict(extra="forbid", strict=True)
    step: Count
    time: Count  # in milliseconds
    mistakes: Count | None = None
    choice: Annotated[int, Field(ge=0, le=1)] | None = None
    regions: Annotated[list[Region], Field(max_length=MOST_REGIONS)] | None = None


class Meaning(NamedTuple):
    """An answer in the study's own terms."""

    step: int
    kind: str
    subject: str
    label: str  # the class that was chosen, or drawn
    regions: str | None  # JSON, in pixels of the original image
    mistakes: int  # in the quiz, or 1 for a failed check
    time: int


class Key(BaseModel):
    format: int = FORMAT
    name: str
    stimuli: str  # a digest of all that people are shown of the trials
    build: str = ""  # a digest of the stimuli and the plan, which JATOS's records name
    frame: Frame
    sizes: dict[str, Size]  # of each trial's original image
    drawers_task: str  # the secret in the drawers' link
    completion: Completion
    warnings: list[str] = []
    lists: dict[str, Schedule]  # by name, in the order of assignment

    @classmethod
    def read(cls, kit: Path) -> Self:
        path, remedy = kit / "key.json", "Build the kit with `explainee run study_kit`."
        try:
            key = cls.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            raise InputError(f"There is no {path}. {remedy}") from None
        except ValidationError:
            raise InputError(f"{path} is damaged, or of another version. {remedy}") from None
        if key.format > FORMAT:
            raise InputError(f"{path} was written by a later explainee. Upgrade this one.")
        return key

    def lists_of(self, draws: bool) -> list[str]:
        return [name for name, one in self.lists.items() if (one.arm == DRAWING) == draws]

    def meaning(self, list_name: str, answer: Answer) -> Meaning:
        arm, steps = self.lists[list_name]
        if answer.step >= len(steps):
            raise InputError(f"its list has no step {answer.step}")
        step = steps[answer.step]
        wanted = "mistakes" if step.kind == "quiz" else "regions" if arm == DRAWING else "choice"
        given = [n for n in ("mistakes", "regions", "choice") if getattr(answer, n) is not None]
        if given != [wanted]:
            raise InputError(f"step {answer.step} is answered by `{wanted}` alone")
        found = Meaning(answer.step, *step[:2], "", None, answer.mistakes or 0, answer.time)
        if answer.regions is not None:
            return self._drawn(found, step, answer.regions)
        if answer.choice is not None:
            label = step.labels[answer.choice]
            failed = step.kind == "check" and label != step.subject
            return found._replace(label=label, mistakes=int(failed))
        return found

    def _drawn(self, found: Meaning, step: Step, regions: list[Region]) -> Meaning:
        polygons, size = [np.array(one) for one in regions], self.frame.size
        if any(((one < 0) | (one > size)).any() for one in polygons):
            raise InputError("a point lies outside the picture")
        failed = step.kind == "check" and not encloses_only(
            step.subject, union_mask(polygons, size)
        )
        if step.kind == "trial":
            original = self.sizes[step.subject]
            polygons = [self.frame.original_points(one, original) for one in polygons]
        points = to_json([one.round(DECIMALS).tolist() for one in polygons]).decode()
        return found._replace(label=step.labels[0], regions=points, mistakes=int(failed))
