"""The manual keeps in step with the workflow."""

import re

from studies import ROOT

PAGES = [ROOT / "README.md", ROOT / "config/README.md", *(ROOT / "docs").glob("*.md")]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (
                page,
                path,
                anchor,
            )
        assert page == PAGES[0] or f"({page.relative_to(ROOT)})" in PAGES[0].read_text()


def test_the_graph_has_every_rule():
    files = [path for path in (ROOT / "rules").iterdir() if path.name != "targets.smk"]
    declared = r"(?m)^ *(?:rule|checkpoint|use rule \w+ as) (\w+)(?: with)?:"
    rules = {name for path in files for name in re.findall(declared, path.read_text())}
    drawn = re.findall(r'class="node">\s*<title>(\w+)', (ROOT / "docs/rules.svg").read_text())
    assert set(drawn) == rules
