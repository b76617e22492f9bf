"""A digest of the code that a job can reach, so that editing it reruns that job and no other.

Snakemake does not watch imported modules. This follows names from a script through the package,
one top-level definition at a time. Comments, docstrings, layout and the annotations of functions
do not count.
"""

import ast
import hashlib
import json
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from explainee.files.atomic import whole

REMEMBERED = Path(".snakemake/explainee/code.json")
PACKAGE = Path(__file__).parents[1]
EVERYTHING = "*"
Symbol = tuple[Path, str]


def code_digest(script: Path, also: Iterable[str] = (), without: Iterable[str] = ()) -> str:
    """`also` adds `module:name` entries of a table that is listed in `without`."""
    pending = [(script, EVERYTHING)]
    pending += [(_file(module), name) for module, name in (entry.split(":") for entry in also)]
    skipped, seen, texts = set(without), set(), set()
    while pending:
        symbol = pending.pop()
        if symbol not in seen and symbol[1] not in skipped:
            seen.add(symbol)
            text, uses = _definition(*symbol)
            texts.add(text)
            pending += uses
    return hashlib.sha256("\n".join(sorted(texts)).encode()).hexdigest()


class CodeDigests:
    """Remembers them for as long as no source changes, since parsing is a sixth of a start."""

    def __init__(self, scripts: Path) -> None:
        self._scripts, sources = scripts, hashlib.sha256(sys.version.encode())
        for folder in (PACKAGE, scripts):
            for file in sorted(folder.rglob("*.py")):
                sources.update(
                    b"\0".join([bytes(file.relative_to(folder)), file.read_bytes(), b""])
                )
        self._sources = sources.hexdigest()
        stored = json.loads(REMEMBERED.read_bytes()) if REMEMBERED.exists() else {}
        self._known: dict[str, str] = stored.get(self._sources, {})

    def of(self, script: str, also: Sequence[str] = (), without: Sequence[str] = ()) -> str:
        if (call := json.dumps([script, also, without])) not in self._known:
            self._known[call] = code_digest(self._scripts / f"{script}.py", also, without)
            with whole(REMEMBERED) as partial:
                partial.write_text(json.dumps({self._sources: self._known}))
        return self._known[call]


def _file(module: str) -> Path:
    path = PACKAGE.parent.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@cache
def _definition(file: Path, name: str) -> tuple[str, list[Symbol]]:
    """The text that binds a name, and the symbols that this text uses."""
    statements, imports = _bindings(file)
    if name == EVERYTHING:
        return "", [(file, bound) for bound in statements]
    nodes = statements.get(name, [])
    used = {node.id for top in nodes for node in ast.walk(top) if isinstance(node, ast.Name)}
    uses = [(file, bound) for bound in used | {""} if bound in statements or bound in imports]
    lines = [ast.unparse(node) for node in nodes]
    for module, member in imports.get(name, []):
        lines.append(f"{name} = {module}:{member}")
        if module.partition(".")[0] == PACKAGE.name:
            submodule = _file(f"{module}.{member}")
            uses.append((submodule, EVERYTHING) if submodule.exists() else (_file(module), member))
    return "\n".join([file.name, *lines]), uses


@cache
def _bindings(file: Path) -> tuple[dict[str, list[ast.stmt]], dict[str, list[tuple[str, str]]]]:
    """Top-level statements by the name that they bind ("" for none), and imports by name."""
    tree = ast.parse(file.read_bytes())
    imports = defaultdict(list)
    for node in ast.walk(tree):
        _strip(node)
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                imports[alias.asname or alias.name].append((node.module or "", alias.name))
        elif isinstance(node, ast.Import):
            for alias in node.names:
                bound = alias.asname or alias.name.partition(".")[0]
                imports[bound].append((alias.name, EVERYTHING))
    statements = defaultdict(list)
    for statement in tree.body:
        if not isinstance(statement, ast.Import | ast.ImportFrom):
            for name in _bound_by(statement) or [""]:
                statements[name].append(statement)
    return dict(statements), dict(imports)


def _bound_by(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
    return [node.id for node in names if isinstance(node.ctx, ast.Store)]


def _strip(node: ast.AST) -> None:
    if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
        node.body = [
            statement
            for statement in node.body
            if not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant))
        ]
    if isinstance(node, ast.FunctionDef):
        node.returns = None
    if isinstance(node, ast.arg):
        node.annotation = None
