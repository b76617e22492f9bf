"""Studies on disk, run through the real command."""

import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from PIL import Image

from explainee.files.arrays import Shards, read_about

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests/data"
TABLES = ("trials", "models", "hypotheses")
NETWORK_RULES = {"classify_images", "choose_precision", "explain_images"}
CLASSES = ["bee", "ant", "quill"]


@dataclass
class Run:
    output: str
    jobs: list[str]  # rule/wildcards, from the logs that the run wrote

    def count(self, *rules):
        """How many jobs ran of each rule, or rule/explainer, that ran at all."""
        found = [rule for rule in rules for job in self.jobs if f"{job}/".startswith(f"{rule}/")]
        return dict(Counter(found))


@dataclass
class Study:
    folder: Path
    workflow: Path = ROOT
    environment: dict = field(default_factory=dict)

    @property
    def config(self):
        return yaml.safe_load((self.folder / "study.yaml").read_text())

    @property
    def results(self):
        return self.folder / "results" / self.config["name"]

    @property
    def tables(self):
        """Targets that stop short of the figures, which are slow to draw."""
        return [f"results/{self.config['name']}/tables/{name}.csv" for name in TABLES]

    def table(self, name):
        return pd.read_csv(self.results / f"tables/{name}.csv", dtype={"trial": str})

    def provenance(self):
        return json.loads((self.results / "provenance.json").read_bytes())

    def configure(self, **keys):
        (self.folder / "study.yaml").write_text(yaml.safe_dump(self.config | keys, sort_keys=False))

    def copy(self, folder, *without):
        shutil.copytree(self.folder, folder, ignore=shutil.ignore_patterns(*without))
        return Study(folder, self.workflow)

    def start(self, *arguments, prefix=()):
        command = [*prefix, sys.executable, "-m", "snakemake", "-s", self.workflow / "Snakefile"]
        return subprocess.Popen(
            [*command, *arguments],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": str(self.workflow / "src")} | self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, *arguments, fails=False, prefix=()):
        logs = self.results / "logs"
        shutil.rmtree(logs, ignore_errors=True)
        process = self.start(*arguments, prefix=prefix)
        output = process.communicate()[0]
        assert bool(process.returncode) == fails, output[-6000:]
        jobs = [log.relative_to(logs).with_suffix("").as_posix() for log in logs.rglob("*.log")]
        return Run(output, sorted(jobs))

    def assert_equals(self, other, rounding=1e-4):
        for name in TABLES:
            ours, theirs = self.table(name), other.table(name)
            pd.testing.assert_frame_equal(ours, theirs, rtol=rounding, atol=rounding / 100)
        assert self.provenance()["inputs"] == other.provenance()["inputs"]
        published = [{path.name for path in s.results.glob("maps/*")} for s in (self, other)]
        assert published[0] == published[1]
        for family in ("frames", "human_maps", *(f"maps/{name}" for name in published[0])):
            ours, theirs = Shards(self.results / family), Shards(other.results / family)
            assert sorted(ours) == sorted(theirs)
            coarse = read_about(ours.files[0]).get("precision") == "bfloat16"
            for name in ours:
                np.testing.assert_allclose(
                    ours[name], theirs[name], atol=0.02 if coarse else rounding
                )

    def assert_equals_a_clean_run(self):
        clean = self.copy(self.folder.with_name("clean"), "results", ".snakemake")
        clean.run(*clean.tables)
        self.assert_equals(clean)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def replace(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def save_image(path, seed):
    blocks = np.random.default_rng(seed).integers(0, 256, (3, 4, 3), np.uint8)
    Image.fromarray(blocks).resize((80, 60)).save(path, compress_level=0)  # all of one size


def save_weights(path, seed):
    import timm
    import torch

    torch.manual_seed(seed)
    model = timm.create_model("test_resnet", num_classes=len(CLASSES), zero_init_last=False)
    for _ in range(30):  # gives the batch norms statistics
        model(torch.nn.functional.interpolate(torch.randn(8, 3, 3, 4), 96, mode="bicubic"))
    torch.save(model.state_dict(), path)


def add_trial(folder, number):
    generator, trial = np.random.default_rng(number), f"t{number}"
    truth, foil = CLASSES[number % 3], CLASSES[(number + 1) % 3]
    save_image(folder / f"images/{trial}.png", number)
    np.save(folder / f"maps/{trial}.npy", generator.random((7, 7)))
    rows = {
        "trials": [f"{trial},{trial}.png,{truth},{foil}"],
        "responses": [
            f"{condition}{person},{condition},{trial},{generator.choice([truth, foil])}"
            for condition in ("control", "explanation")
            for person in range(9)
        ],
        "drawings": [
            f'd{person},{trial},{label},"{generator.integers(0, 70, (5, 2)).tolist()}"'
            for label in (truth, foil)
            for person in range(2)
        ],
    }
    for table, lines in rows.items():
        with (folder / f"{table}.csv").open("a") as file:
            file.writelines(f"{line}\n" for line in lines)


def copy_installation(directory):
    for name in ("src", "scripts", "rules", "envs", "profiles"):
        shutil.copytree(ROOT / name, directory / name, copy_function=shutil.copy)
    shutil.copy(ROOT / "Snakefile", directory)
    return directory


def write_tiny_tables(folder):
    for name in ("images", "maps"):
        (folder / name).mkdir(parents=True)
    (folder / "trials.csv").write_text("trial,image,truth,foil\n")
    (folder / "responses.csv").write_text("participant,condition,trial,response\n")
    (folder / "drawings.csv").write_text("participant,trial,label,points\n")
    for number in range(8):
        add_trial(folder, number)


def write_imported_study(directory):
    """The tiny study's tables and imported maps, without a network."""
    write_tiny_tables(directory)
    trials = directory / "trials.csv"
    pd.read_csv(trials).assign(ai_correct=[True, False] * 4).to_csv(trials, index=False)
    config = {"name": "tiny", "images": "images", "trials": "trials.csv", "shown": "mine"}
    config |= {"responses": "responses.csv", "drawings": "drawings.csv", "resamples": 100}
    config |= {
        "frame": {"size": [32, 32]},
        "explainers": {"mine": {"method": "imported", "folder": "maps"}},
    }
    (directory / "study.yaml").write_text(yaml.safe_dump(config))
    return Study(directory)


def write_tiny_study(folder):
    """Eight made-up trials in two shards, a small random network, and each kind of explainer."""
    write_tiny_tables(folder)
    (folder / "labels.txt").write_text("\n".join(CLASSES))
    save_weights(folder / "weights.pt", seed=0)
    shutil.copy(DATA / "tiny-study.yaml", folder / "study.yaml")
    return Study(folder)
