"""Two simulated studies whose right answers come from an independent implementation."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from studies import DATA, TABLES, Study

import explainee
from explainee.statistics.models import labels


@pytest.mark.parametrize("name", ["reference-study", "awkward-study"])
def test_every_expected_value_matches_without_torch(tmp_path, name):
    (tmp_path / "torch.py").write_text("raise ImportError('this study needs no network')")
    study = Study(shutil.copytree(DATA / name, tmp_path / "a study"))
    study.environment = {"PYTHONPATH": str(tmp_path)}
    study.run("all", *["black_box"] * (name == "reference-study"), "--configfile", "study.yaml")

    for table in TABLES:
        expected = pd.read_csv(DATA / name / f"expected/{table}.csv", index_col=0)
        found = study.table(table).set_index(expected.index.name)
        found = found[: len(expected)][expected.columns]  # the sound analysis adds rows below
        if table == "hypotheses":
            found, expected = (t.assign(p_value=np.log10(t["p_value"])) for t in (found, expected))
        pd.testing.assert_frame_equal(found, expected, rtol=2e-4, atol=1e-6)
    assert study.provenance()["simulated"] == []  # nothing leaks in from the demo
    assert (study.results / "report.html").exists()
    if name == "reference-study":
        assert_the_sound_analysis(study)


def assert_the_sound_analysis(study):
    """It shares that run, which takes a while."""
    assert study.table("hypotheses").set_index("hypothesis")["supported"]["map_content"]
    assert set(study.table("models")["model"]) == set(labels())
    page = (study.results / "report.html").read_text()
    assert page.index("associated with what the map shows, as the theory") < page.index(
        "Without a map"
    )
    assert not re.search(r"\bnan\b", re.sub(r'"data:[^"]*"', "", page))
    assert "2,000 bootstrap resamples" in (study.results / "paper/methods.tex").read_text()

    # lme4 gives 2.840 (SE 0.300), with a correlation between the two effects of an image.
    mixed = study.table("mixed_model").iloc[0]
    assert mixed["estimate"] == pytest.approx(2.840, rel=0.02)
    assert mixed["standard_error"] == pytest.approx(0.300, rel=0.03)

    tidy, given = study.table("responses"), pd.read_csv(study.folder / "responses.csv")
    assert len(tidy) == len(given)
    again = explainee.analyse(
        study.table("trials"), tidy, models=[], mixed_model=False, resamples=100
    )
    found, expected = again.hypotheses["statistic"], study.table("hypotheses")["statistic"]
    np.testing.assert_allclose(found, expected, rtol=1e-6)

    importance = pd.read_csv(study.results / "black_box/importance.csv")
    assert importance["feature"][0] == "similarity_difference"
    study.configure(resamples=100)
    study.run(study.tables[0])
    assert not (study.results / "black_box").exists()  # it would be stale
