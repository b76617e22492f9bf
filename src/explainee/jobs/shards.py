"""Shards of work, named by their content.

A shard's file name holds a digest of all that decides its result. It is therefore current exactly
when it exists: no date, and no record of Snakemake's, can make a stale one look fresh.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from explainee.files.atomic import whole
from explainee.files.digests import canonical, value_digest
from explainee.seeds import hash_rank

KEY_LENGTH = 16
RANK_BITS = 64


def split(names: Iterable[str], most: int) -> dict[str, list[str]]:
    """Halve by the bits of each name's hash until no shard has more than `most`.

    Adding or removing a name changes, splits or merges its own shard, and no other.
    """

    def halved(ranks: dict[str, int], prefix: str) -> dict[str, list[str]]:
        if len(ranks) <= most or len(prefix) == RANK_BITS:
            return {f"shard-{prefix or 'all'}": list(ranks)} if ranks else {}
        shards: dict[str, list[str]] = {}
        for bit in (0, 1):
            half = {name: rank for name, rank in ranks.items() if rank >> len(prefix) & 1 == bit}
            shards |= halved(half, f"{prefix}{bit}")
        return shards

    return halved({name: hash_rank("shard", name) for name in sorted(set(names))}, "")


def label_of(shard: str) -> str:
    return shard.partition(".")[0]


@dataclass(frozen=True)
class Family:
    """The shards of one kind, such as one explainer's maps."""

    manifests: Path
    code: str

    def add(self, label: str, identity: Mapping[str, Any], **context: Any) -> str:
        """Write a shard's manifest, and return the shard's name.

        `identity` decides the result; `context` only says where to find things.
        """
        shard = f"{label}.{value_digest([self.code, identity])[:KEY_LENGTH]}"
        with whole(self.manifests / f"{shard}.json") as partial:
            partial.write_text(canonical({**identity, **context}))
        return shard


def write_plan(shards: Iterable[str], path: Path) -> None:
    path.write_text(json.dumps(list(shards)))
