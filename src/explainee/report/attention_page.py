"""The report of the tests of attention, beside the published figures."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from explainee.attention.options import PAIRS
from explainee.attention.summary import OVERALL, AttentionResults
from explainee.config.texts import SST_DIGEST
from explainee.report.attention_figures import MODELS, PAIR_WORDS
from explainee.report.html import data_url, picture_url, templates
from explainee.report.tables import number
from explainee.seeds import hash_rank

# Jain and Wallace's mean τ on SST, by pair and predicted class, and their macro F1.
PUBLISHED_TAUS = {
    "bilstm": {
        "attention_gradient": {"0": 0.34, "1": 0.36, OVERALL: 0.35},
        "attention_loo": {"0": 0.27, "1": 0.32},
        "gradient_loo": {OVERALL: 0.66},
    },
    "average": {
        "attention_gradient": {"0": 0.61, "1": 0.60},
        "attention_loo": {"0": 0.61, "1": 0.64},
        "gradient_loo": {OVERALL: 0.56},
    },
}
PUBLISHED_F1 = {"bilstm": 0.806, "average": 0.807}
EXAMPLES, LONGEST_EXAMPLE, MOST_CLASSES = 4, 40, 5


def is_sst(provenance: Mapping[str, Any]) -> bool:
    return SST_DIGEST in provenance["inputs"].values()


def with_published(correlations: pd.DataFrame) -> pd.DataFrame:
    keys = correlations[["encoder", "pair", "predicted_class"]].to_numpy()
    published = [PUBLISHED_TAUS.get(one, {}).get(pair, {}).get(name) for one, pair, name in keys]
    return correlations.assign(published=pd.Series(published, dtype=float))


def _examples(sentences: pd.DataFrame) -> Iterator[tuple[str, list[Any]]]:
    """Drawn by chance, and not for their effect."""
    for encoder, rows in sentences.groupby("encoder", sort=False):
        rows = rows[rows["seed"] == rows["seed"].min()]
        keys = [(len(t) > LONGEST_EXAMPLE, hash_rank("example", *t)) for t in rows["tokens"]]
        places = sorted(range(len(rows)), key=keys.__getitem__)[:EXAMPLES]
        yield str(encoder), rows.iloc[places].to_dict("records")


def render_attention(
    found: AttentionResults,
    provenance: Mapping[str, Any],
    figures: Mapping[str, Path],
    tables: Mapping[str, Path],
) -> str:
    environment = templates()
    environment.filters["number"] = number
    classes = list(found.correlations["predicted_class"].unique())
    classes = [OVERALL, *sorted(set(classes) - {OVERALL}) * (len(classes) <= MOST_CLASSES + 1)]
    scores = found.classifiers.groupby(["encoder", "uniform"])["macro_f1"]
    overall = found.counterfactuals[found.counterfactuals["largest_weight"] == OVERALL]
    return environment.get_template("attention.html").render(
        study=provenance,
        options=provenance["configuration"]["attention"],
        models={name: MODELS[name] for name in overall["encoder"]},
        pairs={pair: PAIR_WORDS[pair] for pair in PAIRS},
        classes=classes,
        published_f1=PUBLISHED_F1 if is_sst(provenance) else {},
        f1=scores.agg(["mean", "min", "max"]).to_dict("index"),
        taus=found.correlations.set_index(["encoder", "pair", "predicted_class"]).to_dict("index"),
        differences=found.differences.to_dict("records"),
        counterfactuals=overall.set_index("encoder").to_dict("index"),
        examples=dict(_examples(found.sentences)),
        figures={name: picture_url(path) for name, path in figures.items()},
        tables={name: data_url("text/csv", path.read_bytes()) for name, path in tables.items()},
    )
