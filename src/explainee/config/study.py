"""A study of images, and the rules that tie its blocks together."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Discriminator,
    Field,
    PositiveInt,
    Tag,
    model_validator,
)

from explainee.audits.listing import CONTROLS
from explainee.collect.options import StudyKit
from explainee.config.blocks import (
    Compare,
    Download,
    File,
    Framing,
    HeldOut,
    Model,
    OutlinedDrawings,
    Scenes,
    Selection,
    SimulatedResponses,
)
from explainee.config.sources import Annotations, DrawingExport, Encoding, Exclude, ResponseExport
from explainee.explainers.kinds import NetworkMethod, OwnMap
from explainee.explainers.methods import AnyMethod, Imported
from explainee.files.text import UTF8
from explainee.inspection.options import Embeddings, Layers
from explainee.settings import Name, Settings
from explainee.stimuli.task import Task
from explainee.training.options import FineTuned, Style, Training

# A key that only this kind of block has, or else it is an export.
MARKS = {"demo_scenes": "<scenes>", "url": "<block>", "simulate": "<block>", "from": "<block>"}


def _source_kind(value: Any) -> str:
    if isinstance(value, Settings):
        value = value.model_dump()
    if isinstance(value, dict):
        kinds = (kind for key, kind in MARKS.items() if key in value)
        return "<export>" if "file" in value else next(kinds, "<export>")
    return "<list>" if isinstance(value, list) else "<text>"


def _trials_kind(value: Any) -> str:
    if not isinstance(value, dict | Settings):
        return "<text>"
    return "<split>" if "split" in dict(value) else "<block>"


SourceKind = Discriminator(
    _source_kind, custom_error_type="source", custom_error_message="this kind of value does not fit"
)
Trials = File | Annotated[Selection, Tag("<block>")] | Annotated[HeldOut, Tag("<split>")]
Downloaded = Annotated[Download, Tag("<block>")]
Images = File | Downloaded | Annotated[Scenes, Tag("<scenes>")]
Outlines = File | Downloaded | Annotated[Annotations, Tag("<export>")]
Responses = (
    File
    | Annotated[ResponseExport, Tag("<export>")]
    | Annotated[list[ResponseExport], Field(min_length=1), Tag("<list>")]
    | Annotated[SimulatedResponses, Tag("<block>")]
)
Drawings = (
    File
    | Annotated[DrawingExport, Tag("<export>")]
    | Annotated[list[DrawingExport], Field(min_length=1), Tag("<list>")]
    | Annotated[OutlinedDrawings, Tag("<block>")]
)


class Study(Settings):
    """Paths are relative to the working directory."""

    name: Name
    """Results go to `results/<name>/`."""
    task: Task = "choice"
    """Participants say which of two classes the AI chose, or whether it recognised the truth."""
    images: Annotated[Images, SourceKind] | None = None
    """Without them, the maps are imported, and `trials` gives each image's width and height."""
    outlines: Annotated[Outlines, SourceKind] | None = None
    """Object outlines. A bare path or a download is in COCO's format."""
    masks: Path | None = None
    """In place of `outlines`: a mask for each image that is of no one class, such as a lesion's."""
    trials: Annotated[Trials, Discriminator(_trials_kind)]
    """A table of trial, image, truth and, in a choice task, foil; or how to choose them."""
    responses: Annotated[Responses, SourceKind] | None = None
    """A table of participant, condition, trial, response; or one or more exports."""
    drawings: Annotated[Drawings, SourceKind] | None = None
    """A table of participant, trial, label, points; or one or more exports."""
    exclude: Exclude = Exclude()
    encoding: Encoding = UTF8
    """Of the tables, and of the model's labels."""
    simulated: list[Literal["responses", "drawings"]] = Field([])
    """Those of your own tables that no real person produced."""
    model_labelled: list[Literal["drawings"]] = Field([])
    """Those of your own tables that a model produced in place of people."""
    model: Model | None = None
    training: Training | None = None
    classes: dict[str, Annotated[list[str], Field(min_length=1)]] = Field({})
    """Classes that group model outputs: each an index, a range like `151-268`, an id or a name."""
    frame: Framing = Framing()
    explainers: Annotated[dict[Name, AnyMethod], Field(min_length=1)]
    shown: str | Annotated[list[str], Field(min_length=1)] | None = None
    """The explainer that participants saw. After the first of a list, each names a condition."""
    compare: Compare = Compare()
    embeddings: Embeddings | None = None
    """With this, or with `layers`, the comparison includes that target's figure."""
    layers: Layers | None = None
    study_kit: StudyKit = StudyKit()
    seed: Annotated[int, Field(ge=0)] = 0
    """For choosing trials, simulating and resampling."""
    resamples: Annotated[int, Field(ge=100, le=100_000)] = 2000
    """Of the bootstrap."""
    shard_size: PositiveInt = 32
    """The most images in one saliency job."""
    device: Literal["auto", "cpu", "cuda"] = "auto"

    @property
    def shown_explainers(self) -> list[str]:
        if isinstance(self.shown, list):
            return self.shown
        return [self.shown] if self.shown else [*self.explainers] * (len(self.explainers) == 1)

    def model_of(self, method: NetworkMethod) -> str | None:
        """Its name among `training.models`, if it explains one of those."""
        name = method.model or (self.model and self.model.trained)
        return name if self.training and name in self.training.models else None

    @property
    def compared(self) -> dict[str, AnyMethod]:
        """The explainers, and each kind of control that they lack."""
        present = {method.method for method in self.explainers.values()}
        return self.explainers | {
            f"{name}_control" if name in self.explainers else name: control
            for name, control in CONTROLS.items()
            if name not in present
        }

    @property
    def traced(self) -> OutlinedDrawings | None:
        """Outlines serve as the drawings of a comparison that has no others."""
        if not self.drawings and self.has_outlines:
            return OutlinedDrawings.model_validate({"from": "outlines"})
        return self.drawings if isinstance(self.drawings, OutlinedDrawings) else None

    @property
    def model_labelled_tables(self) -> list[Literal["drawings"]]:
        """The outlines of the demo's scenes are model-labelled too."""
        uses_outlines = self.traced is not None and not self.traced.simulate
        is_labelled = self.model_labelled or (uses_outlines and isinstance(self.images, Scenes))
        return ["drawings"] if is_labelled else []

    @property
    def has_outlines(self) -> bool:
        return bool(self.outlines or self.masks) or isinstance(self.images, Scenes)

    @property
    def response_exports(self) -> list[ResponseExport]:
        return self._exports("responses", ResponseExport)

    @property
    def drawing_exports(self) -> list[DrawingExport]:
        return self._exports("drawings", DrawingExport)

    @property
    def compares_exclusions(self) -> bool:
        """Whether the analysis is also run without them."""
        return self.exclude.of_participants or self.exclude.of_drawings

    def _exports[Kind: (ResponseExport, DrawingExport)](
        self, key: str, kind: type[Kind]
    ) -> list[Kind]:
        value = getattr(self, key)
        value = kind(file=value) if isinstance(value, Path) else value
        sources = [
            source
            for source in (value if isinstance(value, list) else [value])
            if isinstance(source, kind)
        ]
        return [
            source.model_copy(
                update={
                    "encoding": source.encoding or (None if source.is_utf8 else self.encoding),
                    "alias": f"{key}, source {number}" if len(sources) > 1 else None,
                }
            )
            for number, source in enumerate(sources, start=1)
        ]

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        counted = {export.format == "counts" for export in self.response_exports}
        chosen = not isinstance(self.trials, Path)
        labelled = isinstance(self.trials, Selection) and self.trials.labels is not None
        methods = self.explainers.values()
        faults = {
            f"`shown` must say which explainer people saw: {' or '.join(self.explainers)}": (
                not set(self.shown_explainers) <= set(self.explainers)
                or (bool(self.responses) and chosen and not self.shown_explainers)
            ),
            "computing maps or choosing trials needs a `model`": (
                not self.model and (chosen or any(isinstance(m, NetworkMethod) for m in methods))
            ),
            "without `images`, the trials must be a table with the AI's answers, and the "
            "maps imported": (
                not self.images
                and (chosen or bool(self.model) or any(type(m) is not Imported for m in methods))
            ),
            "counts cannot be joined with participants' responses; give one kind": len(counted) > 1,
            "`exclude` has rules for participants, which needs their own responses": (
                self.exclude.of_participants and bool(self.responses) and counted != {False}
            ),
            "`classes` groups a model's outputs, so it needs a `model`": (
                bool(self.classes) and not self.model
            ),
            "`drawings: {from: outlines}` needs `outlines`": (
                isinstance(self.drawings, OutlinedDrawings) and not self.has_outlines
            ),
            "trials come from `outlines` or from `labels`; give one": (
                labelled and self.has_outlines and not self.masks
            ),
            "trials that are chosen from `outlines` have a foil, so with `task: verification` "
            "list them in a table": (
                self.task == "verification" and chosen and self.has_outlines and not self.masks
            ),
            "give `outlines` or `masks`, and not both": bool(self.masks and self.outlines),
            "`masks` are the same for both classes, so they cannot be the `drawings`": (
                isinstance(self.drawings, OutlinedDrawings) and bool(self.masks)
            ),
            "the demo's scenes bring their own `outlines`": (
                isinstance(self.images, Scenes) and self.outlines is not None
            ),
            "`frame.fit: published` needs the `name` of a published `model`": (
                self.frame.fit == "published" and not (self.model and self.model.name)
            ),
            "with `training`, `frame.fit` must be `stretch`, `crop` or `pad`": (
                bool(self.training) and not isinstance(self.frame.fit, str)
            ),
            "with a cropped or padded frame, say what imported maps cover: "
            "`covers: image` or `covers: frame`": (
                self.frame.fit != "stretch"
                and any(isinstance(m, Imported) and not m.covers for m in methods)
            ),
        }
        found = [fault for fault, present in faults.items() if present]
        if found := [*found, *self._training_faults()]:
            raise ValueError("; ".join(found))
        return self

    def _training_faults(self) -> Iterator[str]:
        recipes = self.training.models if self.training else {}
        methods = {n: one for n, one in self.explainers.items() if isinstance(one, NetworkMethod)}
        users = [*methods.values(), *(self.embeddings.of if self.embeddings else ()), self.layers]
        for name in {one.model for one in users if one and one.model} - set(recipes):
            yield f"`{name}` is not one of `training.models`"
        for name, method in methods.items():
            model = self.model_of(method)
            if isinstance(method, OwnMap) and model and recipes[model].kind not in method.kinds:
                yield f"`explainers.{name}` needs a `model` of the kind {' or '.join(method.kinds)}"
        for name, recipe in recipes.items():
            if isinstance(recipe, Style) and not isinstance(recipes.get(recipe.follows), FineTuned):
                yield f"`training.models.{name}.follows` must name a fine-tuned one of those models"
        if not self.training:
            yield from ["`trials.split` needs `training`"] * isinstance(self.trials, HeldOut)
        elif not (self.model and self.model.trained in recipes) or self.classes or self.frame.size:
            yield "with `training`, give `model: {trained: NAME}`, and no `classes` or `frame.size`"
