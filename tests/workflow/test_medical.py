import re

import numpy as np
import pytest
import torch
import yaml
from lesions import BACKBONE, QUICK, examples, planted, write_lesions
from sklearn.metrics import roc_auc_score
from studies import ROOT, Page, Study

import explainee
from explainee.files.arrays import Shards
from explainee.training.generative import resized


def test_the_example_on_planted_lesions(tmp_path):
    write_lesions(tmp_path)
    config = yaml.safe_load(
        (ROOT / "config/medical.yaml").read_text().replace("resources/medical/", "")
    )
    models = config["training"]["models"]
    for name in ("cnn", "attention", "protopnet"):
        models[name] |= QUICK
    models["frozen"] |= BACKBONE
    models["autoencoder"] |= {"size": 16, "epochs": 10}
    models["style"] |= {"size": 16, "steps": 30}
    config["training"]["size"] = 32
    config["explainers"]["occlusion"]["window"] = 8
    config["compare"]["audits"] |= {
        "fragility": {"images": 3, "steps": 2},
        "randomisation": {"images": 1},
    }
    config["embeddings"]["methods"], config["layers"] = ["pca", "tsne"], {"steps": 5}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    study = Study(tmp_path)
    assert study.run("compare").count("train_model") == {"train_model": 9}

    data, masks = examples(), planted()[2]
    places = data.places("test")
    images, scores = data.images(places), study.table("classifiers").set_index("classifier")
    for name in scores.index:
        with torch.no_grad():
            logits = explainee.load_trained(study.results / "models" / name)(images)
        assert scores["test_auc"][name] == pytest.approx(
            roc_auc_score(data.targets(places), logits.diff())
        )
    assert scores["test_auc"][["cnn", "attention", "protopnet"]].tolist() == [1, 1, 1]

    design, stored = study.table("design"), Shards(study.results / "maps/prototypes")
    protopnet, said = (
        explainee.load_trained(study.results / "models/protopnet"),
        design["ai_class"] == "malignant",
    )
    maps = explainee.explain(protopnet, images, said.astype(int).tolist(), "prototypes")
    np.testing.assert_allclose([stored[trial] for trial in design["trial"]], maps, atol=1e-3)
    table = study.table("explainers").set_index("explainer")
    inside = (maps * masks[places]).sum(axis=(1, 2)) / maps.sum(axis=(1, 2))
    assert table["mass_inside"]["prototypes"] == pytest.approx(inside.mean(), abs=1e-3)
    assert table["pointing"]["gradcam"] > table["pointing"]["centre"]
    assert table["attack_overlap"].count() == 6 and "predicted_fidelity" not in table
    assert set(table["faithfulness_gain"].dropna().index) == {"gradcam", "gradient", "occlusion"}
    shares = study.table("prototypes.protopnet").groupby("image")["share_of_logit"].sum()
    np.testing.assert_allclose(shares, 1, atol=1e-5)
    coder = explainee.load_trained(study.results / "models/autoencoder").requires_grad_(False)
    codes, answers = coder.encode(images), coder(images).argmax(dim=1)
    steps = torch.cat([coder.step(z[None], [int(n)]) for z, n in zip(codes, answers, strict=True)])
    before, after = (
        protopnet(resized(coder.decoder(z), 32)).argmax(1) for z in (codes, codes + steps)
    )
    judged = study.table("counterfactuals.autoencoder").set_index("judge").loc["protopnet"]
    assert judged["agrees"] == (before == answers).sum()
    assert judged["changed"] == pytest.approx((after != before)[before == answers].numpy().mean())
    assert not study.table("shortcut").query("explainer == 'edges'")["exposes"].any()

    page = Page(study.results / "compare.html")
    assert not re.search(r"\bnan\b", page.text) and all(
        a.startswith("data:") for a in page.addresses
    )
    for words in (
        "clinical use",
        "both classes have the same mask",
        "looks like that",
        "each layer keeps",
    ):
        assert words in page.text

    study.configure(
        masks=None,
        layers=None,
        compare={
            "audits": dict.fromkeys(["fragility", "randomisation", "logit_shift", "deletion"])
        },
    )
    run = study.run("compare", "generator")
    assert run.count("train_model", "explain_images", "make_section") == {
        "train_model": 1,
        "make_section": 1,
    }
    assert "this study has none" in Page(study.results / "compare.html").text
    assert "not independent" in Page(study.results / "generator.html").text
    assert (
        not list(study.results.glob("*/layers.*"))
        and (study.results / "figures/embeddings.png").exists()
    )
