"""Each annotation format's reader, and the suffixes of its files."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from explainee.regions.formats.coco import read_coco
from explainee.regions.formats.cvat import read_cvat
from explainee.regions.formats.label_studio import read_label_studio
from explainee.regions.formats.labelme import read_labelme
from explainee.regions.formats.masks import read_mask
from explainee.regions.formats.region import Reading, Region
from explainee.regions.formats.via import read_via
from explainee.stimuli.images import SUFFIXES


class Format(NamedTuple):
    read: Callable[[Path, Reading], Iterator[Region]]
    suffixes: tuple[str, ...]


ANNOTATIONS = {
    "coco": Format(read_coco, (".json",)),
    "cvat": Format(read_cvat, (".xml",)),
    "label_studio": Format(read_label_studio, (".json",)),
    "labelme": Format(read_labelme, (".json",)),
    "masks": Format(read_mask, (*SUFFIXES, ".txt")),
    "via": Format(read_via, (".json", ".csv")),
}
