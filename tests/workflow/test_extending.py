"""The examples of docs/extending.md, applied to a copy of the source."""

import ast
import json
import re

import numpy as np
import pandas as pd
from studies import ROOT, Page

from explainee.files.arrays import Shards

EXAMPLE = re.compile(
    r'```python\n# (?:New file:|In) ([\w/.]+)(?:, as (\w+)\[(".*")\])?\n([^`]*)```'
)


def apply_examples(source):
    for file, table, key, code in EXAMPLE.findall((ROOT / "docs/extending.md").read_text()):
        if table:
            last = ast.parse(code).body[-1]
            entry = last.name if isinstance(last, ast.ClassDef) else ast.unparse(last)
            before, start, after = re.split(rf"(?m)^({table}\b.*\n)", (source / file).read_text())
            code = f"{before}{code}\n{start}{key}: {entry},\n{after}"
        (source / file).write_text(code)


def test_each_example_reaches_the_reports_and_no_map_is_redone(study, source):
    apply_examples(source)
    boxes = [
        {"image": row.image, "label": label, "box": corners}
        for row in pd.read_csv(study.folder / "trials.csv").itertuples()
        for label, corners in ((row.truth, [0, 0, 40, 30]), (row.foil, [20, 15, 80, 60]))
    ]
    (study.folder / "boxes.json").write_text(json.dumps(boxes))
    others = dict.fromkeys(["deletion", "randomisation", "fragility", "logit_shift"])
    study.configure(
        explainers={"cam": study.config["explainers"]["cam"], "added": {"method": "times_input"}},
        drawings={"file": "boxes.json", "format": "boxes"},
        compare={"audits": others | {"mirror": {"images": 3}}},
        resamples=100,
    )
    run = study.run("all", "compare")

    assert run.count("explain_images/cam", "explain_images/added") == {"explain_images/added": 2}
    assert Shards(study.results / "human_maps")["t0/truth"].mean() == 0.25
    assert "Squared cosine" in Page(study.results / "report.html").text
    mirrored = study.table("explainers").set_index("explainer")["mirrored"]
    assert np.isclose(mirrored["centre"], 1, atol=1e-3) and mirrored["added"] < 0.5
    assert Page(study.results / "compare.html").text.count("mirroring") > 1
