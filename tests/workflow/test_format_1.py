"""What version 1 of the formats stored opens whole. Never regenerate the fixture."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from participants import Client, command, serving
from studies import DATA, TABLES, Page, Study, copy_installation, replace

import explainee
from explainee.collect.collection import read_plan
from explainee.collect.key import Key
from explainee.files.arrays import Shards, read_about

UNFINISHED_PARTICIPANT = 14


@pytest.fixture
def release(tmp_path):
    shutil.unpack_archive(DATA / "format-1.zip", tmp_path / "release")
    return tmp_path / "release"


def assert_same_analysis(study, release):
    """Later versions can add rows and columns, and Holm's families grow with them."""
    for name in TABLES:
        expected = pd.read_csv(release / f"expected/{name}.csv", index_col=0).select_dtypes(
            "number"
        )
        expected = expected.drop(columns=["p_holm", "note"], errors="ignore")
        actual = study.table(name).set_index(expected.index.name).loc[expected.index]
        pd.testing.assert_frame_equal(
            actual[expected.columns], expected, rtol=1e-5, check_dtype=False
        )


def test_shards_provenance_key_plan_and_trained_model_open(release):
    results = release / "collecting/results/study"
    maps = Shards(results / "maps/edges")
    expected_sums = json.loads((release / "expected/map_sums.json").read_text())
    assert {trial: float(values.sum()) for trial, values in maps.items()} == pytest.approx(
        expected_sums
    )
    assert (
        read_about(maps.files[0])["format"]
        == Study(release / "collecting").provenance()["format"]
        == 1
    )
    assert len(Key.read(results / "study_kit").lists) == 14
    assert read_plan(results / "study_kit/preregistration.json")["participants"] == 6
    with torch.no_grad():
        logits = explainee.load_trained(release / "trained")(
            torch.linspace(-2, 2, 3072).reshape(1, 3, 32, 32)
        )
    np.testing.assert_allclose(
        logits[0], json.loads((release / "expected/logits.json").read_text()), atol=1e-4
    )


def test_archive_gives_the_same_analysis(release):
    shutil.unpack_archive(release / "archive.zip", release / "archive")
    study = Study(release / "archive/study")
    study.run(*study.tables)
    assert_same_analysis(study, release)


def test_jatos_export_keeps_its_numbers(release):
    directory = release / "collecting"
    before = pd.read_csv(directory / "pilot-jatos/responses.csv")
    command(directory, "export", "--jatos", "jatos.txt", "--data", "pilot-jatos")
    assert pd.read_csv(directory / "pilot-jatos/responses.csv")[before.columns].equals(before)


@pytest.mark.parametrize("first_command", ["run", "serve"])
def test_collection_continues_after_an_upgrade_that_changes_the_maps(
    release, tmp_path, first_command
):
    study = Study(release / "collecting", copy_installation(tmp_path / "upgrade"))
    replace(
        study.workflow / "src/explainee/explainers/shown.py",
        "asarray((resized -",
        "sqrt((resized -",
    )
    pictures = {
        path.name: path.read_bytes() for path in study.results.glob("study_kit/site/pictures/*")
    }
    if first_command == "run":
        sample = study.config["study_kit"]["sample"] | {"participants": 8}
        study.configure(study_kit=study.config["study_kit"] | {"sample": sample})
        study.run("study_kit")

    with serving(study.folder) as server:
        client = Client(server.link)
        client.http.headers["Authorization"] = f"Bearer {UNFINISHED_PARTICIPANT:032x}"
        assert client.join(id="scripted14").json()["answered"] == list(range(8))
        name = client.screens[-1]["pictures"][-1]["src"]
        assert client.http.get(server.link + name).content == pictures[Path(name).name]
        for answer in json.loads((release / "expected/remaining_answers.json").read_text()):
            assert client.post("answer", answer).ok
        assert Client(server.link).join(id="scripted1").status_code == 409
        assert server.table("recruitment")["status"].value_counts().to_dict() == {
            "finished": 13,
            "withdrawn": 1,
        }
    assert len(list(study.folder.glob("collected/study/kits/*"))) == (
        2 if first_command == "run" else 1
    )

    command(study.folder, "export")
    shutil.rmtree(study.results)
    study.configure(
        responses="collected/study/responses.csv", drawings="collected/study/drawings.csv"
    )
    study.run()
    assert_same_analysis(study, release)
    assert study.provenance()["preregistration"]["source"] == "stored"
    assert "not exported: withdrawn" in Page(study.results / "report.html").text

    if first_command == "serve":  # the upgrade does compute other maps
        study.configure(name="other", responses=None, drawings=None)
        study.run("results/other/maps/edges")
        stored = Shards(study.folder / "collected/study/kits/0001/stimuli/maps/edges")
        assert not np.allclose(Shards(study.results / "maps/edges")["t0"], stored["t0"], atol=0.1)
