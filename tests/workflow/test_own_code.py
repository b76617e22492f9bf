"""A user's model factory, explainer and background images, in files beside the study."""

import shutil

import numpy as np
from studies import NETWORK_RULES, replace, save_image

from explainee.files.arrays import Shards

FACTORY = """import timm
def build():
    return timm.create_model("test_resnet", num_classes=3)
"""
EXPLAINER = """from helper import CHANNEL
def colour(model, image, outputs, table):
    return image[CHANNEL + int(open(table).read())]
"""


def test_they_run_and_a_changed_file_reruns_only_its_explainer(unstarted, finished):
    study = unstarted
    for name, text in {"net": FACTORY, "mine": EXPLAINER, "helper": "CHANNEL = 0"}.items():
        (study.folder / f"{name}.py").write_text(text)
    published = finished.provenance()["model"]
    model = {"factory": "net.py:build", "checkpoint": "weights.pt", "labels": "labels.txt"}
    own = {"method": "function", "call": "mine.py:colour", "sign": "both"}
    own["options"] = {"table": "shift.txt"}
    (study.folder / "shift.txt").write_text("0")
    shap = {"method": "deep_shap", "background": "background", "samples": 2}
    (study.folder / "background").mkdir()
    save_image(study.folder / "background/a.png", seed=50)
    study.configure(
        model=model | {key: published[key] for key in ("size", "mean", "std")},
        explainers={"own": own, "cam": finished.config["explainers"]["cam"], "shap": shap},
        shown="own",
        shard_size=100,
    )
    study.run("maps")
    ours, theirs = (Shards(one.results / "maps/cam")["t1"] for one in (study, finished))
    np.testing.assert_allclose(ours, theirs, atol=1e-4)

    replace(study.folder / "helper.py", "0", "2")
    replace(study.folder / "net.py", "import timm", "import timm  # a comment")
    shutil.copy(study.folder / "images/t1.png", study.folder / "background/a.png")
    run = study.run("maps")
    assert run.count(*NETWORK_RULES, "explain_images/cam") == {"explain_images": 2}
    shap_maps = Shards(study.results / "maps/shap")
    assert shap_maps["t0"].any()
    assert not shap_maps["t1"].any()  # it is now its own background
    blue = Shards(study.results / "frames")["t1.png"][..., 2].astype(float)
    expected = (blue - blue.min()) / np.ptp(blue)
    np.testing.assert_allclose(Shards(study.results / "maps/own")["t1"], expected, atol=1e-5)

    replace(study.folder / "shift.txt", "0", "-1")
    assert study.run("results/tiny/maps/own").count(*NETWORK_RULES) == {"explain_images": 1}
