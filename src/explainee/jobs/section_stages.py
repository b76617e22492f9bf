"""Which optional sections a study has, and what each works on."""

from typing import Any, NamedTuple

from explainee.config.study import Study
from explainee.explainers.kinds import Control, NetworkMethod
from explainee.files.digests import file_digest
from explainee.inspection.options import Embeddings, Layers
from explainee.jobs.code import PACKAGE
from explainee.jobs.stages import Layout, Stage
from explainee.jobs.study_stages import StudyStages
from explainee.training.options import FineTuned, ProtoPNet, Style, Training

MAIN, MARKED = "", " with the mark"  # in the names of a section's models


class Section(NamedTuple):
    stage: Stage
    models: list[Stage]
    target: str  # the one that asks for it


class Sections(dict[str, Section]):
    def __init__(self, study: Study, stages: StudyStages, layout: Layout) -> None:
        self._study, self._stages, self._layout = study, stages, layout
        self._models = {MAIN: stages.model} if stages.model else {}
        if stages.training and study.training:
            self._models |= stages.training.models
            self._models |= {name + MARKED: one for name, one in stages.training.marked.items()}
            self._of_training(study.training)
        if stages.model and study.images:
            embeddings, layers = study.embeddings or Embeddings(), study.layers or Layers()
            names = [one.model or MAIN for one in embeddings.of]
            self._add("embeddings", names, embeddings, "compare" if study.embeddings else "")
            self._add("layers", [layers.model or MAIN], layers, "compare" if study.layers else "")

    def of(self, target: str) -> list[str]:
        return [name for name, section in self.items() if section.target == target]

    def _of_training(self, training: Training) -> None:
        recipes, methods = training.models, self._study.compared
        own = {
            name: self._study.model_of(one) if isinstance(one, NetworkMethod) else None
            for name, one in methods.items()
        }
        slow = {n for n, one in recipes.items() if isinstance(one, Style)} - set(own.values())
        ordered = sorted(recipes, key=lambda name: self._models[name] != self._models[MAIN])
        self._add("classifiers", [name for name in ordered if name not in slow])
        judges = [name for name, one in recipes.items() if isinstance(one, FineTuned)]
        for name, recipe in recipes.items():
            if isinstance(recipe, ProtoPNet):
                self._add(f"prototypes.{name}", [name])
            elif recipe.generative:
                target = "generator" if name in slow else "compare"
                self._add(f"counterfactuals.{name}", [name, *judges], None, target)
        if training.shortcut:
            twinned = {n: model for n, model in own.items() if f"{model}{MARKED}" in self._models}
            explainers = [
                (name, twinned.get(name), one.model_dump())
                for name, one in methods.items()
                if name in twinned or isinstance(one, Control)
            ]
            names = [f"{model}{end}" for model in twinned.values() for end in ("", MARKED)]
            code = self._layout.code("make_section", *(methods[n].function for n, *_ in explainers))  # type: ignore[union-attr]
            options = {"shortcut": training.shortcut, "explainers": explainers, "code": code}
            self._add("shortcut", names, options)

    def _add(
        self, name: str, models: list[str], options: Any = None, target: str = "compare"
    ) -> None:
        stages, kind = self._stages, name.partition(".")[0]
        chosen = {model: self._models[model] for model in models}
        function = f"explainee.sections.{kind}:{kind}"
        template = file_digest(PACKAGE / f"report/templates/sections/{kind}.html")
        stage = self._layout.stage(
            "make_section",
            after=[stages.trials, *chosen.values()],
            reads=[self._layout.code("make_section", function), template],
            optional=True,
            name=name,
            function=function,
            models=list(chosen),
            options=options,
            images=stages.images,
            frame=self._study.frame,
            classes=self._study.classes,
            seed=self._study.seed,
        )
        self[name] = Section(stage, list(chosen.values()), target)
