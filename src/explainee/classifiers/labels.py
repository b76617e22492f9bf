"""A model's classes, without importing torch."""

from importlib import metadata
from pathlib import Path

from explainee.errors import InputError
from explainee.files.text import read_text

Labels = tuple[list[str], list[list[str]]]  # each output's id, and its names


def output_labels(path: Path | None, encoding: str) -> Labels:
    """Those of a file with one a line, or else ImageNet's."""
    if not path:
        return _imagenet()
    labels = [line.strip() for line in read_text(path, encoding).splitlines() if line.strip()]
    if not labels:
        raise InputError(f"{path} is empty. List the model's classes, one a line.")
    return _identify_labels(labels)


def parse_model_labels(labels: list[str]) -> Labels:
    """Return the classes of a Hugging Face model. ImageNet's get their synsets as ids."""
    synsets, synonyms = _imagenet()
    first_names = [label.split(",")[0].casefold() for label in labels]
    if first_names == [names[0].casefold() for names in synonyms]:
        return synsets, synonyms
    return _identify_labels(labels)


def _identify_labels(labels: list[str]) -> Labels:
    distinct = len({label.casefold() for label in labels}) == len(labels)
    return labels if distinct else [f"#{n}" for n in range(len(labels))], [[n] for n in labels]


def as_classes(ids: list[str], names: list[list[str]]) -> Labels:
    """One logit decides between two classes."""
    if len(ids) > 1:
        return ids, names
    return [f"not {ids[0]}", *ids], [[f"not {ids[0]}"], *names]


def _imagenet() -> Labels:
    folder = Path(str(metadata.distribution("timm").locate_file("timm/data/_info")))
    synsets = read_text(folder / "imagenet_synsets.txt").split()
    lines = read_text(folder / "imagenet_synset_to_lemma.txt").splitlines()
    lemmas = dict(line.split("\t") for line in lines)
    return synsets, [lemmas[synset].split(", ") for synset in synsets]
