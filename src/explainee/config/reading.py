"""Validate a configuration, and point at the line that is wrong."""

import difflib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from explainee.config.blocks import Selection
from explainee.config.shown import read_shown_explainers
from explainee.config.sources import Source
from explainee.config.study import Study
from explainee.config.texts import TextStudy
from explainee.errors import InputError, refuse
from explainee.explainers.methods import METHODS, DeepShap, Function, Imported
from explainee.files.text import read_yaml
from explainee.files.user_code import file_of
from explainee.stimuli.images import list_images
from explainee.training.options import RECIPES

Keys = Sequence[str | int]
EXPECTED_FORMS = {
    "name": "use letters, digits, `_`, `-` and `.`",
    "[key]": "use letters, digits, `_`, `-` and `.`",
    "inside": 'write a grey level such as 255, or a colour such as "255,0,0"',
    "factory": "write `file.py:function`",
    "constrained-str": "write `file.py:function`",
    **dict.fromkeys(
        ["url", "guessing", "drawing"], "give an address that starts with http:// or https://"
    ),
    "checksum": "write `sha256:`, `sha1:` or `md5:` and then the whole hexadecimal digest",
}


def schema() -> dict[str, Any]:
    return TypeAdapter(Study | TextStudy).json_schema()


def read_config(file: Path) -> dict[str, Any]:
    config = read_yaml(file)
    if not isinstance(config, dict):
        raise InputError(f"{file} holds no `key: value` lines. `explainee init` writes an example.")
    return config


def read_study(config: Mapping[str, Any], files: Sequence[Path] = ()) -> Study | TextStudy:
    """`files` are the YAML files that `config` was merged from, for the messages."""
    study = validated(config, files)
    refuse([problem for _, problem in missing_files(study, files)])
    return study


def validated(config: Mapping[str, Any], files: Sequence[Path]) -> Study | TextStudy:
    if "attention" in config and "trials" in config:
        place = _place(["attention"], files)
        raise InputError(f"{place}: texts and images are two studies. Give each its own file.")
    try:
        return (TextStudy if "attention" in config else Study).model_validate(config)
    except ValidationError as error:
        faults = [fault for fault in error.errors() if fault["type"] != "callable_type"]
        raise InputError(*(f"{_place(_keys(f), files)}: {_remedy(f)}." for f in faults)) from None


def missing_files(study: Study | TextStudy, files: Sequence[Path]) -> list[tuple[Keys, str]]:
    if isinstance(study, TextStudy):
        found = _absent("file", {("attention", "texts"): study.attention.texts}, Path.is_file)
    else:
        found = _missing_files(study)
    return [(keys, f"{_place(keys, files)}: {fault}.") for keys, fault in found]


def _keys(fault: ErrorDetails) -> Keys:
    """The path to the value, without the names that pydantic gives to a union's branches."""
    keys = [key for key in fault["loc"] if not str(key).startswith(("<", "[", "constrained-"))]
    if keys[:1] == ["shown"]:
        del keys[1:]
    if len(keys) > 2 and keys[0] == "explainers" and keys[2] in METHODS:
        del keys[2]
    if len(keys) > 3 and keys[0] == "training" and keys[3] in RECIPES:
        del keys[3]
    return keys


def _list_block_keys(location: Sequence[str | int]) -> list[str]:
    """Return the keys that the schema allows in the block at pydantic's `location`."""
    root = schema()

    def expand(node: Any) -> Iterator[dict[str, Any]]:
        if isinstance(node, dict):
            yield node
            if "$ref" in node:
                yield from expand(root["$defs"][node["$ref"].rpartition("/")[2]])
            for branch in (*node.get("anyOf", ()), *node.get("oneOf", ())):
                yield from expand(branch)

    def get_child(node: dict[str, Any], key: str | int) -> Any:
        if reference := node.get("discriminator", {}).get("mapping", {}).get(key):
            return {"$ref": reference}
        if isinstance(key, int):
            return node.get("items")
        patterns = node.get("patternProperties", {}).values()
        return node.get("properties", {}).get(
            key, next(iter(patterns), node.get("additionalProperties"))
        )

    nodes = list(expand(root))
    for key in location:
        if not str(key).startswith("<"):  # the name of a union's branch
            nodes = [child for node in nodes for child in expand(get_child(node, key))]
    return sorted({key for node in nodes for key in node.get("properties", {})})


