"""Which two objects of an outlined picture make its trial."""

import itertools
from collections.abc import Mapping

from explainee.regions.outlines import OutlinedImage
from explainee.regions.rasterize import union_mask
from explainee.stimuli.frame import Frame

LEAST_UNSHARED_AREA = 0.02
MEASURING_FRAME = Frame(224, 224)


def object_pair(image: OutlinedImage, outputs: Mapping[str, list[int]]) -> tuple[str, str] | None:
    """Truth and foil, among the labels in `outputs`. The larger is the truth.

    Outlines can nest, as a table does around a cup, so the pair is the one whose lesser
    member has the most area to itself.
    """
    if len(outputs) < 2:
        return None
    masks = {
        label: union_mask(
            [MEASURING_FRAME.points(polygon, image.size) for polygon in image.polygons[label]],
            MEASURING_FRAME.size,
        )
        for label in sorted(outputs)
    }
    by_area = sorted(masks, key=lambda label: -masks[label].sum())
    unshared = {
        (larger, smaller): float((masks[smaller] & ~masks[larger]).mean())
        for larger, smaller in itertools.combinations(by_area, 2)
        if set(outputs[larger]).isdisjoint(outputs[smaller])
    }
    best = max(unshared, key=unshared.__getitem__, default=None)
    return best if best and unshared[best] >= LEAST_UNSHARED_AREA else None
