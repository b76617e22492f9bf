"""A study in a lab's own files: its exclusions, its privacy, and its archive."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import exports
import numpy as np
import pandas as pd
from studies import DATA, TABLES, Page, Study, replace

HOSTILE = "=<script>$\\x$"
PRIVATE = ["worker5f3a", *exports.ADDRESSES.values()]


def as_a_lab_has_it(study):
    """Control in Qualtrics and explanation in PsychoPy, with a hasty participant in each."""
    folder = study.folder
    for table in folder.glob("*.csv"):
        table.write_text(table.read_text().replace("viaduct", HOSTILE).replace("t001,", "../t001,"))
    next(folder.glob("maps/t001.*")).rename(folder / "maps/%2E.%2Ft001.npy")
    responses, trials, drawings = (
        pd.read_csv(folder / f"{name}.csv", dtype=str)
        for name in ("responses", "trials", "drawings")
    )
    table = exports.with_presentation(responses, trials)
    table["participant"] = "worker5f3a" + table["participant"]
    table.loc[table["participant"].isin(table.groupby("condition")["participant"].min()), "rt"] = 90
    control, explanation = (own for _, own in table.groupby("condition"))
    configs = [exports.qualtrics(folder, control), exports.psychopy(folder, explanation)]
    drawings["participant"] = "worker5f3a" + drawings["participant"]
    drawings.to_csv(folder / "drawings.csv", index=False)
    (folder / "trials.csv").rename(folder / "<script>'$(x).csv")
    study.configure(
        trials="<script>'$(x).csv",
        responses=[config | {"file": config["file"].name} for config in configs],
        exclude={"fastest_median_ms": 200, "smallest_drawing": 0.03},
        resamples=100,
    )


def assert_names_nobody(results):
    for path in results.rglob("*"):
        contents = [str(path.relative_to(results))]
        if path.suffix == ".parquet":
            contents.append(pd.read_parquet(path).to_csv())
        elif path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                contents += [f"{name}{archive.read(name)}" for name in archive.namelist()]
        elif path.is_file():
            contents.append(str(path.read_bytes()))
        assert not [secret for secret in PRIVATE for text in contents if secret in text], path


def test_from_exports_to_an_archive_that_runs_again(awkward, tmp_path):
    as_a_lab_has_it(awkward)
    own_file = min(awkward.folder.glob("data/worker*.csv"))
    replace(own_file, "['f']", "['q']")
    assert f"data/{own_file.name}, row" in awkward.run(fails=True).output
    assert_names_nobody(awkward.results)
    replace(own_file, "['q']", "['f']")
    awkward.run("all", "archive")
    assert_names_nobody(awkward.results)

    page = Page(awkward.results / "report.html")
    assert "script" not in page.tags
    assert "<script>'$(x).csv" in page.text
    assert f"'{HOSTILE}" in set(awkward.table("trials")["truth"])
    assert "Left out: median time under 200 ms−1−1" in page.text
    assert re.search(r"\d drawingscovers less than 3% of the frame", page.text)

    # Without the exclusions it is the study whose answers an independent implementation gave.
    compared = awkward.table("sensitivity").set_index("result")
    expected = pd.read_csv(DATA / "awkward-study/expected/hypotheses.csv", index_col=0)["statistic"]
    np.testing.assert_allclose(compared["statistic_without"][expected.index], expected, rtol=2e-4)
    declared = awkward.table("hypotheses").set_index("hypothesis")["statistic"]
    np.testing.assert_allclose(compared["statistic"][declared.index], declared)
    assert not np.allclose(declared[expected.index], expected, rtol=1e-3)

    shutil.unpack_archive(awkward.results / "archive.zip", tmp_path / "shared")
    (tmp_path / "torch.py").write_text("raise ImportError('the archive needs no network')")
    (folder,) = Path(tmp_path, "shared").iterdir()
    again = Study(folder, environment={"PYTHONPATH": str(tmp_path)})
    assert {path.suffix for path in folder.rglob("*.*")} == {
        ".csv",
        ".json",
        ".md",
        ".npy",
        ".yaml",
    }
    again.run(*again.tables, f"results/{folder.name}/tables/sensitivity.csv")
    for name in (*TABLES, "effects", "responses", "sensitivity"):
        pd.testing.assert_frame_equal(again.table(name), awkward.table(name), rtol=1e-6)
    assert (
        again.provenance()["flow"] == json.loads((folder / "provenance.json").read_text())["flow"]
    )


def test_published_counts_give_the_papers_tests(awkward):
    responses, trials = (pd.read_csv(awkward.folder / f"{n}.csv") for n in ("responses", "trials"))
    table = responses.merge(trials).assign(n=1, chose_ai=lambda t: t["response"] == t["ai_class"])
    table.groupby(["trial", "condition"])[["n", "chose_ai"]].sum().to_csv(awkward.folder / "n.csv")
    awkward.configure(responses={"file": "n.csv", "format": "counts"}, resamples=100)
    awkward.run()

    expected = pd.read_csv(DATA / "awkward-study/expected/hypotheses.csv")["statistic"]
    np.testing.assert_allclose(awkward.table("hypotheses")["statistic"][:7], expected, rtol=2e-4)
    text = Page(awkward.results / "report.html").text
    assert "no interval allows for differences between participants" in text
    assert not re.search(r"\bnan\b", text)
