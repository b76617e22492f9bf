"""Words: splitting text into them, numbering them, and their first vectors."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer
from tokenizers.normalizers import NFC, BertNormalizer
from tokenizers.pre_tokenizers import BertPreTokenizer

from explainee.errors import InputError
from explainee.files.digests import file_digest
from explainee.files.hub import model_folder
from explainee.files.text import read_lines
from explainee.notes import Notes
from explainee.seeds import generator_for

UNKNOWN, START, END = range(3)
MARKERS = ["<unknown word>", "<start of text>", "<end of text>"]
MOST_WORDS = 100_000
FEATURES, SD = 300, 0.25  # of vectors that we make

Vectors = NDArray[np.float32]


def tokens_of(text: str) -> list[str]:
    """In lower case, split at spaces and punctuation. Each Chinese character is a token."""
    plain = BertNormalizer(strip_accents=False).normalize_str(NFC().normalize_str(text))
    return [token for token, _ in BertPreTokenizer().pre_tokenize_str(plain)]


def vocabulary(texts: Iterable[Sequence[str]]) -> list[str]:
    counts = Counter(token for tokens in texts for token in tokens)
    return MARKERS + sorted(counts, key=lambda word: (-counts[word], word))[:MOST_WORDS]


def starting_vectors(source: str, words: Sequence[str]) -> tuple[Vectors, Notes]:
    """`source` is the configuration's `embeddings`."""
    known, inputs, how = dict[str, Vectors](), {}, "Embeddings started at random."
    if Path(source).is_file():
        known, inputs[source] = listed_vectors(Path(source), words), file_digest(Path(source))
        how = f"Embeddings of {len(known):,} of {len(words):,} words started from {source}."
    elif source != "random":
        known = pooled_vectors(folder := model_folder(source), words)
        inputs[source] = file_digest(folder / "model.safetensors")
        how = (
            f"In place of the paper’s fastText, embeddings of {len(known):,} of {len(words):,} "
            f"words started from the pooled word pieces of {source}."
        )
    return _completed(words, known), Notes(inputs=inputs, facts={"embeddings": how})


def _completed(words: Sequence[str], known: dict[str, Vectors]) -> Vectors:
    """A word without a `known` vector gets a random one like them, and the unknown word 0."""
    given = np.array(list(known.values()))
    features, sd = (given.shape[1], given.std()) if known else (FEATURES, SD)
    vectors = [
        known[word] if word in known else generator_for("word", word).normal(0, sd, features)
        for word in words
    ]
    vectors[UNKNOWN] = np.zeros(features)
    return np.array(vectors, np.float32)


def listed_vectors(path: Path, words: Sequence[str]) -> dict[str, Vectors]:
    """From fastText's or GloVe's text format: a word a line, and then its numbers."""
    wanted, found = set(words), dict[str, Vectors]()
    for row, line in enumerate(read_lines(path), start=1):
        word, _, numbers = line.rstrip().partition(" ")
        if word in wanted and " " in numbers and word not in found:
            try:
                vector = np.array(numbers.split(), np.float32)
            except ValueError:
                continue  # its word has a space in it
            if (
                len(vector) != len(next(iter(found.values()), vector))
                or not np.isfinite(vector).all()
            ):
                raise InputError(f"{path}, row {row}: this vector is unlike the first. Correct it.")
            found[word] = vector
    if not found:
        raise InputError(f"{path} has no vector of any word in the texts. Give a .vec file.")
    return found


def pooled_vectors(folder: Path, words: Sequence[str]) -> dict[str, Vectors]:
    """The mean of each word's pieces in a BERT's table, on the first principal components."""
    try:
        pieces = Tokenizer.from_str((folder / "tokenizer.json").read_text(encoding="utf-8"))
        with safe_open(folder / "model.safetensors", "numpy") as weights:
            (name,) = (one for one in weights.keys() if one.endswith("word_embeddings.weight"))  # noqa: SIM118
            table = weights.get_tensor(name).astype(float)
    except (ValueError, TypeError, OSError, SafetensorError) as error:
        raise InputError(f"`attention.embeddings` is no model like BERT ({error}).") from None
    pieces.no_padding()
    special = set(pieces.get_added_tokens_decoder())
    encoded = pieces.encode_batch(list(words[len(MARKERS) :]), add_special_tokens=False)
    pooled = {
        word: table[one.ids].mean(axis=0)
        for word, one in zip(words[len(MARKERS) :], encoded, strict=True)
        if one.ids and special.isdisjoint(one.ids)
    }
    if not pooled:
        return {}
    mean = table.mean(axis=0)
    axes = np.linalg.eigh(np.cov(table.T))[1][:, ::-1][:, :FEATURES]
    axes *= np.sign(axes.sum(axis=0))  # the same on every machine
    reduced = (np.array(list(pooled.values())) - mean) @ axes
    return dict(zip(pooled, (SD * reduced / reduced.std()).astype(np.float32), strict=True))
