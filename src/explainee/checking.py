"""`explainee check`: the workflow's own checks, all at once, without a network."""

import pkgutil
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from snakemake.utils import update_config

from explainee.attention.texts import read_texts
from explainee.classifiers.card import ModelCard, study_frame
from explainee.classifiers.labels import as_classes, output_labels
from explainee.collect.collection import find_collection
from explainee.collect.stimuli import TRIALS
from explainee.collect.text import read_wording
from explainee.config.blocks import Selection
from explainee.config.reading import missing_files, read_config, validated
from explainee.config.sources import DrawingExport
from explainee.config.study import Study
from explainee.config.texts import TextStudy
from explainee.errors import Problems
from explainee.explainers.imported import find_maps
from explainee.explainers.methods import Imported
from explainee.files.atomic import whole
from explainee.jobs.cleanup import keep_user_files
from explainee.jobs.output_records import record_outputs
from explainee.jobs.stages import Layout
from explainee.jobs.study_stages import StudyStages
from explainee.notes import Notes, tally_text
from explainee.origin import DataOrigin
from explainee.regions.drawings import read_drawings, write_drawings
from explainee.report.design_text import describe_participants, describe_trials, format_count
from explainee.report.overlays import overlays_page
from explainee.responses.fidelity import by_counts
from explainee.responses.preparing import read_responses
from explainee.simulation.tracing import trace_outlines
from explainee.statistics.design import StudyDesign, describe_design
from explainee.stimuli.classes import Classes
from explainee.stimuli.frame import Frame
from explainee.training.labelled import read_labelled
from explainee.trials.candidates import list_candidates
from explainee.trials.stored import restore_trials

AFTER_PLAN = "`explainee run plan` does that, and computes no map."


@dataclass
class Checked:
    problems: Problems = field(default_factory=Problems)
    notes: list[Notes] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    participants: pd.DataFrame = field(default_factory=pd.DataFrame)  # with their own ids
    page: Path | None = None
    design: StudyDesign | None = None

    @property
    def origin(self) -> DataOrigin:
        return DataOrigin(
            sorted({table for notes in self.notes for table in notes.simulated}),
            sorted({table for notes in self.notes for table in notes.model_labelled}),
        )


def check_study(files: Sequence[Path], scripts: Path) -> Checked:
    checked = Checked()
    with checked.problems.gathering():
        config: dict[str, Any] = {}
        for file in files:
            update_config(config, read_config(file))
        study = validated(config, files)
        missing = missing_files(study, files)
        checked.problems.add(*(problem for _, problem in missing))
        absent = {keys[0] for keys, _ in missing}
        if isinstance(study, TextStudy):
            return checked if absent else _check_texts(study, checked)
        if "study_kit" not in absent:
            with checked.problems.gathering():
                read_wording(study.study_kit.text)
        if not absent & {"images", "trials", "outlines", "masks", "model", "training"}:
            _check(study, scripts, absent, checked)
    return checked


def _check_texts(study: TextStudy, checked: Checked) -> Checked:
    source = study.attention.texts
    if (file := source if isinstance(source, Path) else source.file).exists():
        checked.notes.append(read_texts(file, study.attention, study.encoding)[-1])
    else:
        checked.unchecked.append("The rest waits until `explainee run` has fetched the texts.")
    return checked


def _check(study: Study, scripts: Path, absent: Collection[object], checked: Checked) -> None:
    problems, results = checked.problems, Path("results", study.name)
    stages = StudyStages(study, Layout(results, scripts), collection=find_collection(study))
    fetched = [
        stages.scenes and stages.scenes.folder,
        *(d.folder for d in stages.downloads.values()),
    ]
    if not all(folder.exists() for folder in fetched if folder):
        checked.unchecked.append(f"The rest waits until the images are fetched: {AFTER_PLAN}")
        return
    if (training := study.training) and stages.images:
        marked = training.shortcut and training.shortcut.marked
        options = study.encoding, study.seed, marked or None
        checked.notes.append(read_labelled(training.labels, stages.images, *options)[1])
        if not (stages.trials.folder / "trials.parquet").exists():
            checked.unchecked.append(f"The rest waits until the model is trained: {AFTER_PLAN}")
            return
    classes, frame = _model(study, stages)
    if stages.stored and stages.stored_description:
        annotations = stages.candidates.settings["annotations"]
        trials, notes = restore_trials(stages.stored / TRIALS, annotations), Notes()
        frame = stages.stored_description.frame
        checked.remarks += [
            f"The {name} have changed, but those stored with the answers are used."
            for name in stages.changed_sources
        ]
    else:
        outlines = None if study.masks else stages.outlines
        trials, notes = list_candidates(
            stages.trials_source,
            stages.images,
            outlines,
            classes,
            study.seed,
            study.encoding,
            problems,
            study.task,
            stages.shown.allowed_in_trials,
        )
    checked.notes += [
        notes,
        Notes(simulated=study.simulated, model_labelled=study.model_labelled_tables),
    ]
    if isinstance(stages.trials_source, Selection) and not stages.stored:
        if not (chosen := stages.trials.folder / "trials.parquet").exists():
            checked.unchecked.append(f"The rest waits until the trials are chosen: {AFTER_PLAN}")
            return
        trials = pd.read_parquet(chosen)
    notes.facts["trials"] = len(trials)

    for name, method in study.explainers.items():
        if (
            isinstance(method, Imported)
            and method.folder.is_dir()
            and name not in stages.stored_explainers
        ):
            with problems.gathering():
                find_maps(method.folder, trials, name)
    if study.response_exports and "responses" not in absent:
        with problems.gathering():
            responses = read_responses(
                study.response_exports, trials, classes, study.exclude, stages.shown.names
            )
            checked.notes.append(responses.notes)
            checked.participants = responses.names
            if not problems:
                checked.design = _read_design(trials, responses.analysed, stages.shown.names)
    if (study.drawings or study.traced) and "drawings" not in absent:
        with problems.gathering():
            drawings = _drawings(study, stages, trials, classes, frame, checked)
            page = overlays_page(study.name, trials, stages.images, frame, drawings, checked.origin)
            checked.page = results / "check.html"
            _write_page(checked.page, page, stages)


