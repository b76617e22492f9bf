"""Each change reruns what it must and no more, and ends as a clean run would."""

import os
import re
import shutil

import numpy as np
import pytest
import torch
from studies import NETWORK_RULES, add_trial, replace, save_image, save_weights

import explainee
from explainee.files.arrays import Shards

TEACHING, CAM, MINE = "explain_images/teaching", "explain_images/cam", "import_maps/mine"
HEAVY = (
    *("fetch_model", "classify_images", "choose_precision", "frame_images"),
    *(TEACHING, CAM, MINE, "explain_images/added", "rasterize_drawings", "fit_variant"),
)
FITS = {"fit_variant": 4}


def rerun(study):
    return study.run(*study.tables).count(*HEAVY)


def forecast(study):
    """The network's jobs in a dry run, and whether it admits that there may be more."""
    output = study.run("--dry-run").output
    rules = re.findall(r"^rule (\w+):", output, re.MULTILINE)
    return sorted(rule for rule in rules if rule in NETWORK_RULES), "not known until" in output


def test_nothing_a_touch_a_comment_or_a_reinstall(study, source, finished):
    for path in study.folder.rglob("*"):
        if not {"results", ".snakemake"} & set(path.parts):
            path.touch()
    for path in [*source.rglob("*.py"), *study.workflow.glob("scripts/*.py")]:
        path.write_text(f"# A comment.\n{path.read_text()}")
    assert forecast(study) == ([], False)
    assert study.run().jobs == []
    study.assert_equals(finished)


def test_one_response(study):
    table = study.folder / "responses.csv"
    table.write_text("\n".join(table.read_text().splitlines()[:-1]))
    run = study.run()
    assert run.count(*HEAVY) == FITS
    assert run.count("measure_similarities", "measure_fidelity", "write_report") == {
        "measure_fidelity": 1,
        "write_report": 1,
    }
    study.assert_equals_a_clean_run()


def test_one_drawing(study):
    replace(study.folder / "drawings.csv", '"[[', '"[[0, 0], [80, 0], [')
    assert rerun(study) == {"rasterize_drawings": 1} | FITS
    study.assert_equals_a_clean_run()


def test_one_image_replaced_by_an_older_file_added_and_removed(study):
    its_shard = dict.fromkeys(["classify_images", "frame_images", TEACHING, CAM], 1) | FITS
    new_trial = its_shard | {MINE: 1, "rasterize_drawings": 1}

    save_image(study.folder / "images/t0.png", seed=99)
    os.utime(study.folder / "images/t0.png", (0, 0))
    assert forecast(study)[1]
    assert rerun(study) == its_shard

    add_trial(study.folder, 10)  # in a shard that has room; a full one would be split in two
    assert rerun(study) == new_trial

    (study.folder / "images/t3.png").unlink()
    for table in study.folder.glob("*.csv"):
        table.write_text(re.sub(r"(?m)^.*\bt3,.*\n", "", table.read_text()))
    assert rerun(study) == new_trial
    study.assert_equals_a_clean_run()


def test_one_explainers_option_code_or_map_and_a_new_explainer(study, source):
    explainers = study.config["explainers"]
    explainers["teaching"] |= {"masks": 21, "precision": "float32"}
    study.configure(explainers=explainers)
    assert forecast(study) == ([], True)
    study.run("plan")
    assert forecast(study) == (["explain_images"] * 2, False)
    assert rerun(study) == {TEACHING: 2}

    replace(source / "explainers/activation_maps.py", "return maps[:, 0]", "return -maps[:, 0]")
    assert rerun(study) == {CAM: 2} | FITS

    shutil.copy2(study.folder / "maps/t1.npy", study.folder / "maps/t0.npy")
    assert rerun(study) == {MINE: 1}

    (source / "explainers/red.py").write_text("def red(network, image, *_):\n    return image[0]\n")
    method = """class Red(GradCam):
    function = "explainee.explainers.red:red"
    batched = False
    method: Literal["red"] = "red"

METHODS: dict = {"red": Red,"""
    table = source / "explainers/methods.py"
    table.write_text(re.sub(r"(?m)^METHODS: .*", method, table.read_text()))
    study.configure(explainers=explainers | {"added": {"method": "red", "precision": "float32"}})
    assert rerun(study) == {"explain_images/added": 2}
    study.assert_equals_a_clean_run()


@pytest.mark.parametrize("target", ["maps", "results/tiny/maps/mine"])
def test_a_target_short_of_the_report_notices_a_change_too(study, target):
    shutil.copy2(study.folder / "maps/t1.npy", study.folder / "maps/t0.npy")
    assert "not known until" in study.run(target, "--dry-run").output
    assert study.run(target).count(*HEAVY) == {MINE: 1}
    maps = Shards(study.results / "maps/mine")
    assert np.array_equal(maps["t0"], maps["t1"])


def test_the_models_weights(study):
    save_weights(study.folder / "weights.pt", seed=1)
    assert forecast(study)[1]
    network = {"fetch_model": 1, "classify_images": 1, "choose_precision": 1, TEACHING: 2, CAM: 2}
    assert rerun(study) == network | FITS
    study.assert_equals_a_clean_run()


def test_a_new_variant(study, source):
    variant = """def doubled(trials):
    return Shift(2 * full(trials).slope)

VARIANTS = {"doubled": Variant("Doubled", doubled),"""
    replace(source / "theory/variants.py", "VARIANTS = {", variant)
    run = study.run()
    assert run.count(*HEAVY, "fit_variant/doubled", "test_hypotheses") == {
        "fit_variant": 1,
        "fit_variant/doubled": 1,
        "test_hypotheses": 1,
    }
    assert "Doubled" in (study.results / "report.html").read_text()
    study.assert_equals_a_clean_run()


def test_a_change_is_noticed_without_snakemakes_records_and_no_shard_is_redone(study):
    shutil.rmtree(study.folder / ".snakemake")
    study.configure(shown="mine", explainers={"mine": study.config["explainers"]["mine"]})
    assert rerun(study) == FITS
    study.assert_equals_a_clean_run()


def test_results_that_the_configuration_no_longer_has_are_withdrawn(study):
    study.configure(responses=None)
    assert study.run().count(*HEAVY) == {}
    assert {path.stem for path in study.results.glob("tables/*")} == {"design", "exclusions"}
    assert not (study.results / "report.html").exists()


def test_other_shards_and_cores_give_the_same_tables(unstarted, finished):
    unstarted.configure(shard_size=100)
    unstarted.run(*unstarted.tables, "--cores", "1")
    unstarted.assert_equals(finished)
    for log in unstarted.results.glob("logs/*_images/**/*.log"):
        wall, processor = re.search(r"Done in (\S+) s, with (\S+) s", log.read_text()).groups()
        assert float(processor) <= float(wall) + 0.5, f"{log} ran on more than its one thread"


def test_a_control_needs_no_network(study):
    study.configure(explainers=study.config["explainers"] | {"edges": {"method": "edges"}})
    assert study.run().count(*HEAVY, "draw_controls") == {"draw_controls": 2}
    frame = Shards(study.results / "frames")["t0.png"]
    expected = explainee.explain(
        None, torch.tensor(frame).permute(2, 0, 1)[None] / 255, [0], "edges"
    )
    np.testing.assert_allclose(Shards(study.results / "maps/edges")["t0"], expected[0], atol=1e-5)
