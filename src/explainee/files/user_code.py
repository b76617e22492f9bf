"""A user's own function, written as `file.py:name`."""

import ast
import hashlib
import runpy
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import StringConstraints

from explainee.errors import InputError

Entry = Annotated[str, StringConstraints(pattern=r"^.+\.py:\w+$")]


def file_of(entry: str) -> Path:
    return Path(entry.rpartition(":")[0])


@cache
def load_function(entry: str) -> Callable[..., Any]:
    file, name = file_of(entry), entry.rpartition(":")[2]
    sys.path.append(str(file.parent.resolve()))
    try:
        function: Callable[..., Any] | None = runpy.run_path(str(file)).get(name)
    except SyntaxError as error:
        raise _describe_syntax_error(error) from None
    if not callable(function):
        raise InputError(f"{file} defines no function {name!r}. Correct the name after the colon.")
    return function


def parse_source(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes(), file)
    except SyntaxError as error:
        raise _describe_syntax_error(error) from None


def compute_source_digest(file: Path) -> str:
    """Comments and layout do not count."""
    return hashlib.sha256(ast.unparse(parse_source(file)).encode()).hexdigest()


def _describe_syntax_error(error: SyntaxError) -> InputError:
    return InputError(f"{error.filename}, line {error.lineno}: {error.msg}.")
