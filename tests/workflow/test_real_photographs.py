"""The shipped configurations, made small, on real photographs and a pretrained network."""

import json
import shutil

import pandas as pd
from archives import checksum, serving, zipped
from studies import ROOT, Study
from timm.data import ImageNetInfo

SMALL_MODEL = {"name": "resnet18.a1_in1k"}
FEW_MASKS = {
    "bayesian_teaching": {"method": "bayesian_teaching", "masks": 8, "precision": "float32"}
}


def shipped(name, folder, count, **keys):
    shutil.copy(ROOT / f"config/{name}.yaml", folder / "study.yaml")
    study = Study(folder)
    strata = {key: one | {"count": count} for key, one in study.config["trials"]["strata"].items()}
    study.configure(trials={"strata": strata}, model=SMALL_MODEL, explainers=FEW_MASKS, **keys)
    return study


def test_the_demo(tmp_path):
    study = shipped("demo", tmp_path, 3, images={"demo_scenes": 24})
    study.run(*study.tables)
    assert study.table("trials")["ai_correct"].value_counts().to_dict() == {True: 3, False: 3}
    assert study.provenance()["simulated"] == ["responses", "drawings"]


def test_coco_from_archives_laid_out_as_the_official_ones(tmp_path, shared_data):
    study = shipped("coco", tmp_path, 3)
    coco = json.loads((shared_data / "coco-pairs/instances.json").read_bytes())
    names = {image["id"]: image["file_name"] for image in coco["images"][:30]}
    coco["images"] = coco["images"][:30]
    coco["annotations"] = [one for one in coco["annotations"] if one["image_id"] in names]
    photos = shared_data / "coco-pairs/images"
    archives = {
        "images": zipped({f"val2017/{n}": (photos / n).read_bytes() for n in names.values()}),
        "outlines": zipped({"annotations/instances_val2017.json": json.dumps(coco)}),
    }
    with serving(archives) as server:
        for key, archive in archives.items():
            source = {"url": f"{server.url}/{key}", "checksum": checksum(archive, "md5")}
            study.configure(**{key: study.config[key] | source})
        study.run(*study.tables)

    assert sorted(server.requests) == ["/images", "/outlines"]
    assert study.provenance()["simulated"] == ["responses"]
    labels = {category["id"]: category["name"] for category in coco["categories"]}
    areas = pd.DataFrame(coco["annotations"]).groupby(["image_id", "category_id"])["area"].sum()
    areas = areas.rename(names, level=0).rename(labels, level=1)
    trials = study.table("trials")
    assert len(trials) == 6
    for trial in trials.itertuples():
        assert areas[trial.image, trial.truth] > areas[trial.image, trial.foil]
        assert trial.ai_correct == (trial.probability_truth > trial.probability_foil)


def test_the_papers_three_strata(tmp_path, shared_data):
    synsets = ImageNetInfo().label_names()
    for photo in pd.read_csv(shared_data / "photos/images.csv")[:80].itertuples():
        source = "imagenet-a" if photo.Index % 2 else "imagenet"
        link = tmp_path / f"images/{source}/{synsets[photo.TrueLabel - 1]}/{photo.ImageId}.jpg"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(shared_data / "photos/images" / link.name)
    study = shipped("paper", tmp_path, 2)
    study.run()

    design = study.table("design")
    assert design["truth"].tolist() == design["image"].str.split("/").str[1].tolist()
    kinds = design.groupby(["stratum", design["image"].str.split("/").str[0], "ai_correct"])
    assert kinds.size().to_dict() == {
        ("natural_adversarial", "imagenet-a", False): 2,
        ("right", "imagenet", True): 2,
        ("wrong", "imagenet", False): 2,
    }
    assert study.provenance()["candidates"]["right"] > 55  # the frame and the classes are right
