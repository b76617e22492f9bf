"""Where a study's files go. The early stages' folders are named by all that decides them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from explainee.files.atomic import remove
from explainee.files.digests import value_digest
from explainee.files.text import read_json
from explainee.jobs.code import CodeDigests
from explainee.jobs.shards import KEY_LENGTH, Family

TABLES_OF_ENTRIES = ("METHODS", "VARIANTS", "AUDITS")
CONTENT_NAME = re.compile(rf"\.partial-|[\w-]+\.[0-9a-f]{{{KEY_LENGTH}}}(\.\w+)?$")


@dataclass(frozen=True)
class Stage:
    """A job whose outputs never change: other settings or inputs give another folder.

    Snakemake reads a checkpoint's output before it has worked out whether the checkpoint is
    stale. With these names it cannot be.
    """

    script: str
    folder: Path
    settings: dict[str, Any]
    optional: bool = False  # only some targets need it

    @property
    def key(self) -> str:
        return self.folder.suffix[1:]

    def __truediv__(self, name: str) -> str:
        return str(self.folder / name)


class Layout:
    def __init__(self, results: Path, scripts: Path) -> None:
        self.work, self._digests = results / "work", CodeDigests(scripts)
        self._stages: list[Stage] = []

    def code(self, script: str, *entries: str) -> str:
        """With `entries` (`module:name`), the other entries of their table do not count."""
        return self._digests.of(script, entries, TABLES_OF_ENTRIES if entries else ())

    def family(self, name: str, script: str, *entries: str) -> Family:
        return Family(self.work / "manifests" / name, self.code(script, *entries))

    def stage(
        self,
        script: str,
        after: Iterable[Stage | None] = (),
        reads: Any = None,
        optional: bool = False,
        **settings: Any,
    ) -> Stage:
        """`reads` has the digests of the user's files that the script reads."""
        code = self._digests.of(script, without=TABLES_OF_ENTRIES)
        key = value_digest(
            [code, [stage and stage.folder.name for stage in after], reads, settings]
        )
        stage = Stage(
            script, self.work / "stages" / f"{script}.{key[:KEY_LENGTH]}", settings, optional
        )
        self._stages.append(stage)
        return stage

    @property
    def stage_names(self) -> set[str]:
        return {stage.folder.name for stage in self._stages}

    def tidy(self) -> None:
        """Once the whole study is current, delete the stages and shards that it has outgrown."""
        planned = {}
        for stage in self._stages:
            family = stage.settings.get("family")
            if stage.optional and not (stage.folder / "plan.json").exists():
                continue
            if not stage.folder.exists() or (family and not (stage.folder / "plan.json").exists()):
                return
            if family:
                planned[family.manifests] = set(read_json(stage / "plan.json"))
        outgrown = set((self.work / "stages").iterdir()) - {stage.folder for stage in self._stages}
        for manifests, names in planned.items():
            shards = self.work / "shards" / manifests.relative_to(self.work / "manifests")
            if not names <= {path.stem for path in shards.glob("*")}:
                return
            names |= {read_json(manifests / f"{name}.json").get("precision") for name in names}
            files = [*manifests.glob("*"), *shards.glob("*")]
            outgrown |= {path for path in files if path.stem not in names}
        for path in outgrown:
            if CONTENT_NAME.match(path.name):
                remove(path)
