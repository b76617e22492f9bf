"""Classes have ids. Names are for display, and a class may group several model outputs."""

import difflib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from explainee.errors import InputError
from explainee.files.names import folded


def plain(label: str) -> str:
    """The form in which labels are compared."""
    return folded(label.replace("_", " "))


class Classes:
    """Finds the outputs behind a label: a group, an output's id, one of its names, or its index."""

    def __init__(
        self,
        ids: Sequence[str],
        names: Sequence[Sequence[str]],
        groups: Mapping[str, Sequence[str]],
    ) -> None:
        self._ids, self._names = ids, names
        ranks: list[dict[str, list[int]]] = [defaultdict(list) for _ in range(4)]
        for index, (id_, synonyms) in enumerate(zip(ids, names, strict=True)):
            spellings = [[id_], synonyms[:1], [*synonyms, ", ".join(synonyms)], [str(index)]]
            for rank, labels in zip(ranks, spellings, strict=True):
                for label in set(map(plain, labels)):
                    rank[label].append(index)
        self._indices = {label: found for rank in ranks[::-1] for label, found in rank.items()}
        self._group_ids = {plain(group): group for group in groups}
        self._groups = {group: self._members(group, groups[group]) for group in groups}

    def __contains__(self, label: str) -> bool:
        """Whether the label is one of `choices`."""
        known = self._group_ids if self._groups else self._indices
        return plain(label) in known

    def choices(self) -> dict[str, list[int]]:
        """What the AI chooses among: the groups if there are any, or else its outputs."""
        return self._groups or {id_: [index] for index, id_ in enumerate(self._ids)}

    def id(self, label: str) -> str:
        return self._group_ids.get(plain(label)) or self._ids[self._index(label)]

    def name(self, label: str) -> str:
        return self._group_ids.get(plain(label)) or self._names[self._index(label)][0]

    def outputs(self, label: str) -> list[int]:
        group = self._group_ids.get(plain(label))
        return self._groups[group] if group else [self._index(label)]

    def _index(self, label: str) -> int:
        found = self._indices.get(plain(label), [])
        if len(found) > 1:
            ids = " or ".join(self._ids[index] for index in found)
            raise InputError(f"the model has several classes called {label!r}. Write {ids}")
        if not found:
            close = difflib.get_close_matches(
                plain(label), [*self._indices, *self._group_ids], n=1, cutoff=0.8
            )
            raise InputError(
                f"the model has no class {label!r}. Write its id, name or index"
                + (f" (perhaps {close[0]!r})" if close else "")
                + ", or define it under `classes`"
            )
        return found[0]

    def _members(self, group: str, members: Sequence[str]) -> list[int]:
        outputs: set[int] = set()
        try:
            for member in members:
                if span := re.fullmatch(r"(\d+)-(\d+)", member):
                    first, last = sorted(self._index(end) for end in span.groups())
                    outputs.update(range(first, last + 1))
                else:
                    outputs.add(self._index(member))
        except InputError as error:
            raise InputError(f"The configuration, `classes.{group}`: {error}.") from None
        return sorted(outputs)
