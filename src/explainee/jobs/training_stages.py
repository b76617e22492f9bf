"""The stages that train a study's own models."""

from collections.abc import Callable, Iterable
from pathlib import Path

from explainee.config.study import Study
from explainee.jobs.stages import Layout, Stage
from explainee.stimuli.images import list_images
from explainee.training.options import FineTuned, OnABackbone, Recipe, Style, Training


class TrainingStages:
    """`models` has each model by name, and `marked` its twin that learns the planted shortcut."""

    def __init__(
        self,
        study: Study,
        training: Training,
        images: Path,
        layout: Layout,
        digests: Callable[[Iterable[object]], object],
    ) -> None:
        self._study, self._training, self._layout = study, training, layout
        own = (images / name for name in list_images(images) if isinstance(study.images, Path))
        self.examples = layout.stage(
            "split_images",
            reads=digests([training.labels, *own]),
            labels=training.labels,
            images=images,
            encoding=study.encoding,
            marked=training.shortcut and training.shortcut.marked,
            size=training.size,
            fit=study.frame.fit,
            seed=study.seed,
        )
        self.backbones: dict[str, Stage] = {}
        self.needs: dict[str, dict[str, Stage]] = {}  # by a model's key
        self.models: dict[str, Stage] = {}
        for name in sorted(training.models, key=lambda n: isinstance(training.models[n], Style)):
            self.models[name] = self._model(name, training.models[name], None)
        self.marked: dict[str, Stage] = {}
        for name, recipe in training.models.items():
            if (shortcut := training.shortcut) and not isinstance(recipe, Style):
                if isinstance(recipe, FineTuned):
                    recipe = recipe.model_copy(
                        update={"epochs": min(recipe.epochs, shortcut.epochs)}
                    )
                self.marked[name] = self._model(name, recipe, shortcut.marked)

    def _model(self, name: str, recipe: Recipe, marked: str | None) -> Stage:
        needs = {"teacher": self.models[recipe.follows]} if isinstance(recipe, Style) else {}
        if isinstance(recipe, OnABackbone) and recipe.pretrained:
            options = recipe.model_dump(include={"backbone", "stride"}) | {"kind": ""}
            needs["backbone"] = self._layout.stage("fetch_backbone", optional=True, options=options)
            self.backbones[needs["backbone"].key] = needs["backbone"]
        stage = self._layout.stage(
            "train_model",
            after=[self.examples, *needs.values()],
            optional=True,
            name=name,
            recipe=recipe.model_dump(),
            code=self._layout.code("train_model", recipe.network),
            marked=marked,
            flips=self._training.flips,
            seed=self._study.seed,
        )
        self.needs[stage.key] = needs
        return stage
