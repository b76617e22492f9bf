"""Checks against other people's data, which is read in place."""

import json
from collections import defaultdict

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask

from explainee.config.sources import Annotations
from explainee.errors import Problems
from explainee.notes import Notes
from explainee.regions.outlines import read_outlines
from explainee.regions.rasterize import drawers_masks, human_map, union_mask
from explainee.stimuli.frame import Frame
from explainee.stimuli.images import list_images, picture_of
from explainee.theory.similarity import cosine

FIGURE_3 = {
    "viaduct": (0.78, 0.48),
    "basketball": (0.27, 0.59),
    "toaster": (0.08, 0.75),
    "bee": (0.17, 0.73),
}


@pytest.mark.parametrize("truth", FIGURE_3)
def test_the_cosines_of_the_papers_example_trials(shared_data, truth):
    stored = np.load(shared_data / "figure3/maps.npz")
    maps = {key.split("__")[1]: stored[key] for key in stored if key.startswith(f"{truth}_")}
    found = [
        cosine(maps["ai"].ravel().astype(float), maps[side].ravel().astype(float))
        for side in ("truth", "foil")
    ]
    assert found == pytest.approx(FIGURE_3[truth], abs=0.005)


def test_real_lassos_give_their_published_masks(shared_data):
    folder, drawn = shared_data / "lassos", defaultdict(lambda: defaultdict(list))
    for lasso in json.loads((folder / "polygons.json").read_bytes()):
        drawn[lasso["image"]][lasso["annotator"]].append(lasso["points"])
    cosines = []
    for image, drawers in drawn.items():
        (file,) = (folder / "published-masks").glob(f"{image.rpartition('.')[0]}.*")
        published = Image.open(file).convert("L")
        size = picture_of(folder / "images" / image).size
        ours = human_map(drawers_masks(list(drawers.values()), size, Frame(*published.size)))
        cosines.append(cosine(ours.ravel(), np.asarray(published, float).ravel()))
    assert len(cosines) == 49
    assert np.median(cosines) > 0.93  # the authors clipped theirs to a reference outline


def test_coco_outlines_give_the_masks_of_cocos_own_library(shared_data):
    overlaps = []
    source, images = (
        Annotations(file=shared_data / "coco-pairs/instances.json"),
        shared_data / "coco-pairs/images",
    )
    found = read_outlines(
        source, list_images(images), lambda name: picture_of(images / name), Notes(), Problems()
    )
    for image in found.values():
        for polygons in image.polygons.values():
            flat = [points.ravel().tolist() for points in polygons]
            encoded = coco_mask.merge(coco_mask.frPyObjects(flat, *image.size[::-1]))
            ours = np.asfortranarray(union_mask(polygons, image.size), np.uint8)
            if ours.mean() > 0.02:
                overlaps.append(coco_mask.iou([coco_mask.encode(ours)], [encoded], [0]).item())
    assert len(overlaps) > 300
    assert min(overlaps) > 0.97
