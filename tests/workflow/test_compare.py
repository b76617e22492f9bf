"""The target `compare`: with a network and responses, and with neither."""

import re

import numpy as np
import pandas as pd
import timm
import torch
from scipy.special import expit
from studies import CLASSES, DATA, Page

import explainee
from explainee.classifiers.network import normalised
from explainee.files.arrays import Shards

LIGHT = {"deletion": {"steps": 4}, "fragility": {"images": 3, "steps": 2}, "randomisation": None}


def assert_a_whole_page(study):
    page = Page(study.results / "compare.html")
    assert all(address.startswith("data:") for address in page.addresses)
    assert not re.search(r"\bnan\b", page.text)
    for row in study.table("explainers").itertuples():
        assert f"{row.predicted_fidelity:.3f}" in page.text
    return page


def test_two_shown_explainers_of_a_network(study):
    responses = pd.read_csv(study.folder / "responses.csv")
    arm = responses.query("condition == 'explanation'").assign(condition="Mine")
    arm["participant"] += " again"
    pd.concat([responses, arm]).to_csv(study.folder / "responses.csv", index=False)
    explainers = {name: study.config["explainers"][name] for name in ("cam", "mine")}
    options = {"shown": ["cam", "mine"], "compare": {"audits": LIGHT}, "resamples": 200}
    study.configure(explainers=explainers, **options)
    before = study.table("trials").set_index("trial")
    assert study.run("compare").count("explain_images") == {}

    table = study.table("explainers").set_index("explainer")
    assert table["extrapolated"].to_dict() == {n: n not in explainers for n in table.index}
    assert set(table.index[table["control"]]) == {"centre", "edges", "random"}
    assert np.isclose(table["predicted_fidelity"]["cam"], before["predicted"].mean())
    held_out = study.table("validation").set_index("explainer")["lambda_of_others"]
    assert np.isclose(held_out["mine"], table["lambda"].iloc[0])
    assert table["attack_overlap"].dropna().index.tolist() == ["cam"]
    assert "are simulated" in assert_a_whole_page(study).text

    model = timm.create_model("test_resnet", num_classes=len(CLASSES))
    model.load_state_dict(torch.load(study.folder / "weights.pt"))
    card = study.provenance()["model"]
    image = normalised(Shards(study.results / "frames")["t0.png"], card["mean"], card["std"])
    given = [CLASSES.index(before["ai_class"]["t0"])], [Shards(study.results / "maps/mine")["t0"]]
    expected = explainee.audit(model, image[None], *given, "deletion", steps=4)["deletion"][0]
    found = study.table("explainer_trials").set_index(["explainer", "trial"])["deletion"]
    assert np.isclose(found["mine", "t0"], expected, atol=2e-3)

    study.configure(compare={"audits": LIGHT | {"fragility": None, "logit_shift": {"images": 2}}})
    run = study.run("results/tiny/tables/explainers.csv")
    assert run.count("audit_maps", "measure_maps") == {"audit_maps": 2}
    assert "attack_overlap" not in study.table("explainers")


def test_imported_maps_without_responses_or_a_network(awkward, tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError('this needs no network')")
    awkward.environment = {"PYTHONPATH": str(tmp_path)}
    awkward.configure(responses=None, compare={"lambda": 3})
    awkward.run("compare")

    known = pd.read_csv(DATA / "awkward-study/expected/trials.csv")
    expected = expit(3 * (known["similarity_ai"] - known["similarity_other"]).fillna(0)).mean()
    found = awkward.table("explainers").set_index("explainer")["predicted_fidelity"]
    assert np.isclose(found["study_maps"], expected, rtol=2e-4)
    assert "λ = 3 and an even prior are assumed" in assert_a_whole_page(awkward).text
