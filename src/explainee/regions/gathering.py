"""Each drawer's polygons for each class of each trial, from tables and from annotations."""

from collections import defaultdict
from pathlib import PurePath

import numpy as np
from pydantic_core import from_json

from explainee.config.sources import DRAWING_ROLES, FAILED, DrawingExport, Exclude
from explainee.errors import InputError, Problems
from explainee.exports.columns import Cells
from explainee.exports.records import File, read_records
from explainee.files.names import folded
from explainee.files.tables import whole_number
from explainee.notes import Exclusion, Notes
from explainee.regions.annotations import use_regions
from explainee.regions.formats.listing import ANNOTATIONS
from explainee.regions.formats.region import Region
from explainee.regions.placing import check_proportions, placer, surface_of
from explainee.regions.shapes import polygon
from explainee.regions.sketchpad import lassos
from explainee.stimuli.frame import Frame, Points
from explainee.stimuli.sides import Side, Sides

Key = tuple[str, Side, str]  # trial, side and drawer

MOST_OUTSIDE = 0.25  # of a file's polygons
LARGEST_SHARE = 1.5  # coordinates that never exceed this are shares of the image, not pixels


class Gatherer:
    """`drawn` has the bytes of each polygon, in the image's pixels, and the row that gave it."""

    def __init__(
        self, sides: Sides, frame: Frame, exclude: Exclude, notes: Notes, problems: Problems
    ) -> None:
        self.drawn: dict[Key, dict[bytes, tuple[File, int | None]]] = defaultdict(dict)
        self.failed_checks: dict[str, int] = defaultdict(int)  # by drawer
        self._sides, self._frame, self._exclude = sides, frame, exclude
        self._notes, self._problems = notes, problems

    def read(self, source: DrawingExport) -> None:
        self._source, self._farthest, self._outside, self._count = source, 0.0, 0, 0
        if source.format in ANNOTATIONS:
            use_regions(source, self._sides.image, self._use, self._notes, self._problems)
        else:
            optional = ["simulated", "model_labelled", *[FAILED] * self._exclude.counts_failures]
            wanted = DRAWING_ROLES, optional, self._sides.knows
            for file, row, cells in read_records(source, *wanted, self._notes, self._problems):
                try:
                    self._use_row(file, row, cells)
                except InputError as error:
                    self._problems.at(file.path, row, error)
        if 0 < self._farthest <= LARGEST_SHARE and not source.size:
            self._problems.add(
                f"{source.file}: the points look like shares of the image. If they are, set "
                "`size: [1, 1]`."
            )
        elif self._outside > max(1, MOST_OUTSIDE * self._count):
            self._problems.add(
                f"{source.file}: {self._outside:,} of {self._count:,} polygons lie mostly outside "
                "their image. Say what they were drawn on, with `size` and `covers`."
            )

    def _use_row(self, file: File, row: int, cells: Cells) -> None:
        if not cells["participant"]:
            raise InputError("participant is empty. Fill it in")
        if cells["simulated"].casefold() == "true":
            self._notes.simulated = ["drawings"]
        if cells["model_labelled"].casefold() == "true":
            self._notes.model_labelled = ["drawings"]
        drawer = folded(cells["participant"])
        if failed := cells.get(FAILED):
            self.failed_checks[drawer] = max(self.failed_checks[drawer], whole_number(failed))
        is_sketch, size = self._source.format == "jspsych", self._source.size
        if is_sketch and not cells["points"]:
            return self._leave_out(file, row, "", "not a drawing")
        try:
            given = from_json(cells["points"])
        except ValueError:
            given = None
        sides = self._sides.of_any(self._sides.trials(cells["trial"]), cells["label"])
        for trial, side in sides.items():
            picture = self._sides.picture(trial)
            drawn = size if isinstance(size, tuple) else None
            canvas = drawn or surface_of(picture, self._source.covers, self._frame)
            for points in lassos(given, canvas) if is_sketch else [polygon(given)]:
                self._add((trial, side, drawer), points, drawn, file, row)
        return None

    def _use(self, file: File, region: Region) -> str:
        trials = self._sides.trials(region.trial) if region.trial else self._sides.on(region.image)
        try:
            sides = self._sides.of_any(trials, region.label)
        except InputError:
            if self._sides.is_verification:
                return "its class is not its trial's"
            return "its class is not one of its trial's two"
        if isinstance(polygons := region.shape(), str):
            return polygons
        drawer = str(file.path) if region.drawer is None else region.drawer
        # A tree of one folder a class is still one drawer's.
        drawer = drawer.removesuffix(f"/{PurePath(region.image).parent}")
        size = self._source.size if isinstance(self._source.size, tuple) else region.size
        for trial, side in sides.items():
            if size and size == region.size:
                check_proportions(
                    size, self._sides.picture(trial), self._source.covers, self._frame
                )
            for points in polygons:
                self._add((trial, side, drawer), points, size, file, None)
        return ""

    def _add(
        self, key: Key, points: Points, size: tuple[int, int] | None, file: File, row: int | None
    ) -> None:
        if 0 < len(points) < 3:
            return self._leave_out(file, row, key[0], "fewer than three points")
        picture = self._sides.picture(key[0])
        if len(points) and all(picture.size):
            self._farthest = max(self._farthest, points.max())
            points = placer(size, picture, self._source.covers, self._frame)(points)
            x, y = points.sum(axis=0) / len(points)
            self._outside += not (0 <= x <= picture.size[0] and 0 <= y <= picture.size[1])
            self._count += 1
        polygons, content = self.drawn[key], np.ascontiguousarray(points).tobytes()
        first_file, first_row = polygons.setdefault(content, (file, row))
        if row and (first_file, first_row) != (file, row):
            if not self._exclude.duplicates:
                place = f"{first_file.path}, " * (first_file != file) + f"row {first_row}"
                raise InputError(
                    f"this drawing repeats {place}. Remove one, or declare `exclude.duplicates`"
                )
            self._leave_out(file, row, key[0], "a repeat")
        return None

    def _leave_out(self, file: File, row: int | None, trial: str, reason: str) -> None:
        self._notes.exclusions.append(
            Exclusion(unit="drawing", item=trial, reason=reason, file=file.public, row=row)
        )
