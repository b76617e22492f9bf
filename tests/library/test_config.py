import json
import re
from pathlib import Path

import pytest
import yaml
from snakemake.utils import update_config

from explainee.config.reading import read_config, read_study, schema, validated
from explainee.errors import InputError

ROOT = Path(__file__).parents[2]
STUDY = """name: s
images: .
trials: trials.csv
explainers:
  mine: {method: imported, folder: .}
"""


def read(text):
    Path("study.yaml").write_text(text)
    Path("trials.csv").write_text("trial,image,truth,foil\n")
    return read_study(read_config(Path("study.yaml")), [Path("study.yaml")])


def test_nothing_is_simulated_by_default(here):
    study = read(STUDY)
    assert (study.responses, study.drawings, study.simulated) == (None, None, [])


@pytest.mark.parametrize(
    ("added", "message"),
    [
        ("respones: r.csv", "line 6, `respones`: unknown key. Write `responses`"),
        ("  b: {method: gradcam, mask: 3}", "line 6, `explainers.b.mask`: unknown key"),
        ("design: within", "`design`: unknown key. Remove it"),
        ("mask: .", "Write `masks`"),
        ("  b: {method: gradcam, masks_: 3}", "unknown key. Remove it"),
        ("  b: {method: rise, mask: 3}", "Write `masks`"),
        ("responses: [{file: ., colums: {}}]", "Write `columns`"),
        ("compare: {audits: {deletion: {step: 4}}}", "Write `steps`"),
        ("drawings: {file: ., format: masks, inside: white}", "write a grey level"),
        ("model: {name: a, mean: [0.5]}", "three values each for colour, or one for grey"),
        ("frame: {fit: published}", "needs the `name` of a published `model`"),
        ("frame: {fit: fill}", "`frame.fit`: Input should be 'stretch'"),
        ("  b: {method: magic}", "line 6, `explainers.b`: `method` must be one of"),
        ("  b: {method: centre}\nresponses: study.yaml", "`shown` must say which explainer"),
        ("compare: {audits: {deletion: {step: 4}}}", "`compare.audits.deletion.step`: unknown key"),
        ("responses: [{file: ., where: {Correct: 1}}]", "`responses.0`: `where` cannot choose by"),
        ("responses: {file: ., values: {response: {no: a}}}", "Put it in quotes"),
        ("drawings: {file: ., format: jspsych}", "a sketchpad does not save its size"),
        ("encoding: hex", "`encoding`: this is no encoding"),
        ("responses: gone.csv", "line 6, `responses`: there is no file gone.csv"),
        ("outlines: {url: 'http://x', checksum: abc}", "`outlines.checksum`: write `sha256:`"),
        ("  b: {method: function, call: f}", "`explainers.b.call`: write `file.py:function`"),
        ("model: {factory: 'a.py:f'}", "`model`: a `factory` needs `checkpoint`"),
        ("frame: {fit: crop}", "say what imported maps cover"),
        ("shard_size: 0", "line 6, `shard_size`: Input should be greater than 0"),
        (" seed: 1", "line 6: expected <block end>"),
    ],
)
def test_a_fault_is_named_with_its_line(here, added, message):
    with pytest.raises(InputError, match=f"^study.yaml.*{re.escape(message)}"):
        read(STUDY + added)


@pytest.mark.parametrize("file", sorted(ROOT.glob("config/*.yaml")), ids=lambda file: file.name)
def test_the_shipped_configurations_are_valid(file):
    config = read_config(ROOT / "config/coco.yaml") if file.match("compare-*") else {}
    update_config(config, read_config(file))
    study = validated(config, [])
    strata = getattr(getattr(study, "trials", None), "strata", None)
    assert not strata or sum(stratum.count for stratum in strata.values()) == 89


def test_the_schema_is_current():
    assert json.loads((ROOT / "config/schema.json").read_text()) == schema()


@pytest.mark.parametrize("file", sorted(ROOT.glob("envs/*.yaml")), ids=lambda file: file.name)
def test_conda_environments_pin_the_locked_versions(file):
    locked = (ROOT / "requirements.lock").read_text().lower().split()
    assert set(yaml.safe_load(file.read_text())["dependencies"][-1]["pip"]) < set(locked)
