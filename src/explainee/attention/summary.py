"""The tables of the tests of attention. Sentences are resampled, each with its mean over seeds."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import jensenshannon

from explainee.attention.options import ENCODERS, PAIRS
from explainee.statistics.bootstrap import mean_interval
from explainee.statistics.classification import macro_f1
from explainee.statistics.hypotheses import LEVEL

OVERALL = "overall"
BY_TOKEN = ["tokens", "attention", "gradient", "loo", "adversarial"]
WEIGHT_BINS = (0, 0.25, 0.5, 0.75, 1)
COUNTERFACTUALS = ("permuted_tvd", "adversarial_jsd", "seed_jsd")


class AttentionResults(NamedTuple):
    correlations: pd.DataFrame
    differences: pd.DataFrame
    counterfactuals: pd.DataFrame
    classifiers: pd.DataFrame
    sentences: pd.DataFrame


def summarise_attention(
    probed: pd.DataFrame, predictions: pd.DataFrame, seed: int
) -> AttentionResults:
    """`probed` has a row for each encoder, seed and sentence, and `predictions` for each model."""
    probed = probed.sort_values(["seed", "row"], kind="stable").reset_index(drop=True)
    probed["seed_jsd"] = _between_seeds(probed)
    encoders = [one for one in (*ENCODERS, "transformer") if one in set(probed["encoder"])]
    each = {name: probed[probed["encoder"] == name] for name in encoders}
    return AttentionResults(
        pd.DataFrame(row for name in each for row in _correlations(name, each[name], seed)),
        pd.DataFrame(_differences(each, seed)),
        pd.DataFrame(row for name in each for row in _counterfactuals(name, each[name])),
        _classifiers(predictions, probed),
        pd.concat(each.values(), ignore_index=True).drop(columns=["target", "predicted"]),
    )


def _between_seeds(probed: pd.DataFrame) -> pd.Series:
    """The largest JSD between a sentence's attention and that of another seed."""
    largest, attention = np.full(len(probed), np.nan), probed["attention"].to_numpy()
    for places in probed.groupby(["encoder", "row"]).indices.values():
        for pair in map(np.array, itertools.combinations(places, 2)):
            largest[pair] = np.fmax(
                largest[pair], np.nan_to_num(jensenshannon(*attention[pair])) ** 2
            )
    return pd.Series(largest)


def _interval(values: pd.Series, seed: int) -> dict[str, float]:
    known = values.dropna()
    low, high = mean_interval(known, seed) if len(known) > 1 else (np.nan, np.nan)
    return {"low": low, "high": high}


def _correlations(encoder: str, rows: pd.DataFrame, seed: int) -> Iterator[dict[str, Any]]:
    groups = [*rows.groupby("predicted_class"), (OVERALL, rows)]
    for pair, (name, some) in itertools.product(PAIRS, groups):
        defined = some.dropna(subset=f"tau_{pair}")
        taus = defined[f"tau_{pair}"]
        by_sentence, by_seed = (taus.groupby(defined[key]).mean() for key in ("row", "seed"))
        yield {
            "encoder": encoder,
            "pair": pair,
            "predicted_class": name,
            "tau_mean": by_sentence.mean(),
            **_interval(by_sentence, seed),
            "tau_sd": taus.std(),
            "significant_share": (defined[f"p_{pair}"] <= LEVEL).mean(),
            "lowest_seed": by_seed.min(),
            "highest_seed": by_seed.max(),
            "sentences": len(by_sentence),
            "undefined": len(some) - len(defined),
        }


def _differences(each: dict[str, pd.DataFrame], seed: int) -> Iterator[dict[str, Any]]:
    def taus(encoder: str, pair: str) -> pd.Series:
        return each[encoder].set_index(["row", "seed"])[f"tau_{pair}"]

    contrasts = [((name, PAIRS[2]), (name, pair)) for name in each for pair in PAIRS[:2]]
    if set(ENCODERS) <= set(each):
        contrasts += [(("average", pair), ("bilstm", pair)) for pair in PAIRS[:2]]
    for first, second in contrasts:
        paired = (taus(*first) - taus(*second)).dropna().groupby("row").mean()
        names = dict(
            zip(("encoder", "pair", "less_encoder", "less_pair"), (*first, *second), strict=True)
        )
        yield names | {
            "difference": paired.mean(),
            **_interval(paired, seed),
            "sentences": len(paired),
        }


def weight_bins(largest: pd.Series) -> pd.Series:
    labels = [f"{low:g} to {high:g}" for low, high in itertools.pairwise(WEIGHT_BINS)]
    return pd.cut(largest.clip(upper=1), WEIGHT_BINS, labels=labels)


def _counterfactuals(encoder: str, rows: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for name, some in (*rows.groupby(weight_bins(rows["largest_weight"])), (OVERALL, rows)):
        yield {
            "encoder": encoder,
            "largest_weight": name,
            "count": len(some),
            **{f"{measure}_median": some[measure].dropna().median() for measure in COUNTERFACTUALS},
            **{f"{measure}_mean": some[measure].mean() for measure in COUNTERFACTUALS},
        }


def _classifiers(predictions: pd.DataFrame, probed: pd.DataFrame) -> pd.DataFrame:
    keys, pretrained = ["encoder", "uniform", "seed"], probed.query("encoder == 'transformer'")
    predictions = pd.concat([predictions, pretrained.query("target >= 0").assign(uniform=False)])
    scores = [
        some[[*keys, "best_epoch", "dev_f1"]].iloc[0].to_dict()
        | {"macro_f1": macro_f1(some["target"], some["predicted"]), "texts": len(some)}
        for _, some in predictions.groupby(keys, sort=False)
    ]
    taus = probed.groupby(["encoder", "seed"])[[f"tau_{pair}" for pair in PAIRS]].mean()
    return pd.DataFrame(scores).merge(taus.reset_index().assign(uniform=False), how="left")
