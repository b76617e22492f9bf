"""The words that participants read: ours, with the researcher's own laid over them."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from explainee.errors import InputError, refuse
from explainee.files.text import read_yaml
from explainee.stimuli.classes import plain
from explainee.stimuli.sides import SIDES

WEB = Path(__file__).with_name("web")
DEFAULT_TEXT = WEB / "text.yaml"
PLACEHOLDER = re.compile(r"\{\w+\}")
TO_FILL_IN = re.compile(r"\[Add .*\]")
UNFINISHED_CONSENT = (
    "The consent page lacks your name, contact and ethics approval, so recruited people can join "
    "only a pilot. Edit a copy of the kit's text.yaml, and name it as `study_kit.text`."
)

Text = dict[str, Any]


def read_wording(path: Path | None) -> Text:
    text = read_yaml(DEFAULT_TEXT, as_text=True)
    if path:
        refuse([f"{path}, {fault}." for fault in _laid_over(text, read_yaml(path, as_text=True))])
    return dict(text)


def is_unfinished(text: Text) -> bool:
    return bool(TO_FILL_IN.search(text["consent"]))


def has_unfinished_consent(site: Path) -> bool:
    """Read the consent text from a built site, which embeds it as JSON."""
    page = (site / "index.html").read_text(encoding="utf-8")
    settings = page.partition('type="application/json">')[2].partition("</script>")[0]
    return is_unfinished(json.loads(settings)["text"])


def _laid_over(ours: Text, theirs: Any, prefix: str = "") -> Iterator[str]:
    """Changes `ours`, and yields the faults of `theirs`."""
    if not isinstance(theirs, dict):
        yield f"`{prefix[:-1] or 'its top'}`: give a block of keys and values"
        return
    for key, given in theirs.items():
        place, default = f"{prefix}{key}", ours.get(key, "")
        if key not in ours and prefix != "classes.":
            yield f"`{place}`: unknown key. Write one of {', '.join(ours)}"
        elif isinstance(default, dict):
            yield from _laid_over(default, given, f"{place}.")
        elif fault := _fault(place, default, given):
            yield f"`{place}`: {fault}"
        else:
            ours[key] = given


def _fault(place: str, default: str | list[str], given: Any) -> str:
    if isinstance(default, list):
        whole = isinstance(given, list) and all(one and isinstance(one, str) for one in given)
        return "" if whole and len(set(given)) == len(given) > 1 else "list two or more answers"
    if not isinstance(given, str) or not given.strip():
        return "give some text. Put it in quotes if it starts with a bracket"
    if place == "direction" and given not in ("ltr", "rtl"):
        return "write ltr or rtl"
    allowed, used = (set(PLACEHOLDER.findall(one)) for one in (default, given))
    if strange := used - allowed:
        return f"{strange.pop()} would be shown as it is. Remove it"
    return "keep {name}, where the class goes" if "{name}" in allowed - used else ""


def shown_names(trials: pd.DataFrame, text: Text) -> dict[str, str]:
    """What each class of the trials is called on the screen."""
    given = {plain(label): name for label, name in text["classes"].items()}
    own = {row[side]: row[f"{side}_name"] for row in trials.to_dict("records") for side in SIDES}
    if strangers := set(given) - {plain(label) for pair in own.items() for label in pair}:
        raise InputError(
            f"The study's text, `classes`: no trial has the class {min(strangers)!r}. Correct it."
        )
    names = {
        label: given.get(plain(label)) or given.get(plain(name)) or name.replace("_", " ")
        for label, name in own.items()
    }
    pairs = Counter(zip(trials["truth"], trials["foil"], strict=True))
    refuse(
        [
            f"The classes {one!r} and {other!r} share a trial, and both would be shown as "
            f"{names[one]!r}. Write a file with `classes: {{{one!r}: another name}}`, and name it "
            "as `study_kit.text`."
            for one, other in pairs
            if plain(names[one]) == plain(names[other])
        ]
    )
    return names


def filled(words: Mapping[str, str], key: str, name: str) -> str:
    return words[key].replace("{name}", name)
