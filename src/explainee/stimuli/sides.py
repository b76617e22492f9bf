"""Which trial an export's cell means, and which of its two classes a label means."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Literal

import pandas as pd

from explainee.errors import InputError, quoted
from explainee.files.names import ImageNames, folded
from explainee.stimuli.classes import Classes, plain
from explainee.stimuli.images import SUFFIXES, Picture
from explainee.stimuli.task import VERIFICATION_ANSWERS, get_task

Side = Literal["truth", "foil"]
SIDES: tuple[Side, Side] = ("truth", "foil")
IMAGE_SOURCE = re.compile(r"""\bsrc=["']?([^"'<>=]+)""")  # in a stimulus that is HTML


def pictures(trials: pd.DataFrame) -> dict[str, Picture]:
    columns = (trials[name].tolist() for name in ("image", "width", "height", "orientation"))
    return {name: Picture((w, h), turn) for name, w, h, turn in zip(*columns, strict=True)}


def get_drawn_sides(trials: pd.DataFrame) -> tuple[Side, ...]:
    return ("truth",) if get_task(trials) == "verification" else SIDES


class Sides:
    def __init__(self, trials: pd.DataFrame, classes: Classes | None = None) -> None:
        self._rows = {trial["trial"]: trial for trial in trials.to_dict("records")}
        self._classes, self._pictures = classes, pictures(trials)
        self.is_verification = get_task(trials) == "verification"
        self._sides = get_drawn_sides(trials)
        self._on_image, self._folded = defaultdict(list), defaultdict(list)
        for trial, row in self._rows.items():
            self._on_image[row["image"]].append(trial)
            self._folded[folded(trial)].append(trial)
        self._images = ImageNames(self._on_image, SUFFIXES)
        self._named_after_trials = ImageNames((f"{trial}.png" for trial in self._rows), SUFFIXES)
        # An export repeats a few spellings in many rows.
        self.trials: Callable[[str], list[str]] = cache(self._trials)
        self.image = cache(self._image)
        self.of = cache(self._side)

    def picture(self, trial: str) -> Picture:
        return self._pictures[self._rows[trial]["image"]]

    def get_explainer(self, trial: str) -> str | None:
        """Return the trial's value of the column `explainer`, if the table has one."""
        return self._rows[trial].get("explainer")

    def parse_response(self, trial: str, response: str) -> Side:
        if not self.is_verification:
            return self.of(trial, response)
        if side := VERIFICATION_ANSWERS.get(plain(response)):
            return side
        raise InputError(
            f"the response {quoted(response)} is neither yes nor no. Write one of those, or "
            "translate it under `values.response`"
        )

    def on(self, image: str) -> list[str]:
        return self._on_image[image]

    def knows(self, cell: str) -> bool:
        try:
            return bool(self.trials(cell))
        except InputError:  # it could be several, which whoever asks for them is told
            return True

    def trial(self, cell: str) -> str:
        first, *others = self.trials(cell)
        if others:
            raise InputError(
                f"{quoted(cell)} is the image of trials {first!r} and {others[0]!r}. Give the id"
            )
        return first

    def of_any(self, trials: Sequence[str], label: str) -> dict[str, Side]:
        """The label's side in those of the trials that have it."""
        if len(trials) > 1:
            found = {}
            for trial in trials:
                with suppress(InputError):
                    found[trial] = self.of(trial, label)
            if found:
                return found
        return {trials[0]: self.of(trials[0], label)}

    def _trials(self, cell: str) -> list[str]:
        """By id, or by a picture's path: that of their image, or one named after the id."""
        if cell in self._rows:
            return [cell]
        if len(found := self._folded.get(folded(cell), [])) == 1:
            return found
        if not any(suffix in cell.lower() for suffix in SUFFIXES):
            return []
        if sources := IMAGE_SOURCE.findall(cell):
            return sorted({trial for source in sources for trial in self.trials(source)})
        image, named = self._images.find(cell), self._named_after(cell)
        if image and named and named not in self.on(image):
            raise InputError(
                f"{quoted(cell)} could mean trial {named!r}, or the image of trial "
                f"{self.on(image)[0]!r}. Give the id"
            )
        return [named] if named else self.on(image) if image else []

    def _image(self, written: str) -> str | None:
        if image := self._images.find(written):
            return image
        trial = self._named_after(written)
        return trial and str(self._rows[trial]["image"])

    def _named_after(self, path: str) -> str | None:
        found = self._named_after_trials.find(path)
        return found and found.removesuffix(".png")

    def _side(self, trial: str, label: str) -> Side:
        row, wanted = self._rows[trial], plain(label)
        spellings: list[tuple[str, dict[Side, str]]] = [
            (wanted, {side: plain(row[side]) for side in self._sides}),
            (wanted, {side: plain(row[f"{side}_name"]) for side in self._sides}),
            (self._id(label), {side: self._id(row[side], True) for side in self._sides}),
            (wanted, {side: side for side in self._sides}),
        ]
        both = False
        for given, own in spellings:
            sides = [side for side in self._sides if given and own[side] == given]
            if len(sides) == 1:
                return sides[0]
            both |= bool(sides)
        if self.is_verification:
            raise InputError(
                f"{quoted(label)} is not the class of trial {trial!r}, and a verification study "
                f"has no foil. Write {row['truth']!r}, or remove the row"
            )
        raise InputError(
            f"{quoted(label)} names {'both classes' if both else 'neither class'} of trial "
            f"{trial!r}. Write {row['truth']!r} or {row['foil']!r}"
        )

    def _id(self, label: str, trusted: bool = False) -> str:
        # Between two classes, 0 and 1 could as well be buttons, or right and wrong.
        if self._classes and (trusted or not label.isdigit() or len(self._classes.choices()) > 2):
            with suppress(InputError):
                return self._classes.id(label)
        return ""
