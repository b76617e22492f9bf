"""Any compared explainer's map of a trial: from its shards, or for a control from the frame."""

from collections import ChainMap, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from explainee.explainers.controls import control_map
from explainee.explainers.kinds import Control
from explainee.explainers.methods import method_of
from explainee.files.arrays import Shards, read_about


class StoredMaps:
    """A path is a shard or a folder. Its kind is `frames`, `human_maps` or `maps/<name>`."""

    def __init__(
        self, kinds: Iterable[str], paths: Iterable[Path], methods: Mapping[str, Mapping[str, Any]]
    ) -> None:
        self._shards: dict[str, list[Any]] = defaultdict(list)
        for kind, path in zip(kinds, paths, strict=True):
            self._shards[kind].append(Shards(path))
        self._methods, self.frames = methods, ChainMap(*self._shards["frames"])
        self.human_maps = ChainMap(*self._shards["human_maps"])

    @classmethod
    def planned(cls, paths: Iterable[Path], manifest: Mapping[str, Any]) -> Self:
        kinds = (kind for kind, shards in manifest["sources"].items() for _ in shards)
        return cls(kinds, paths, manifest["methods"])

    def of(self, explainer: str, trial: Mapping[Any, Any]) -> NDArray[np.float32]:
        if shards := self._shards[f"maps/{explainer}"]:
            return np.asarray(ChainMap(*shards)[trial["trial"]])
        method = method_of(self._methods[explainer])
        assert isinstance(method, Control)
        return control_map(self.frames[trial["image"]].transpose(2, 0, 1).astype("f4"), method)

    def precision(self, explainer: str) -> Any:
        shards = self._shards[f"maps/{explainer}"]
        return (read_about(shards[0].files[0]) if shards else {}).get("precision", "float32")
