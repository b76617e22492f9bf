"""All that a participant's browser receives.

A guesser's list holds two names a trial and nothing that tells them apart. A drawer's prompts do
tell, so every list and picture has a name that cannot be guessed, and nothing lists the names.
"""

import hmac
import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from explainee.collect.key import MOST_POINTS, MOST_REGIONS
from explainee.collect.schedules import DRAWING, SHAPES, Schedule, Step
from explainee.collect.shapes import shape_map, shapes_picture
from explainee.collect.text import WEB, Text, filled, shown_names
from explainee.files.digests import canonical
from explainee.progress import progress
from explainee.report.gallery import Arrays, overlay
from explainee.report.html import templates
from explainee.seeds import generator_for
from explainee.stimuli.frame import Size

NAME_LENGTH = 24
ONLY_IN_LISTS = ("control", "explanation", "guessing", "drawing", "classes", "debrief")


@dataclass(frozen=True)
class Stimuli:
    trials: pd.DataFrame
    frames: Arrays
    maps: Mapping[str, Arrays]  # by condition
    digest: str

    @property
    def size(self) -> Size:
        height, width = next(iter(self.frames.values())).shape[:2]
        return width, height


def secret_name(secret: str, *about: object) -> str:
    return hmac.digest(secret.encode(), canonical(about).encode(), "sha256").hex()[:NAME_LENGTH]


def write_page(folder: Path, settings: Mapping[str, Any], jspsych: Path) -> None:
    shutil.copy(jspsych, folder / "jspsych.js")
    shutil.copy(WEB / "study.css", folder)
    for name, text in page_files("server", settings).items():
        (folder / name).write_text(text, encoding="utf-8")


def page_settings(name: str, text: Text, size: Size, minutes: Mapping[str, int]) -> dict[str, Any]:
    return {
        "study": name,
        "text": {key: words for key, words in text.items() if key not in ONLY_IN_LISTS},
        "aspect": size[0] / size[1],
        "minutes": minutes,
        "limits": {"regions": MOST_REGIONS, "points": MOST_POINTS},
    }


def page_files(host: str, settings: Mapping[str, Any]) -> dict[str, str]:
    """The two files that differ between hosts."""
    parts = ("screens", "lasso", "visit", f"host-{host}", "study")
    scripts = [*["jatos.js"] * (host == "jatos"), "jspsych.js", "study.js"]
    page = templates(WEB).get_template("index.html").render(settings=settings, scripts=scripts)
    code = "\n".join((WEB / f"{part}.js").read_text(encoding="utf-8") for part in parts)
    return {"index.html": page, "study.js": f'"use strict";\n\n{code}'}


class ListWriter:
    def __init__(self, folder: Path, stimuli: Stimuli, text: Text, secret: str) -> None:
        self._folder, self._stimuli, self._text, self._secret = folder, stimuli, text, secret
        self._trials = stimuli.trials.set_index("trial").to_dict("index")
        self._names, self._size = shown_names(stimuli.trials, text), stimuli.size
        self._source = cache(self._write_picture)

    def write(self, schedules: Sequence[Schedule]) -> dict[str, Schedule]:
        """Returns them by name. A list keeps its name when the wording or other lists change."""
        for name in ("lists", "pictures"):
            (self._folder / name).mkdir(parents=True)
        named: dict[str, Schedule] = {}
        places: dict[str, int] = {}
        for schedule in progress(schedules, "lists"):
            places[schedule.arm] = place = places.get(schedule.arm, -1) + 1
            name = secret_name(self._secret, place, schedule)
            content = json.dumps(self._list(schedule, name), ensure_ascii=False)
            (self._folder / f"lists/{name}.json").write_text(content, encoding="utf-8")
            named[name] = schedule
        return named

    def _list(self, schedule: Schedule, name: str) -> dict[str, Any]:
        text, (arm, steps) = self._text, schedule
        words = text[arm if arm in ("control", DRAWING) else "explanation"]
        order = generator_for(name).permutation(len(words["answers"])).tolist()
        quiz = {"instructions": words["instructions"], "words": words["question"]}
        quiz |= {"choices": [words["answers"][n] for n in order], "expected": order.index(0)}
        screen = self._drawing if arm == DRAWING else self._guess
        screens = [quiz, *(screen(step, arm, words) for step in steps[1:])]
        screens[1]["preface"], screens[1 + len(SHAPES)]["preface"] = text["practice"], text["begin"]
        labels = {"keys": text["guessing"]["keys"]}
        if arm == DRAWING:
            labels = {key: words[key] for key in ("undo", "not_visible")} | {"next": text["next"]}
        return {"screens": screens, "labels": labels, "debrief": text["debrief"]}

    def _guess(self, step: Step, arm: str, words: Text) -> dict[str, Any]:
        names, prompt = self._names if step.kind == "trial" else self._text, words["prompt"]
        if step.kind == "check":
            prompt = filled(self._text["guessing"], "check", names[step.subject])
        pictures = [self._picture(step)]
        if arm != "control":
            source = self._source(step.kind == "trial", step.subject, arm)
            pictures.append({"src": source, "alt": "", "caption": words["map"]})
        return {"words": prompt, "pictures": pictures, "choices": [names[n] for n in step.labels]}

    def _drawing(self, step: Step, arm: str, words: Text) -> dict[str, Any]:
        (label,) = step.labels
        if step.kind == "trial":
            is_there = label == self._trials[step.subject]["truth"]
            prompt = filled(words, "object" if is_there else "attended", self._names[label])
        else:
            prompt = filled(words, "check" if step.kind == "check" else "object", self._text[label])
        return {"words": prompt, "pictures": [self._picture(step)]}

    def _picture(self, step: Step) -> dict[str, str]:
        image = self._trials[step.subject]["image"] if step.kind == "trial" else ""
        return {"src": self._source(step.kind == "trial", image, ""), "alt": self._text["picture"]}

    def _write_picture(self, of_a_trial: bool, subject: str, arm: str) -> str:
        """With an `arm`, the map that it sees over the image. Without, `subject` is an image."""
        pixels: NDArray[Any]
        if of_a_trial:
            pixels = self._stimuli.frames[self._trials[subject]["image"] if arm else subject]
            pixels = overlay(pixels, self._stimuli.maps[arm][subject]) if arm else pixels
        else:
            pixels = shapes_picture(self._size)
            pixels = overlay(pixels, shape_map(subject, self._size)) if arm else pixels
        name = secret_name(self._secret, self._stimuli.digest, of_a_trial, subject, arm)
        source = f"pictures/{name}.jpg"
        Image.fromarray(pixels).save(self._folder / source, quality=95, subsampling=0)
        return source
