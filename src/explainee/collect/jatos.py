"""The study as JATOS archives."""

import json
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from explainee.collect.key import Key
from explainee.collect.site import page_files, secret_name
from explainee.collect.text import is_unfinished

WORKER_TYPES = ["Jatos", "GeneralSingle", "PersonalSingle"]  # the last two run once in a browser


def write_jatos(path: Path, site: Path, key: Key, settings: Mapping[str, Any], task: str) -> None:
    """Guessers and drawers get a study each, since JATOS serves every file to all in a study."""
    lists, draws = key.lists_of(task == "drawing"), task == "drawing"
    identity = secret_name(key.stimuli, key.name, task)
    folder = f"explainee_{task}_{identity[:8]}"

    def entry(part: str, title: str) -> dict[str, Any]:
        return {"uuid": str(uuid.uuid5(uuid.NAMESPACE_OID, identity + part)), "title": title}

    component = entry("component", task) | {"htmlFilePath": "index.html", "reloadable": True}
    batch = entry("batch", "Default") | {"allowedWorkerTypes": WORKER_TYPES}
    study = entry("study", f"{key.name}: {task}") | {
        "dirName": folder,
        "groupStudy": False,
        "componentList": [component | {"active": True}],
        "batchList": [batch | {"active": True}],
    }
    if link := getattr(key.completion, task):
        study["endRedirectUrl"] = link
    text = settings["text"]
    consent = f"{text['consent'].rstrip()}\n\n{text['jatos']['consent']}"
    overrides = {
        "text": text | {"consent": consent, "declined": text["jatos"]["declined"]},
        "draws": draws,
        "lists": lists,
        "build": key.build,
        "isOpen": not is_unfinished(text),
    }
    written = page_files("jatos", {**settings, **overrides})
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"{folder}.jas", json.dumps({"version": "3", "data": study}, indent=2))
        for name, content in written.items():
            archive.writestr(f"{folder}/{name}", content)
        for name in sorted({"jspsych.js", "study.css", *_files_of(site, lists)}):
            archive.write(site / name, f"{folder}/{name}")


def _files_of(site: Path, lists: list[str]) -> Iterator[str]:
    for name in lists:
        yield f"lists/{name}.json"
        screens = json.loads((site / f"lists/{name}.json").read_bytes())["screens"]
        yield from (one["src"] for screen in screens for one in screen.get("pictures", ()))
