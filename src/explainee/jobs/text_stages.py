"""The stages of a study of texts, and what each depends on."""

import itertools
from pathlib import Path
from typing import Any

from explainee.config.texts import TableDownload, TextStudy
from explainee.files.digests import file_digests
from explainee.jobs.stages import Layout, Stage


class TextStages:
    def __init__(self, study: TextStudy, layout: Layout) -> None:
        options, source = study.attention, study.attention.texts
        self.downloads = {source.folder.name: source} if isinstance(source, TableDownload) else {}
        self.texts = layout.stage(
            "read_texts",
            reads=_digests(source),
            file=source.file if isinstance(source, TableDownload) else source,
            options=options.model_dump(include={"fewest_tokens", "most_tokens", "drop_longest"}),
            encoding=study.encoding,
        )
        self.vectors = layout.stage(
            "embed_words",
            after=[self.texts],
            reads=_digests(Path(options.embeddings)),
            embeddings=options.embeddings,
        )
        uniform = [False, True][: 1 + options.uniform_control]
        seeds = range(study.seed, study.seed + options.seeds)
        self.trained = [
            layout.stage(
                "train_encoder",
                after=[self.vectors],
                about={"encoder": encoder, "uniform": frozen, "seed": seed},
                epochs=options.epochs,
            )
            for encoder, frozen, seed in itertools.product(
                dict.fromkeys(options.encoders), uniform, seeds
            )
        ]
        self.transformer = options.transformer and layout.stage(
            "fetch_transformer",
            reads=_digests(Path(options.transformer.name)),
            name=options.transformer.name,
        )

        def probes(model: Stage, about: dict[str, Any], most: int, texts: int | None) -> Stage:
            return layout.stage(
                "plan_probes",
                after=[self.texts, model],
                reads=layout.code("probe_attention"),
                model=model.folder,
                about=about,
                tests=options.tests,
                shard_size=most,
                texts=texts,
            )

        self.probes = [
            probes(model, model.settings["about"], study.shard_size, None)
            for model in self.trained
            if not model.settings["about"]["uniform"]
        ]
        if self.transformer and options.transformer:
            about = {"encoder": "transformer", "uniform": False, "seed": study.seed}
            most = max(1, study.shard_size // 20)
            self.probes.append(probes(self.transformer, about, most, options.transformer.sentences))
        self.summary = layout.stage(
            "summarise_attention", after=[*self.trained, *self.probes], seed=study.seed
        )


def _digests(source: object) -> list[str]:
    if not isinstance(source, Path):
        return []
    return list(file_digests(sorted(source.iterdir()) if source.is_dir() else [source]).values())
