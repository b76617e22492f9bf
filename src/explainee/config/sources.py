"""The blocks of the configuration that say how to read a user's files, and what to exclude."""

import io
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
    StringConstraints,
    field_validator,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from explainee.exports.formats import EXPORTS
from explainee.files.names import PLACEHOLDER, files_in
from explainee.files.text import UTF8
from explainee.regions.formats.listing import ANNOTATIONS
from explainee.settings import Settings
from explainee.stimuli.classes import plain

FAILED = "failed_checks"  # how many attention checks a row's participant failed
STIMULI_COLUMN = "explainee_stimuli"  # in a study kit's export: a digest of what was shown
CONDITIONS = ("control", "explanation")
RESPONSE_ROLES = ("participant", "condition", "trial", "response", "time", FAILED)
ORDER_ROLES = ("choices", "left", "right")
COUNT_ROLES = ("chose_ai", "chose_truth", "fidelity", "n")
DRAWING_ROLES = ("participant", "trial", "label", "points")
SCORING = re.compile(r"(in)?correct|accuracy|.*\.corr", re.IGNORECASE)


def conditions(shown: Sequence[str] = ()) -> dict[str, str]:
    """By its plain name. The first explainer shown is the explanation, and the rest add arms."""
    arms = {plain(name): name if place else "explanation" for place, name in enumerate(shown)}
    return arms | {name: name for name in CONDITIONS}


def _text_encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError, ValueError:
        raise ValueError("this is no encoding. Write one like cp1252 or utf-16") from None
    return name


def _one_of(names: Collection[str]) -> Any:
    def known(name: str) -> str:
        if name not in names:
            raise ValueError(f"write one of {', '.join(names)}")
        return name

    return AfterValidator(known)


def _wrap_in_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


Encoding = Annotated[str, AfterValidator(_text_encoding)]
Several = Annotated[list[str], BeforeValidator(_wrap_in_list)]
PixelValue = Annotated[str, StringConstraints(pattern=r"^\d+((, ?\d+){2})?$")]
DRAWING_FORMATS = ("table", "jspsych", *ANNOTATIONS)


class Source(Settings):
    file: Path
    """A file, or a folder of them."""
    format: str
    values: dict[str, dict[str, str]] = Field({})
    """For a role such as `condition`, what the file's values mean: `{A: control}`."""
    encoding: Encoding | None = None
    """Of this file, if it is not the study's."""
    alias: SkipJsonSchema[str | None] = None  # set for each of several sources

    @property
    def public_name(self) -> str:
        """Its name in the results. One of several files can be named after a participant."""
        return self.alias or str(self.file)

    @property
    def codec(self) -> str:
        return self.encoding or UTF8

    @property
    def is_utf8(self) -> bool:
        """Whether its program always writes that, whatever the study's tables are in."""
        return self.format in ("jspsych", *ANNOTATIONS)

    def files(self) -> list[Path]:
        return files_in(self.file, (ANNOTATIONS.get(self.format) or EXPORTS[self.format]).suffixes)


class Export(Source):
    columns: dict[str, str] = Field({})
    """The column of each role. `{trial}` or `{condition}` in a name makes the table wide."""
    where: dict[str, Several] = Field({})
    """Only the rows that have one of these values in each of these columns."""
    sheet: str | None = None
    """Of a workbook in which several could be meant."""

    def check_roles(self, roles: Collection[str]) -> None:
        if unknown := [role for role in (*self.columns, *self.values) if role not in roles]:
            raise ValueError(f"there is no role `{unknown[0]}`. Write one of {', '.join(roles)}")
        patterns = [name for name in self.columns.values() if "{" in name]
        said = [frozenset(PLACEHOLDER.findall(name)) & {"trial", "condition"} for name in patterns]
        if len(set(said)) > 1 or any(len(said[0]) != name.count("{") for name in patterns):
            raise ValueError(
                "a column's name can hold `{trial}` and `{condition}`, once each. "
                "Give all such names the same ones"
            )


