"""Answers are analysed against the stimuli and the plan that were stored with them."""

import json
import shutil

import numpy as np
import pytest
from participants import Client, command, plain_answer, serving
from studies import Page, write_imported_study

from explainee.collect.key import Key
from explainee.files.arrays import Shards

KIT = {"sample": {"participants": 2, "drawers": 1, "attention_checks": 0}, "power": {"studies": 2}}


@pytest.fixture
def planned(tmp_path):
    study = write_imported_study(tmp_path / "study")
    study.configure(responses=None, drawings=None, study_kit=KIT)
    study.run("study_kit")
    return study


def collect_sample(server):
    for link in [server.link] * 4 + [server.drawers_link]:
        client = Client(link)
        assert client.join().ok
        client.complete()


def change_map(study):
    np.save(study.folder / "maps/t0.npy", np.eye(7))


def name_tables(study, directory):
    study.configure(responses=f"{directory}/responses.csv", drawings=f"{directory}/drawings.csv")


def test_later_changes_reach_neither_the_stimuli_nor_the_plan(planned, tmp_path):
    study, data = planned, "../elsewhere"
    shown = Shards(study.results / "maps/mine")["t0"]
    original = (study.folder / "maps/t0.npy").read_bytes()
    with serving(study.folder, data=data) as server:
        change_map(study)
        assert "The maps of mine have changed" in study.run("study_kit", fails=True).output
        collect_sample(server)
    command(study.folder, "export", "--data", data)

    name_tables(study, data)
    study.run()
    np.testing.assert_array_equal(Shards(study.results / "maps/mine")["t0"], shown)
    text = Page(study.results / "report.html").text
    assert "The study follows its preregistration" in text
    assert "maps of mine have changed since" in text
    assert "stored with the answers" in (study.results / "paper/methods.tex").read_text()

    # A copy of the tables alone cannot be analysed against the changed map.
    copy = study.copy(tmp_path / "copy", "collected", "results", ".snakemake")
    for name in ("responses.csv", "drawings.csv"):
        shutil.copy(study.folder / data / name, copy.folder)
    name_tables(copy, ".")
    assert "were collected with other trials, images or maps" in copy.run(fails=True).output
    assert not (copy.results / "tables/hypotheses.csv").exists()

    (study.folder / "maps/t0.npy").write_bytes(original)
    study.configure(seed=1)
    assert "lacks lists of screens" in study.run("study_kit", fails=True).output
    sample = KIT["sample"] | {"participants": 3}
    study.configure(seed=0, exclude={"fastest_ms": 300}, study_kit=KIT | {"sample": sample})
    study.run("study_kit", "all")
    deviations = study.provenance()["preregistration"]["deviations"]
    assert [deviation["what"] for deviation in deviations] == ["exclude.fastest_ms"]
    assert (
        "exclude.fastest\\_ms: planned not set" in (study.results / "paper/methods.tex").read_text()
    )


def test_jatos_results_find_the_kit_that_was_replaced(planned):
    study, kit = planned, planned.results / "study_kit"
    key, shown = Key.read(kit), Shards(planned.results / "maps/mine")["t0"]
    with (study.folder / "jatos.txt").open("w") as file:
        for run, name in enumerate(key.lists):
            screens = json.loads((kit / f"site/lists/{name}.json").read_text())["screens"]
            for step, screen in enumerate(screens):
                record = {"run": str(run), "list": name, "build": key.build, "scripted": True}
                print(json.dumps(record | {"answer": plain_answer(screen, step)}), file=file)
    draft = kit / "preregistration.md"
    draft.write_text(draft.read_text() + "Written by hand.")

    change_map(study)
    assert "kept/study_kit/preregistration.md" in study.run().output
    assert "There is no results/tiny/study_kit/key.json" in command(
        study.folder, "serve", fails=True
    )
    assert (study.results / "kept/study_kit/preregistration.md").read_text().endswith("by hand.")
    study.run("study_kit")
    assert Key.read(kit).lists == key.lists and Key.read(kit).build != key.build

    command(study.folder, "export", "--jatos", "jatos.txt")
    name_tables(study, "collected/tiny")
    study.run(*study.tables)
    np.testing.assert_array_equal(Shards(study.results / "maps/mine")["t0"], shown)
    assert study.provenance()["preregistration"]["deviations"] == []
