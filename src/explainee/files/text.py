"""Text and JSON files that users bring."""

import codecs
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from explainee.errors import InputError

UTF8 = "utf-8"
MOST_BYTES = 2_000_000_000


def within_size(path: Path) -> Path:
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is over {MOST_BYTES // 10**9} GB. Split it into several files.")
    return path


def read_text(path: Path, encoding: str = UTF8) -> str:
    try:
        text = within_size(path).read_text(_codec(encoding))
    except UnicodeError as error:
        read = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        raise _not_text(path, read.count(b"\n") + 1, encoding) from None
    if "\0" in text:
        raise _not_text(path, text.count("\n", 0, text.index("\0")) + 1, encoding)
    return text


def read_lines(path: Path, encoding: str = UTF8) -> Iterator[str]:
    with within_size(path).open(encoding=_codec(encoding)) as file:
        try:
            for line in file:
                if "\0" in line:
                    raise UnicodeError
                yield line
        except UnicodeError:
            read_text(path, encoding)  # raises, with the row
            raise


def read_json(path: Path | str, encoding: str = UTF8) -> Any:
    text = read_text(path := Path(path), encoding)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise not_json(path, error) from None


def read_yaml(path: Path, as_text: bool = False) -> Any:
    """With `as_text`, `no` and `12` stay words."""
    try:
        return yaml.load(read_text(path), yaml.BaseLoader if as_text else yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: {error.problem}. Check its indentation.") from None
    except yaml.YAMLError, RecursionError:
        raise InputError(f"{path} has a control character, or is nested too deeply.") from None


def not_json(path: Path, error: Exception) -> InputError:
    if isinstance(error, json.JSONDecodeError):
        fault = f"this is not whole JSON ({error.msg}, column {error.colno})"
        return InputError(f"{path}, row {error.lineno}: {fault}. Export it again.")
    return InputError(f"{path}: its JSON is nested too deeply, or too long a number. Check it.")


def _codec(encoding: str) -> str:
    return "utf-8-sig" if codecs.lookup(encoding).name == UTF8 else encoding


def _not_text(path: Path, row: int, encoding: str) -> InputError:
    return InputError(
        f"{path}, row {row}: this is not {encoding.upper()} text. Save it as UTF-8 (in Excel: CSV "
        "UTF-8), or name its `encoding` in the configuration, such as cp1252 or utf-16."
    )
