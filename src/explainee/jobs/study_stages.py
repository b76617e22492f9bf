"""The stages of a study that come before its shards, and what each depends on."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from explainee.collect.collection import Collection
from explainee.collect.stimuli import StimuliDescription
from explainee.config.blocks import Download, Framing, HeldOut, Scenes, Selection, Stratum
from explainee.config.shown import ShownExplainers, read_shown_explainers
from explainee.config.sources import Annotations, DrawingExport, Source
from explainee.config.study import Study
from explainee.errors import InputError
from explainee.explainers.imported import map_files
from explainee.explainers.kinds import Control, NetworkMethod
from explainee.explainers.methods import DeepShap, Function, Imported, Method
from explainee.files.digests import file_digests, value_digest
from explainee.files.text import UTF8
from explainee.files.user_code import file_of
from explainee.jobs.code import PACKAGE
from explainee.jobs.stages import Layout, Stage
from explainee.jobs.stimulus_sources import digest_sources
from explainee.jobs.training_stages import TrainingStages
from explainee.jobs.user_reads import get_read_log, list_named_files
from explainee.regions.formats.region import EVERY_CLASS
from explainee.stimuli.images import list_images
from explainee.stimuli.trial_table import trial_rows


class StudyStages:
    """A stage that the study does not need is None.

    `watch` is off on a compute node that runs one shard from its manifest, and so has no
    reason to read the study's files. Once the study has a `collection` of answers, its trials,
    frames and shown maps are those stored there.
    """

    def __init__(
        self, study: Study, layout: Layout, watch: bool = True, collection: Collection | None = None
    ) -> None:
        self._study, self._layout, self._watch = study, layout, watch
        self._common: dict[str, Any] = {"frame": study.frame, "shard_size": study.shard_size}
        self.shown = read_shown_explainers(study) if watch else ShownExplainers([], [])
        self.read_logs = {
            str(file): get_read_log(layout.work, file) for file in self._list_user_files()
        }
        self.stored = collection.stimuli if collection else None
        self.stored_description = StimuliDescription.read(self.stored) if self.stored else None
        self.stored_explainers: list[str] = []
        if description := self.stored_description:
            self.stored_explainers = list(description.explainers)
            self._common["frame"] = Framing(fit=description.frame.fit, size=description.frame.size)
        self.scenes = self._scenes()
        self.images = self.scenes.folder / "images" if self.scenes else _local(study.images)
        if collection and self.stored:
            self._check_collection(collection)
        self.training = None
        if study.training and self.images:
            self.training = TrainingStages(
                study, study.training, self.images, layout, self._digests
            )
        self.model = self._model()
        self.trials_source = self._trials_source()
        file = self.scenes.folder / "outlines.json" if self.scenes else _local(study.outlines)
        given = study.outlines if isinstance(study.outlines, Annotations) else None
        self.outlines = Annotations(file=file) if file else given
        if study.masks:
            every = {"label": {EVERY_CLASS: EVERY_CLASS}}
            self.outlines = Annotations(
                file=study.masks, format="masks", pattern="{image}", values=every
            )
        self.downloads = {
            source.folder.name: source
            for source in (study.images, study.outlines)
            if isinstance(source, Download)
        }
        self.candidates = self._candidates()
        self.trials = layout.stage(
            "choose_trials",
            after=[self.candidates],
            trials=None if self.stored else self.trials_source,
            images=self.images,
            stored=self.stored,
            classes=study.classes,
            seed=study.seed,
            family=layout.family("frames", "frame_images"),
            **self._common,
        )
        self.maps = {name: self._maps(name, method) for name, method in study.explainers.items()}
        # A table of trials is known before any network runs, so its data is checked that early.
        self.listed = (
            self.candidates if isinstance(study.trials, Path) or self.stored else self.trials
        )
        self.traced = self._traced()
        self.drawings = self._drawings()
        self.responses = self._responses()
        self.audited = {"frames": self.trials} | (
            {"human_maps": self.drawings} if self.drawings else {}
        )
        self.audited |= {f"maps/{name}": stage for name, stage in self.maps.items()}
        self.audits = self._audits()
        self.wording = self._digests([study.study_kit.text])
        self.published = self.audited | {"audits": self.audits}

    @cached_property
    def sources(self) -> dict[str, str]:
        """Digests of the configuration's stimuli, to compare with the stored ones."""
        return digest_sources(self._study, self._rows, self._own_images()) if self._watch else {}

    @property
    def changed_sources(self) -> list[str]:
        """What the user has changed since the stimuli were stored, such as `maps of gradcam`."""
        stored = self.stored_description.sources if self.stored_description else {}
        return [name for name, digest in stored.items() if self.sources.get(name, digest) != digest]

    @property
    def named_inputs(self) -> list[Path]:
        """Every path that the configuration names."""
        paths = list(_list_paths(self._study.model_dump(serialize_as_any=True)))
        for method in self._study.explainers.values():
            if isinstance(method, Function):
                paths += list_named_files(method.options)
        if self._study.model and self._study.model.trained and not self._study.training:
            paths.append(Path(self._study.model.trained))
        if self._study.model:
            paths += self._study.model.list_directory_files()
        return [*paths, *self._list_user_files()]

    @cached_property
    def _rows(self) -> list[dict[str, str]]:
        """The cells of the table of trials, if there is one."""
        study = self._study
        if not (self._watch and isinstance(study.trials, Path)):
            return []
        return [
            cells for _, cells in trial_rows(study.trials, self.images, study.encoding, study.task)
        ]

    def _check_collection(self, collection: Collection) -> None:
        study, directory = self._study, collection.directory
        if self._watch and self.shown.names != self.stored_explainers:
            raise InputError(
                f"The participants in {directory} saw the maps of "
                f"{', '.join(self.stored_explainers)}. Name those under `explainers` and `shown`, "
                "in that order, or give a new study its own `name`."
            )
        if study.response_exports and not collection.is_named and self.changed_sources:
            raise InputError(
                f"{directory} holds answers under this study's name, and its "
                f"{' and '.join(self.changed_sources)} have changed since. If `responses` are "
                f"those answers, name the tables in {directory}. Otherwise give this study a new "
                "`name`."
            )

    def _list_user_files(self) -> list[Path]:
        methods, model = self._study.explainers.values(), self._study.model
        entries = [method.call for method in methods if isinstance(method, Function)]
        return [file_of(str(entry)) for entry in [*entries, model and model.factory] if entry]

    def _digests(self, paths: Iterable[object]) -> dict[str, str]:
        if not self._watch:
            return {}
        digests = file_digests(path for path in paths if isinstance(path, Path))
        return {str(path): digest for path, digest in digests.items()}

    def _of(self, sources: Iterable[object]) -> dict[str, str]:
        """The digests of each source's files."""
        files = (
            one.files() if isinstance(one, Source) else [one] for one in sources if self._watch
        )
        return self._digests(file for some in files for file in some)

    def _get_code_version(self, entry: object) -> str:
        return self.read_logs[str(file_of(entry))].name if isinstance(entry, str) else ""

    def _model(self) -> Stage | None:
        model = self._study.model
        if not model:
            return None
        if self.training and model.trained:
            return self.training.models[model.trained]
        files = [
            model.checkpoint,
            model.labels,
            model.trained and Path(model.trained, "weights.safetensors"),
            *model.list_directory_files(),
        ]
        return self._layout.stage(
            "fetch_model",
            reads=self._digests(files),
            model=model,
            factory_version=self._get_code_version(model.factory),
            encoding=self._study.encoding if model.labels else UTF8,
        )

    def model_of(self, method: Method) -> Stage | None:
        name = isinstance(method, NetworkMethod) and self._study.model_of(method)
        return self.training.models[name] if self.training and name else self.model

    def _trials_source(self) -> Path | Selection:
        if not isinstance(trials := self._study.trials, HeldOut):
            return trials
        assert self.training
        every, labels = {"test": Stratum(ai="any", count=None)}, self.training.examples / "test.csv"
        return Selection(strata=every, labels=Path(labels), pool=sys.maxsize)

    def _scenes(self) -> Stage | None:
        images = self._study.images
        if not isinstance(images, Scenes):
            return None
        reads = list(self._digests([PACKAGE / "trials/scene_objects.json"]).values())
        return self._layout.stage(
            "compose_scenes", reads=reads, count=images.demo_scenes, seed=self._study.seed
        )

    def _candidates(self) -> Stage:
        study = self._study
        if self.stored_description:
            columns = [
                name
                for name in ("cluster", "ai_confidence")
                if any(row[name] for row in self._rows)
            ]
            return self._layout.stage(
                "restore_trials",
                reads=self.stored_description.digest,
                stored=self.stored,
                frame=self.stored_description.frame,
                annotations={
                    name: {row["trial"]: row[name] for row in self._rows} for name in columns
                },
            )
        table = study.trials.labels if isinstance(study.trials, Selection) else study.trials
        return self._layout.stage(
            "list_candidates",
            after=[self.model, self.scenes],
            reads=[self._digests([table, *self._own_images()]), self._of([study.outlines])],
            encoding=UTF8 if isinstance(study.trials, HeldOut) else study.encoding,
            trials=self.trials_source,
            images=self.images,
            task=study.task,
            explainers=self.shown.allowed_in_trials,
            outlines=None if study.masks else self.outlines,
            classes=study.classes,
            seed=study.seed,
            family=self._layout.family("predictions", "classify_images"),
            **self._common,
        )

    def _own_images(self) -> Iterable[Path]:
        """Images that can change. A download's are fixed by its checksum."""
        root, trials = self._study.images, self._study.trials
        if not isinstance(root, Path):
            return
        if isinstance(trials, Selection):
            for folder in sorted({stratum.folder for stratum in trials.strata.values()}):
                yield from (root / name for name in list_images(root, folder))
        else:
            yield from (root / cells["image"] for cells in self._rows)

    def _maps(self, name: str, method: Method) -> Stage:
        stored = (
            self.stored / "maps" / name if self.stored and name in self.stored_explainers else None
        )
        reads = {}
        if stored:
            family = self._layout.family(f"maps/{name}", "restore_maps")
        elif isinstance(method, Imported):
            family = self._layout.family(f"maps/{name}", "import_maps")
            reads = self._digests(map_files(method.folder))
        else:
            script = "draw_controls" if isinstance(method, Control) else "explain_images"
            family = self._layout.family(f"maps/{name}", script, method.function, _entry(method))
            family = replace(family, code=family.code + self._own_files(method))
        return self._layout.stage(
            "plan_maps",
            after=[self.trials, self.model_of(method)],
            reads=reads,
            method=method.model_dump(),
            stored=stored,
            stored_digest=self.stored_description.digest
            if self.stored_description and stored
            else None,
            classes=self._study.classes,
            family=family,
            **self._common,
        )

    def _own_files(self, method: Method) -> str:
        """A digest of the user's files that a computed method reads."""
        if isinstance(method, DeepShap) and (folder := method.background):
            return value_digest(self._digests(folder / name for name in list_images(folder)))
        if isinstance(method, Function):
            named_files = self._digests(list_named_files(method.options))
            return self._get_code_version(method.call) + value_digest(named_files)
        return ""

    def _traced(self) -> Stage | None:
        if not (drawings := self._study.traced):
            return None
        return self._layout.stage(
            "trace_outlines",
            after=[self.listed],
            reads=self._of([self.outlines] if self._study.masks else []),
            outlines=self.outlines,
            drawings=drawings,
            classes=self._study.classes,
            seed=self._study.seed,
        )

    def _drawings(self) -> Stage | None:
        study = self._study
        if not (study.drawings or self.traced):
            return None
        traced = self.traced and [DrawingExport(file=self.traced.folder / "drawings.csv")]
        return self._layout.stage(
            "read_drawings",
            after=[self.listed, self.traced],
            reads=self._of(study.drawing_exports),
            exports=traced or study.drawing_exports,
            exclude=study.exclude,
            classes=study.classes,
            family=self._layout.family("human_maps", "rasterize_drawings"),
            **self._common,
        )

    def _responses(self) -> Stage | None:
        study = self._study
        if not study.response_exports:
            return None
        return self._layout.stage(
            "read_responses",
            after=[self.listed],
            reads=self._of(study.response_exports),
            exports=study.response_exports,
            shown=self.shown.names,
            exclude=study.exclude,
            classes=study.classes,
        )

    def _audits(self) -> Stage:
        study, layout = self._study, self._layout
        drawn = [one.function for one in study.compared.values() if isinstance(one, Control)]
        audits = {
            name: (audit, layout.code("audit_maps", audit.function, _entry(audit), *drawn))
            for name, audit in study.compare.audits
            if audit and study.model
        }
        return layout.stage(
            "plan_audits",
            after=self.audited.values(),
            optional=True,
            kinds=list(self.audited),
            methods=[(name, method.model_dump()) for name, method in study.compared.items()],
            audits=audits,
            classes=study.classes,
            seed=study.seed,
            family=layout.family("audits", "measure_maps", *drawn),
            **self._common,
        )


def _list_paths(value: object) -> Iterable[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _list_paths(item)


def _entry(options: object) -> str:
    return f"{type(options).__module__}:{type(options).__name__}"


def _local(source: object) -> Path | None:
    if isinstance(source, Download):
        return source.folder / source.path
    return source if isinstance(source, Path) else None