def _remedy(fault: ErrorDetails) -> str:
    last = str(fault["loc"][-1]) if fault["loc"] else ""
    match fault["type"]:
        case "extra_forbidden":
            known = _list_block_keys(fault["loc"][:-1])
            close = difflib.get_close_matches(last.lower(), known, n=1, cutoff=0.75)
            return "unknown key. " + (f"Write `{close[0]}`, or remove it" if close else "Remove it")
        case "missing":
            return "this key is missing. Add it"
        case "union_tag_invalid" | "union_tag_not_found":
            key, kinds = (
                ("kind", RECIPES) if "training" in fault["loc"][:1] else ("method", METHODS)
            )
            return f"`{key}` must be one of {', '.join(kinds)}"
        case "string_pattern_mismatch":
            return EXPECTED_FORMS["inside" if "inside" in fault["loc"] else last]
        case "string_type" if isinstance(fault["input"], bool):
            return "YAML reads yes, no, true, false, on and off as truth values. Put it in quotes"
        case "source":
            return "give a path, or a block as the configuration's manual shows"
        case "path_type":
            return "give a path"
        case "model_type" | "model_attributes_type" | "dict_type":
            return "give a block of keys and values, as {key: value}"
    return fault["msg"].removeprefix("Value error, ")


def _missing_files(study: Study) -> Iterator[tuple[Keys, str]]:
    folders: dict[Keys, object] = {("images",): study.images, ("masks",): study.masks}
    files: dict[Keys, object] = {("trials",): study.trials}
    files["study_kit", "text"] = study.study_kit.text
    files["study_kit", "preregistration"] = study.study_kit.preregistration
    either: dict[Keys, object] = {}
    for key in ("responses", "drawings", "outlines"):
        given = getattr(study, key)
        for number, one in enumerate(given if isinstance(given, list) else [given]):
            keys: Keys = (key, number) if isinstance(given, list) else (key,)
            either |= {(*keys, "file"): one.file} if isinstance(one, Source) else {keys: one}
    files["training", "labels"] = study.training and study.training.labels
    if study.model and study.model.trained and not study.training:
        files["model", "trained"] = Path(study.model.trained, "card.json")
    if study.model:
        files["model", "checkpoint"] = study.model.checkpoint
        files["model", "labels"] = study.model.labels
        files["model", "factory"] = study.model.factory and file_of(study.model.factory)
    if isinstance(study.trials, Selection):
        files["trials", "labels"] = study.trials.labels
        if isinstance(study.images, Path) and study.images.is_dir():
            for name, stratum in study.trials.strata.items():
                folders["trials", "strata", name, "folder"] = study.images / stratum.folder
    for name, method in study.explainers.items():
        if isinstance(method, Imported):
            folders["explainers", name, "folder"] = method.folder
        if isinstance(method, DeepShap) and method.background:
            if not list_images(method.background):
                yield ("explainers", name, "background"), f"{method.background} holds no images"
        elif isinstance(method, Function):
            files["explainers", name, "call"] = file_of(str(method.call))
    has_table = isinstance(study.trials, Path) and study.trials.is_file()
    lacks_shown = has_table and study.responses and not study.shown_explainers
    if lacks_shown and not read_shown_explainers(study).names:
        question = f"`shown` must say which explainer people saw: {' or '.join(study.explainers)}"
        yield ("explainers",), f"{question}. Add it, or a column explainer to {study.trials}"
    yield from _absent("folder", folders, Path.is_dir)
    yield from _absent("file", files, Path.is_file)
    yield from _absent("file", either, Path.exists)


def _absent(
    kind: str, paths: Mapping[Keys, object], exists: Callable[[Path], bool]
) -> Iterator[tuple[Keys, str]]:
    for keys, path in paths.items():
        if isinstance(path, Path) and not exists(path):
            yield keys, f"there is no {kind} {path}. Paths are relative to {Path.cwd()}"


def _place(keys: Keys, files: Sequence[Path]) -> str:
    """The file and line that hold most of the keys; a later file overrides an earlier one."""
    place, deepest = str(files[-1]) if files else "The configuration", 1
    for file in files:
        node = yaml.compose(file.read_bytes())
        for depth, key in enumerate(keys, start=1):
            entries = node.value if isinstance(node, yaml.MappingNode) else []
            found = [entry for entry in entries if entry[0].value == str(key)]
            if isinstance(node, yaml.SequenceNode) and isinstance(key, int):
                found = [(item, item) for item in node.value[key : key + 1]]
            if not found:
                break
            name, node = found[-1]
            if depth >= deepest:
                place, deepest = f"{file}, line {name.start_mark.line + 1}", depth
    return f"{place}, `{'.'.join(map(str, keys))}`" if keys else place