def _write_page(path: Path, page: str, stages: StudyStages) -> None:
    """Record the page, so that a run removes it once the drawings have changed."""
    assert stages.drawings
    keep_user_files(path)
    with whole(path) as partial:
        partial.write_text(page, encoding="utf-8")
        record_outputs({path: partial}, "", {}, "", [stages.drawings.folder])


def _read_design(trials: pd.DataFrame, responses: pd.DataFrame, shown: list[str]) -> StudyDesign:
    trials, further_explainers = trials[trials["trial"].isin(responses["trial"].unique())], []
    if "explainer" not in trials:
        trials = trials.assign(explainer=shown[0])
        further_explainers = [name for name in shown[1:] if (responses["condition"] == name).any()]
    if not by_counts(responses):
        return describe_design(trials, responses, further_explainers=further_explainers)
    counts = responses.pivot(index="trial", columns="condition", values="n").add_suffix("_n")
    return describe_design(
        trials.join(counts, on="trial"), None, further_explainers=further_explainers
    )


def _model(study: Study, stages: StudyStages) -> tuple[Classes | None, Frame]:
    if not (study.model and stages.model):
        return None, study_frame(study.frame, None)
    folder = (
        Path(study.model.trained)
        if study.model.trained and not study.training
        else stages.model.folder
    )
    if (fetched := folder / "card.json").exists():
        card = ModelCard.read(fetched)
        return card.classes(study.classes), study_frame(study.frame, card)
    if study.model.library == "transformers" or study.frame.fit == "published":
        # Resolved by name, because importing torch takes seconds.
        describe_model = pkgutil.resolve_name("explainee.classifiers.loading:describe_model")
        card = describe_model(study.model, study.encoding)
        return card.classes(study.classes), study_frame(study.frame, card)
    labels = as_classes(*output_labels(study.model.labels, study.encoding))
    framing = study.frame.model_copy(update={"size": study.frame.size or study.model.size})
    return Classes(*labels, study.classes), study_frame(framing, None)


def _drawings(
    study: Study,
    stages: StudyStages,
    trials: pd.DataFrame,
    classes: Classes | None,
    frame: Frame,
    checked: Checked,
) -> pd.DataFrame:
    with TemporaryDirectory() as scratch:
        exports = study.drawing_exports
        if study.traced and stages.outlines:
            drawers, table = study.traced.simulate, Path(scratch, "outlines.csv")
            traced, notes = trace_outlines(stages.outlines, trials, classes, drawers, study.seed)
            write_drawings(traced, drawers is not None, table)
            exports = [DrawingExport(file=table)]
            checked.notes.append(notes)
        drawings, notes = read_drawings(exports, trials, classes, frame, study.exclude)
    checked.notes.append(notes)
    return drawings


def summary(checked: Checked) -> Iterator[str]:
    facts = {name: fact for notes in checked.notes for name, fact in notes.facts.items()}
    simulated, model_labelled = checked.origin
    if "trials" in facts:
        yield f"{facts['trials']:,} trials"
    yield from (f"{count:,} {split} texts" for split, count in facts.get("texts", {}).items())
    for split, count in facts.get("training", {}).get("images", {}).items():
        yield f"{count:,} {split} images"
    if "drawers" in facts and model_labelled:
        yield "The drawings are model-labelled: a model made them, not people."
    elif "drawers" in facts:
        noun = "simulated drawer" if "drawings" in simulated else "drawer"
        yield format_count(facts["drawers"], noun)
    noun = "simulated participant" if "responses" in simulated else "participant"
    for condition, count in facts.get("participants", {}).items():
        if count:
            bound = "up to " if "counted" in facts else ""
            yield f"{bound}{format_count(count, noun)} in the {condition} condition"
    if checked.design:
        yield f"There are responses to {describe_trials(checked.design)}."
        yield describe_participants(checked.design, "responses" in simulated)
    excluded = dict.fromkeys(found for notes in checked.notes for found in notes.exclusions)
    yield from (f"Left out: {line}" for line in tally_text(excluded))
    yield from checked.remarks
    yield from checked.unchecked
    if checked.page:
        yield f"The drawings over their images: {checked.page.resolve()}"