class ResponseExport(Export):
    format: Annotated[str, _one_of(EXPORTS)] = Field(
        "table", json_schema_extra={"enum": [*EXPORTS]}
    )
    condition: str | None = None
    """Of every response in the file, if no column gives it."""
    time_unit: Literal["ms", "s"] | None = None
    """The default is `s` for PsychoPy and Qualtrics, and otherwise `ms`."""

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        counted = self.format == "counts"
        self.check_roles(
            ("condition", "trial", *COUNT_ROLES) if counted else RESPONSE_ROLES + ORDER_ROLES
        )
        if ("left" in self.columns) != ("right" in self.columns):
            raise ValueError("name both `left` and `right`, or neither")
        usual = EXPORTS[self.format].columns
        barred = {
            name.casefold()
            for role in ("participant", "response")
            for name in (self.columns.get(role, role), *usual.get(role, ()))
        }
        if found := [n for n in self.where if n.casefold() in barred or SCORING.fullmatch(n)]:
            raise ValueError(
                f"`where` cannot choose by `{found[0]}`, which could pick out the outcome. "
                "Declare a rule under `exclude`"
            )
        return self


class Regions(Source):
    pattern: str = "{image}/{label}"
    """For masks: their paths below the folder, without the suffix."""
    inside: Annotated[list[PixelValue], BeforeValidator(_wrap_in_list)] = Field([])
    """For masks of one class: the grey levels, palette indices or `r,g,b` colours of the object."""
    attribute: str | None = None
    """For VIA: the attribute that holds the class, if there are several."""

    @field_validator("pattern")
    @classmethod
    def _names_an_image(cls, pattern: str) -> str:
        said = PLACEHOLDER.findall(pattern)
        known = set(said) & {"participant", "image", "trial", "label"}
        if len(known) != len(said) or len(known & {"image", "trial"}) != 1:
            raise ValueError(
                "write `{image}` or `{trial}`, and if they apply `{label}` and `{participant}`"
            )
        return pattern


class Annotations(Regions):
    format: Annotated[str, _one_of(ANNOTATIONS)] = Field(
        "coco", json_schema_extra={"enum": [*ANNOTATIONS]}
    )
    covers: Literal["image", "stored"] = "image"
    """What was drawn on: the image as it is displayed, or as stored, before its EXIF turn."""


class DrawingExport(Export, Regions):
    format: Annotated[str, _one_of(DRAWING_FORMATS)] = Field(
        "table", json_schema_extra={"enum": [*DRAWING_FORMATS]}
    )
    covers: Literal["image", "stored", "frame"] = "image"
    """What was drawn on: the image as displayed; as stored, before its EXIF turn; or the frame."""
    size: tuple[PositiveInt, PositiveInt] | Literal["image"] | None = None
    """The width and height at which that was shown, if the file does not say."""

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        self.check_roles((*DRAWING_ROLES, FAILED))
        if self.format in ANNOTATIONS and (self.columns or self.where):
            raise ValueError(f"{self.format} has no columns. Remove `columns` and `where`")
        if self.format == "jspsych" and not self.size:
            raise ValueError(
                "a sketchpad does not save its size. Give that of its background picture as "
                "`size: [width, height]`, or `size: image` if that was the original"
            )
        return self


class Attention(Settings):
    answers: dict[str, str] = Field({})
    """Each check's id, and its right answer. Without them, the column `failed_checks` counts."""
    most_failed: Annotated[int, Field(ge=0)] = 0

    @property
    def reason(self) -> str:
        most = self.most_failed
        return (
            f"failed more than {most} of the attention checks"
            if most
            else "failed an attention check"
        )


class Exclude(Settings):
    """No rule looks at agreement with the AI, which is the outcome."""

    duplicates: Literal["later", "participant"] | None = None
    """For a trial answered twice: leave out the later answer, or the participant."""
    both_conditions: bool = False
    """Participants who took part in both."""
    fewest_answers: PositiveInt | None = None
    """Participants who answered fewer trials."""
    attention: Attention | None = None
    fastest_median_ms: Annotated[float, Field(gt=0)] | None = None
    """Participants whose median time is below this."""
    fastest_ms: Annotated[float, Field(gt=0)] | None = None
    """Responses that took less."""
    slowest_ms: Annotated[float, Field(gt=0)] | None = None
    smallest_drawing: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Drawings that cover less than this share of the frame. "Not visible" stays."""
    largest_drawing: Annotated[float, Field(gt=0, lt=1)] | None = None

    @property
    def needs_times(self) -> bool:
        return bool(self.fastest_median_ms or self.fastest_ms or self.slowest_ms)

    @property
    def counts_failures(self) -> bool:
        return bool(self.attention and not self.attention.answers)

    @property
    def of_drawings(self) -> bool:
        return bool(self.smallest_drawing or self.largest_drawing)

    @property
    def of_participants(self) -> bool:
        rules = self.both_conditions, self.fewest_answers, self.attention, self.needs_times
        return any(rules) or self.duplicates == "participant"
