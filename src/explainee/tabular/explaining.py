"""Fit boosted trees to a table, and explain them in five ways."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import clone, is_classifier
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

from explainee.errors import InputError
from explainee.seeds import parse_seed
from explainee.tabular.lime import lime
from explainee.tabular.rules import Condition, rule_list

FOLDS, FEWEST_ROWS, MOST_COLUMNS = 5, 15, 500
MOST_ROWS_EXPLAINED, CURVE_POINTS = 300, 25
THIRDS = ["low", "middle", "high"]


class TableExplanation(NamedTuple):
    """For two classes, curves and attributions are log-odds of the later one in sorted order."""

    model: Any
    features: pd.DataFrame  # as the model saw them: a category is a column of 0 and 1
    importance: pd.DataFrame  # feature, and the rise in held-out squared error when it is shuffled
    curves: pd.DataFrame  # feature, row, value, prediction: ICE, whose mean by value is the PDP
    shap: pd.DataFrame
    lime: pd.DataFrame
    rules: pd.DataFrame  # rule, outcome, rows, error
    rule_of_row: pd.Series


def explain_table(
    features: pd.DataFrame,
    target: pd.Series,
    *,
    groups: pd.Series | None = None,
    model: Any = None,
    seed: int = 0,
) -> TableExplanation:
    """`target` is numbers, or two classes. Rows of one of `groups` are held out together.

    `model` is an unfitted gradient boosting estimator of scikit-learn's, in place of its default.
    """
    try:
        from shap import TreeExplainer
    except ImportError:
        raise InputError("Tree SHAP needs a further package. Run `pip install shap`.") from None
    if not isinstance(features, pd.DataFrame) or not features.columns.is_unique:
        raise InputError("`features` must be a pandas DataFrame with distinct column names.")
    seed = parse_seed(seed)
    target = _align_with_features("target", target, features)
    groups = None if groups is None else _align_with_features("groups", groups, features)
    table = _encoded(features)
    if groups is not None and groups.nunique() < FOLDS:
        raise InputError(f"Holding rows out needs {FOLDS} groups, such as images.")
    values, numeric = table.to_numpy(), target.dtype.kind in "fiu" and target.nunique() != 2
    outcome, classes = (
        (target.to_numpy(float), None) if numeric else pd.factorize(target, sort=True)
    )
    if numeric and not np.isfinite(outcome).all():
        raise InputError("`target` has an infinite value. Drop that row.")
    if classes is not None and (len(classes) != 2 or np.bincount(outcome).min() < FOLDS):
        raise InputError(f"`target` must be numbers, or two classes of at least {FOLDS} rows each.")
    default = GradientBoostingRegressor if numeric else GradientBoostingClassifier
    if model is not None and not isinstance(model, default):
        raise InputError(
            f"`model` is a {type(model).__name__}, but this `target` needs a {default.__name__}, "
            "from whose trees the rules are read. Give one, or omit `model`."
        )
    model = clone(default(random_state=seed) if model is None else model).fit(values, outcome)

    some = np.sort(np.random.default_rng(seed).permutation(len(table))[:MOST_ROWS_EXPLAINED])
    by_lime = lime(lambda rows: _output(model, rows), values[some], values, seed)
    labels = outcome
    if classes is None:
        predicted = model.predict(values)
        labels = np.searchsorted(np.quantile(predicted, [1 / 3, 2 / 3]), predicted)
    rules = rule_list(model.estimators_.ravel(), values, labels)
    names = THIRDS if classes is None else list(classes)
    listed = [(_text(r.conditions, table), names[r.outcome], r.rows.sum(), r.error) for r in rules]
    rule_table = pd.DataFrame(listed, columns=["rule", "outcome", "rows", "error"])
    return TableExplanation(
        model,
        table,
        _importance(
            model, table, outcome, np.arange(len(table)) if groups is None else groups, seed
        ),
        _curves(model, table, some),
        pd.DataFrame(TreeExplainer(model).shap_values(values), table.index, table.columns),
        pd.DataFrame(by_lime, table.index[some], table.columns),
        rule_table.assign(error=rule_table["error"].where(rule_table["rows"] > 0)),
        pd.Series(np.argmax([rule.rows for rule in rules], axis=0), table.index),
    )


def _align_with_features(name: str, values: Any, features: pd.DataFrame) -> pd.Series:
    """Return `values` in the order of the rows of `features`. A Series is matched by its index."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if np.ndim(values) != 1 or len(values) != len(features):
        raise InputError(f"`{name}` must have one value for each of the {len(features):,} rows.")
    if not isinstance(values, pd.Series):
        values = pd.Series(values, features.index)
    if not values.index.equals(features.index):
        if not (values.index.is_unique and set(values.index) == set(features.index)):
            raise InputError(
                f"The index of `{name}` differs from that of `features`, so their rows cannot be "
                f"matched. If they are in the same order, pass `{name}.to_numpy()`."
            )
        values = values.reindex(features.index)
    if values.isna().any():
        raise InputError(f"`{name}` has missing values. Drop those rows.")
    aligned: pd.Series = values.infer_objects()
    return aligned


