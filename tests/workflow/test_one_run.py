"""After any changes, one run equals a clean run, and touches no file of the user's."""

import json
import random
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from studies import Page, add_trial, replace, save_image, write_imported_study

from explainee.files.arrays import Shards

KIT = {"sample": {"participants": 2, "drawers": 1}, "power": {"studies": 2}}
TARGETS = ["all", "maps", "compare", "study_kit", "archive"]
PRIVATE_DIRECTORIES = {"work", "logs", "earlier_kits", ".written"}


@pytest.fixture
def imported(tmp_path):
    study = write_imported_study(tmp_path / "study")
    study.configure(study_kit=KIT)
    return study


def drop_last_row(path):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))


def change_kit(study, block, **options):
    kit = study.config["study_kit"]
    study.configure(study_kit=kit | {block: kit.get(block, {}) | options})


def add_labelled_trial(study, number):
    add_trial(study.folder, number)
    trials = pd.read_csv(study.folder / "trials.csv").fillna({"ai_correct": True})
    trials.to_csv(study.folder / "trials.csv", index=False)


def toggle(study, key, value):
    config = study.config
    study.configure(**{key: None if config.get(key) else value})


def toggle_explainer(study):
    explainers = study.config["explainers"]
    if not explainers.pop("edges", None):
        explainers["edges"] = {"method": "edges"}
    study.configure(explainers=explainers)


CHANGES = {
    "map": lambda study, n: np.save(
        study.folder / "maps/t1.npy", np.random.default_rng(n).random((5, 5))
    ),
    "image": lambda study, n: save_image(study.folder / "images/t2.png", n),
    "trial": add_labelled_trial,
    "response": lambda study, n: drop_last_row(study.folder / "responses.csv"),
    "drawing": lambda study, n: replace(
        study.folder / "drawings.csv", '"[[', f'"[[0, {n % 60}], ['
    ),
    "seed": lambda study, n: study.configure(seed=n),
    "resamples": lambda study, n: study.configure(resamples=100 + n % 50),
    "frame": lambda study, n: study.configure(frame={"size": [32 + n % 9, 32]}),
    "shard_size": lambda study, n: study.configure(shard_size=4 + n % 9),
    "exclude": lambda study, n: study.configure(exclude={"smallest_drawing": (1 + n % 5) / 1000}),
    "responses": lambda study, n: toggle(study, "responses", "responses.csv"),
    "explainers": lambda study, n: toggle_explainer(study),
    "model_labelled": lambda study, n: study.configure(model_labelled=["drawings"][: n % 2]),
    "compare": lambda study, n: study.configure(compare={"lambda": 1 + n % 7}),
    "power": lambda study, n: change_kit(study, "power", **{"lambda": n % 30}),
    "sample": lambda study, n: change_kit(study, "sample", participants=2 + n % 5),
    "pay": lambda study, n: change_kit(study, "pay", hourly=n),
}


def read_published(study):
    """Return the content of each result. An archive's members are compared, without their dates."""
    contents = {}
    for path in study.results.rglob("*"):
        relative = path.relative_to(study.results)
        if path.is_dir() or relative.parts[0] in PRIVATE_DIRECTORIES or path.name.startswith("."):
            continue
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                contents[str(relative)] = {name: archive.read(name) for name in archive.namelist()}
        else:
            contents[str(relative)] = path.read_bytes()
    return contents


def list_possible_targets(study):
    return [target for target in TARGETS if target != "archive" or study.config["responses"]]


@pytest.mark.parametrize("seed", [0, 1])
def test_one_run_after_random_changes_equals_a_clean_run(imported, tmp_path, pytestconfig, seed):
    study, generator = imported, random.Random(seed)
    study.run(*TARGETS)
    for step in range(pytestconfig.getoption("changes")):
        names = generator.sample(sorted(CHANGES), generator.randint(1, 3))
        for name in names:
            CHANGES[name](study, generator.randrange(100, 10**6))
        target = generator.choice(list_possible_targets(study))
        study.run(target)
        # A frozen draft is the one result that a run keeps on purpose.
        actual = {
            name: content
            for name, content in read_published(study).items()
            if "preregistration" not in name
        }

        clean = study.copy(tmp_path / f"clean{step}", "results", ".snakemake")
        if (
            study.config["responses"]
            and (draft := study.results / "study_kit/preregistration.json").exists()
        ):
            (clean.results / "study_kit").mkdir(parents=True)
            (clean.results / "study_kit/preregistration.json").write_bytes(draft.read_bytes())
        clean.run(target)
        assert {name for name in read_published(clean) if "preregistration" not in name} <= set(
            actual
        ), (names, target)
        if set(actual) - set(read_published(clean)):
            clean.run(*list_possible_targets(study))  # what other targets left must be current too
        expected = read_published(clean)
        assert [name for name in actual if actual[name] != expected.get(name)] == [], (
            names,
            target,
        )


