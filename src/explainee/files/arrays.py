"""Shards of arrays: NumPy `.npz` files, written and read one array at a time."""

import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FORMAT = 1
MOST_OPEN = 128
MOST_NAMED = 10  # a zip comment holds 64 kB


def write_shard(
    path: Path,
    arrays: Iterable[tuple[str, NDArray[Any]]],
    about: Mapping[str, Any] | None = None,
    compress: bool = False,
) -> None:
    """`about` goes in the zip comment, so that `np.load` shows the arrays and nothing else."""
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(path, "w", method, compresslevel=1) as archive:
        for name, array in arrays:
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)
        archive.comment = json.dumps({"format": FORMAT, **(about or {})}).encode()


def write_maps(
    path: Path, maps: Iterable[tuple[str, NDArray[np.float32]]], about: Mapping[str, Any]
) -> None:
    """A shard of saliency maps. It counts the constant ones, and names the first of them."""
    constant: dict[str, Any] = {"count": 0, "first": []}

    def flagged() -> Iterator[tuple[str, NDArray[np.float32]]]:
        for trial, values in maps:
            if not values.any():
                constant["count"] += 1
                constant["first"] = [*constant["first"], trial][:MOST_NAMED]
            yield trial, values

    write_shard(path, flagged(), {**about, "constant": constant})


def read_about(path: Path) -> dict[str, Any]:
    with zipfile.ZipFile(path) as archive:
        return dict(json.loads(archive.comment))


class Shards(Mapping[str, NDArray[Any]]):
    """The arrays of one shard, or of a folder of shards, by name. None is kept in memory."""

    def __init__(self, path: Path) -> None:
        self.files = sorted(path.glob("*.npz")) if path.is_dir() else [path]
        self._reader = object()
        self._file_of = {
            member.removesuffix(".npy"): file
            for file in self.files
            for member in self._archive(file).namelist()
        }

    def __getitem__(self, name: str) -> NDArray[Any]:
        with self._archive(self._file_of[name]).open(f"{name}.npy") as member:
            return np.lib.format.read_array(member)

    def __contains__(self, name: object) -> bool:
        return name in self._file_of

    def __iter__(self) -> Iterator[str]:
        return iter(self._file_of)

    def __len__(self) -> int:
        return len(self._file_of)

    def _archive(self, file: Path) -> zipfile.ZipFile:
        return _opened(file, self._reader)


@lru_cache(MOST_OPEN)
def _opened(file: Path, _reader: object) -> zipfile.ZipFile:
    """Opening takes time for each member, and trials are not always read shard by shard."""
    return zipfile.ZipFile(file)
