import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from studies import DATA, Page, Study, replace


@pytest.fixture
def study(tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError('checking needs no network')")
    return Study(shutil.copytree(DATA / "awkward-study", tmp_path / "study"))


def check(study, *arguments):
    command = [Path(sys.executable).with_name("explainee"), "check", "-d", study.folder, *arguments]
    environment = os.environ | {"PYTHONPATH": str(study.folder.parent)}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_a_sound_study_is_summed_up_and_its_drawings_shown(study, tmp_path):
    done = check(study, "--ids", tmp_path / "ids.csv")
    assert (done.returncode, done.stderr) == (0, "")
    trials, responses = (pd.read_csv(study.folder / f"{n}.csv") for n in ("trials", "responses"))
    assert done.stdout.startswith(f"{len(trials)} trials\n")
    assert set(pd.read_csv(tmp_path / "ids.csv")["id"]) == set(responses["participant"])
    addresses = Page(study.results / "check.html").addresses
    assert [address[:15] for address in addresses] == ["data:image/jpeg"] * len(trials)
    assert "exists" in check(study, "--ids", tmp_path / "ids.csv").stderr


def test_every_problem_is_listed_at_once(study):
    image = min(study.folder.glob("images/*"))
    image.write_bytes(image.read_bytes()[:-200])
    next(study.folder.glob("maps/t002.*")).write_text("?")
    for name, line in (("responses", "p,control,t003,wasp"), ("drawings", "p,t999,bee,[]")):
        with (study.folder / f"{name}.csv").open("a") as table:
            table.write(line)
    with (study.folder / "trials.csv").open("a") as table:
        table.write(f"x,{image.name},ant,Ant,ant")
    done = check(study)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    for expected in (
        f"images/{image.name} cannot be read as an image",
        "maps/t002.npy is not a plain array",
        "'wasp' names neither class of trial 't003'",
        "the study has no trial 't999'",
        "truth 'ant' and foil 'Ant' overlap",
    ):
        assert expected in done.stderr


def test_a_models_classes_are_known_without_the_model(study):
    study.configure(model={"name": "resnet50.tv_in1k"})
    replace(study.folder / "trials.csv", "viaduct", "viaduckt")
    assert (
        "no class 'viaduckt'. Write its id, name or index (perhaps 'viaduct')"
        in check(study).stderr
    )
