"""The shards of a comparison: one audit of one explainer, or all maps' measures."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from explainee.audits.listing import Audit
from explainee.explainers.kinds import Control, NetworkMethod
from explainee.explainers.methods import Imported, Method
from explainee.jobs.planning import by_shard
from explainee.jobs.shards import Family, label_of
from explainee.seeds import hash_rank
from explainee.stimuli.classes import Classes


class AuditPlanner:
    """`plans` has the shards of `frames`, `human_maps` and each `maps/<explainer>`.

    A control that has none there is drawn again from the frames, which costs less than a job.
    """

    def __init__(
        self,
        family: Family,
        trials: pd.DataFrame,
        most: int,
        methods: Mapping[str, Method],
        plans: Mapping[str, list[str]],
    ) -> None:
        self._family, self._trials, self._most, self._methods = family, trials, most, methods
        self._named = {kind: {label_of(one): one for one in plan} for kind, plan in plans.items()}
        self._label = {
            row["trial"]: label for label, rows in by_shard(trials, most) for row in rows
        }

    def _sources(self, rows: list[Any], *kinds: str) -> dict[str, list[str]]:
        labels = sorted({self._label[row["trial"]] for row in rows})
        known = (kind for kind in kinds if kind in self._named)
        return {kind: [self._named[kind][label] for label in labels] for kind in known}

    def measures(self) -> Iterator[str]:
        kinds = "frames", "human_maps", *(f"maps/{name}" for name in self._methods)
        methods = {
            n: m.model_dump() if type(m) is not Imported else {} for n, m in self._methods.items()
        }
        for label, rows in by_shard(self._trials, self._most):
            listed = [{key: row[key] for key in ("trial", "image", "ai_correct")} for row in rows]
            work = {"methods": methods, "sources": self._sources(rows, *kinds), "trials": listed}
            yield self._family.add(label.replace("shard-", "shard-measures_"), work)

    def audits(
        self,
        name: str,
        audit: Audit,
        code: str,
        models: Mapping[str, tuple[Mapping[str, Any], Path]],
        classes: Classes,
        seed: int,
    ) -> Iterator[str]:
        """`models` has the identity and the weights of each explainer's."""
        images = sorted(set(self._trials["image"]), key=lambda one: hash_rank("audit", seed, one))
        chosen = self._trials[self._trials["image"].isin(images[: audit.images])]
        shards = dict(by_shard(chosen, self._most))
        groups = list(self._groups(audit))
        for group in groups:
            model, weights = models[next(iter(group))]
            own = [
                m.passes(model["frame"].size)
                for m in group.values()
                if isinstance(m, NetworkMethod)
            ]
            context = {"weights": weights, "passes": len(group) * audit.passes(sum(own))}
            for label, rows in shards.items():
                work = {
                    "audit": [name, audit.model_dump(exclude={"images"})],
                    "methods": {
                        n: {} if type(m) is Imported else m.model_dump() for n, m in group.items()
                    },
                    "sources": self._sources(rows, "frames", *(f"maps/{n}" for n in group)),
                    "trials": [_case(row, classes) for row in rows],
                    "seed": seed,
                }
                yield replace(self._family, code=code).add(
                    label.replace("shard-", f"shard-{name}_"),
                    {**model, **work},
                    **context,
                    shards=len(groups) * len(shards),
                )

    def _groups(self, audit: Audit) -> Iterator[dict[str, Method]]:
        """Each explainer alone, and the controls together."""
        suited = {name: one for name, one in self._methods.items() if audit.suits(one)}
        controls: dict[str, Method] = {n: m for n, m in suited.items() if isinstance(m, Control)}
        if controls:
            yield controls
        yield from ({name: one} for name, one in suited.items() if name not in controls)


def _case(row: Mapping[str, Any], classes: Classes) -> dict[str, Any]:
    other = row["foil" if row["ai_correct"] else "truth"]
    outputs = {"outputs": classes.outputs(row["ai_class"]), "rival": classes.outputs(other)}
    return {"trial": row["trial"], "image": row["image"], **outputs}