def _encoded(features: pd.DataFrame) -> pd.DataFrame:
    if len(features) < FEWEST_ROWS or not len(features.columns):
        raise InputError(f"Explaining trees needs at least {FEWEST_ROWS} rows and one feature.")
    categories = features.select_dtypes(exclude=["number", "bool"]).nunique()
    if categories.sum() + features.shape[1] - len(categories) > MOST_COLUMNS:
        raise InputError(f"There are over {MOST_COLUMNS} columns and categories. Drop any ids.")
    table = pd.get_dummies(features, prefix_sep=" = ").astype(float)
    if not (finite := (table.abs() < np.inf).all()).all():
        raise InputError(f"Column {finite.idxmin()!r} has missing numbers. Fill or drop them.")
    return table


def _output(model: Any, values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray((model.decision_function if is_classifier(model) else model.predict)(values))


def _importance(
    model: Any, table: pd.DataFrame, outcome: NDArray[Any], groups: Any, seed: int
) -> pd.DataFrame:
    def score(fitted: Any, values: NDArray[np.float64], truth: NDArray[Any]) -> float:
        output = _output(fitted, values)
        return -float(np.mean(((expit(output) if is_classifier(model) else output) - truth) ** 2))

    kind, values = StratifiedGroupKFold if is_classifier(model) else GroupKFold, table.to_numpy()
    rises = []
    for train, test in kind(FOLDS, shuffle=True, random_state=seed).split(values, outcome, groups):
        held_out = clone(model).fit(values[train], outcome[train]), values[test], outcome[test]
        found = permutation_importance(*held_out, scoring=score, random_state=seed)
        rises.append(found.importances_mean)
    columns = {"importance": np.mean(rises, axis=0), "sd_between_folds": np.std(rises, 0, ddof=1)}
    ranked = pd.DataFrame({"feature": table.columns, **columns})
    return ranked.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def _curves(model: Any, table: pd.DataFrame, some: NDArray[np.intp]) -> pd.DataFrame:
    response = "decision_function" if is_classifier(model) else "auto"
    parts = []
    for column, feature in enumerate(table):
        levels = np.linspace(0, 1, CURVE_POINTS)
        grid = np.unique(np.quantile(table[feature], levels, method="nearest"))
        options = {
            "custom_values": {column: grid},
            "response_method": response,
            "kind": "individual",
        }
        found = partial_dependence(model, table.to_numpy()[some], [column], **options)
        cells = {"row": np.repeat(table.index[some], len(grid)), "value": np.tile(grid, len(some))}
        parts.append(
            pd.DataFrame({"feature": feature, **cells, "prediction": found.individual.ravel()})
        )
    return pd.concat(parts, ignore_index=True)


def _text(conditions: tuple[Condition, ...], table: pd.DataFrame) -> str:
    def one(column: int, threshold: float, above: bool) -> str:
        name = str(table.columns[column])
        if table.iloc[:, column].isin([0, 1]).all():
            return (
                name if above else name.replace(" = ", " ≠ ", 1) if " = " in name else f"not {name}"
            )
        return f"{name} {'>' if above else '≤'} {threshold:.3g}"

    return " and ".join(one(*condition) for condition in conditions) or "otherwise"
