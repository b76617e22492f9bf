"""Digests of the settings and files that decide what participants see. Our code does not count."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from explainee.config.study import Study
from explainee.explainers.imported import map_files
from explainee.explainers.methods import Function, Imported
from explainee.files.digests import file_digests, value_digest
from explainee.files.user_code import compute_source_digest, file_of
from explainee.jobs.user_reads import list_named_files

SHOWN_COLUMNS = ("trial", "image", "truth", "foil", "ai_class", "ai_correct")


def digest_sources(
    study: Study, rows: Sequence[Mapping[str, str]], images: Iterable[Path]
) -> dict[str, str]:
    """Return a digest for the trials, and one for each shown explainer's maps.

    `rows` are the cells of the table of trials. Files count by their content, not their location.
    """
    model = study.model
    model_files = [model.checkpoint, model.labels, *model.list_directory_files()] if model else []
    keys = {"frame", "classes", "training"} | (set() if rows else {"trials", "seed"})
    sources: dict[str, list[object]] = {
        "trials": [
            study.model_dump(include=keys, exclude_defaults=True),
            study.model
            and study.model.model_dump(exclude_defaults=True, exclude={"checkpoint", "labels"}),
            sorted([row[column] for column in SHOWN_COLUMNS] for row in rows),
            _digest_files(sorted({*images})),
            _digest_files(filter(None, model_files)),
        ]
    }
    for name in study.shown_explainers:
        method = study.explainers[name]
        parts: list[object] = [
            method.method,
            method.model_dump(exclude_defaults=True, exclude={"folder"}),
        ]
        if isinstance(method, Imported):
            parts.append(_digest_files(map_files(method.folder)))
        elif isinstance(method, Function):
            parts += [
                compute_source_digest(file_of(str(method.call))),
                _digest_files(list_named_files(method.options)),
            ]
        sources[f"maps of {name}"] = parts
    return {name: value_digest(parts) for name, parts in sources.items()}


def _digest_files(paths: Iterable[Path]) -> list[str]:
    return list(file_digests(paths).values())
