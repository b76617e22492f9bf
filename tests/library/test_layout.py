"""Imports point one way."""

import ast

from explainee.jobs.code import PACKAGE

# Each imports only those before it. `config` gathers everyone's options, and stands apart.
ORDER = """
    errors settings seeds progress notes origin files theory stimuli exports classifiers explainers
    regions trials simulation responses statistics tabular training attention inspection audits
    report collect jobs sections example checking cli __init__
"""


def test_a_package_imports_only_those_before_it():
    pairs = {
        (file.relative_to(PACKAGE).parts[0].removesuffix(".py"), node.module.split(".")[1])
        for file in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("explainee.")
    }
    ordered = [pair for pair in pairs if "config" not in pair]
    place = ORDER.split().index
    assert [(a, b) for a, b in ordered if place(a) < place(b)] == []
    assert {b for a, b in pairs if a == "theory"} == {"theory"}
