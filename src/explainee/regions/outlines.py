"""Object outlines: for each image, all that any annotation gives to each class."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from explainee.config.sources import Annotations
from explainee.errors import InputError, Problems
from explainee.exports.records import File
from explainee.files.names import ImageNames
from explainee.notes import Notes
from explainee.regions.annotations import use_regions
from explainee.regions.formats.region import ENCLOSES_NOTHING, Region
from explainee.regions.placing import check_proportions, placer
from explainee.stimuli.frame import Points, Size
from explainee.stimuli.images import SUFFIXES, Picture


@dataclass
class OutlinedImage:
    size: Size
    polygons: dict[str, list[Points]]  # by class label


def read_outlines(
    source: Annotations,
    images: Iterable[str],
    picture_of: Callable[[str], Picture],
    notes: Notes,
    problems: Problems,
) -> dict[str, OutlinedImage]:
    """The outlines of those `images` that have any, in their pixels as displayed."""
    outlined: dict[str, OutlinedImage] = {}
    picture_of = cache(picture_of)

    def use(_: File, region: Region) -> str:
        if region.trial:
            raise InputError("outlines belong to images. Write `{image}` in `pattern`")
        picture = picture_of(region.image)
        if region.size:
            check_proportions(region.size, picture, source.covers, None)
        place = placer(region.size, picture, source.covers, None)
        if isinstance(shape := region.shape(), str):
            return shape
        if not (polygons := [place(points) for points in shape if len(points) > 2]):
            return ENCLOSES_NOTHING if any(map(len, shape)) else "it is empty"
        image = outlined.setdefault(region.image, OutlinedImage(picture.size, {}))
        image.polygons.setdefault(region.label, []).extend(polygons)
        return ""

    use_regions(source, cache(ImageNames(images, SUFFIXES).find), use, notes, problems)
    return outlined


def write_outlines(outlined: Mapping[str, OutlinedImage], path: Path) -> None:
    labels = sorted({label for image in outlined.values() for label in image.polygons})
    coco = {
        "categories": [{"id": number, "name": label} for number, label in enumerate(labels)],
        "images": [
            {"id": number, "file_name": name, "width": image.size[0], "height": image.size[1]}
            for number, (name, image) in enumerate(outlined.items())
        ],
        "annotations": [
            {
                "image_id": number,
                "category_id": labels.index(label),
                "segmentation": [points.round(2).ravel().tolist() for points in polygons],
            }
            for number, image in enumerate(outlined.values())
            for label, polygons in image.polygons.items()
        ],
    }
    path.write_text(json.dumps(coco))