def test_changed_power_and_sample_take_effect_in_one_run(imported):
    imported.configure(responses=None, drawings=None)
    imported.run("study_kit")
    change_kit(imported, "sample", participants=7)
    change_kit(imported, "power", **{"lambda": 0})
    imported.configure(exclude={"attention": {"most_failed": 0}})
    imported.run("study_kit")
    kit = imported.results / "study_kit"
    plan = json.loads((kit / "preregistration.json").read_text())
    assert (plan["participants"], plan["settings"]["exclude.attention.most_failed"]) == (7, 0)
    assert "λ = 0 " in (kit / "preregistration.md").read_text()
    assert set(pd.read_csv(kit / "power.csv")["participants"]) == {2, 4, 7, 14}

    (imported.folder / "text.yaml").write_text("consent: New wording.")
    imported.configure(study_kit=imported.config["study_kit"] | {"text": "text.yaml"})
    assert imported.run("study_kit").count("build_site", "simulate_power") == {"build_site": 1}


def test_failed_run_removes_outdated_results_and_no_users_file(imported):
    imported.run()
    results = imported.results
    untouched = [
        "paper/main.tex",
        "figures/panels.edited.svg",
        "maps/notes.txt",
        "work/stages/notes.txt",
    ]
    moved = ["paper/methods.tex", "human_maps/notes.txt", "compare.html"]
    for name in untouched + moved:
        (results / name).write_text(name)
    for name in ("responses.csv", "drawings.csv"):
        with (imported.folder / name).open("a") as file:
            file.write("p,unknown,unknown,[]\n")
    imported.run("--dry-run")
    assert (results / "report.html").exists()
    imported.run(fails=True)
    assert not [path for path in results.glob("*/*.csv") if path.name != "design.csv"]
    assert not (results / "report.html").exists()

    for name in ("responses.csv", "drawings.csv"):
        drop_last_row(imported.folder / name)
    imported.run()
    assert [(results / name).read_text() for name in untouched] == untouched
    assert [(results / "kept" / name).read_text() for name in moved] == moved


def test_inputs_among_the_results_are_never_changed(imported):
    source = imported.results / "maps/colleague"
    source.parent.mkdir(parents=True)
    (imported.folder / "maps").rename(source)
    explainers = {"mine": {"method": "imported", "folder": "results/tiny/maps/colleague"}}
    imported.configure(explainers=explainers, responses={"simulate": {"participants": 5}})
    imported.run(*imported.tables)
    assert len(list(source.glob("*.npy"))) == 8

    simulated = imported.results / "tables/simulated_responses.csv"
    content = simulated.read_bytes()
    imported.configure(responses=str(simulated))
    imported.run(*imported.tables)
    assert simulated.read_bytes() == content

    imported.configure(trials="results/tiny/tables/design.csv")
    assert (
        "design.csv is an input, but the workflow writes there" in imported.run(fails=True).output
    )
    assert (imported.results / "tables/design.csv").exists()


def test_no_id_file_name_or_completion_code_reaches_the_results(imported):
    responses, blocks = pd.read_csv(imported.folder / "responses.csv"), []
    for participant, rows in responses.assign(workerId="WORKER7").groupby("participant"):
        rows.to_csv(imported.folder / f"jane.doe.{participant}.csv", index=False)
        blocks.append({"file": f"jane.doe.{participant}.csv", "where": {"workerId": "WORKER7"}})
    blocks[0]["values"] = {"participant": {"5f3aPROLIFIC": "control0"}}
    completion = {"guessing": "https://example.org/complete?cc=SECRETCODE"}
    imported.configure(responses=blocks, study_kit={"completion": completion})
    imported.run("all", "archive")

    secrets = re.compile(rb"jane\.doe|5f3aPROLIFIC|SECRETCODE|WORKER7")
    contents = {path: path.read_bytes() for path in imported.results.rglob("*") if path.is_file()}
    contents |= read_published(imported)["archive.zip"]
    assert [name for name, content in contents.items() if secrets.search(content)] == []
    assert "responses, source 18" in Page(imported.results / "report.html").text


USER_CODE = """
import json
from pathlib import Path

import numpy as np
from blocks.scale import EXPONENT


def explain(model, image, outputs, files):
    name = json.loads(Path("settings" + ".json").read_text())["map"]
    extra = sum(np.load(path) for path in Path("ex" + "tra").iterdir())
    return (np.load(f"maps/{name}.npy") + np.load(files[0]) + extra) ** EXPONENT
"""


def test_files_that_user_code_reads_are_watched(study):
    root, target = study.folder, "results/tiny/maps/own"
    for name in ("blocks", "extra"):
        (root / name).mkdir()
    (root / "blocks/scale.py").write_text("EXPONENT = 1")  # in a namespace package
    (root / "settings.json").write_text('{"map": "t0"}')
    (root / "own.py").write_text(USER_CODE)
    method = {"method": "function", "call": "own.py:explain", "options": {"files": ["maps/t1.npy"]}}
    study.configure(explainers={"own": method}, shown="own", shard_size=100)
    study.run(target)

    changes = [
        lambda: (root / "settings.json").write_text('{"map": "t2"}'),
        lambda: np.save(root / "extra/new.npy", np.eye(7)),
        lambda: (root / "blocks/scale.py").write_text("EXPONENT = 2.5"),
    ]
    for change in changes:
        before = Shards(study.results / "maps/own")["t0"]
        change()
        assert study.run(target).count("explain_images", "classify_images") == {"explain_images": 1}
        assert not np.allclose(Shards(study.results / "maps/own")["t0"], before, atol=0.01)
    (root / "blocks/scale.py").write_text("EXPONENT = 2.5  # a comment")
    assert study.run(target).jobs == []
