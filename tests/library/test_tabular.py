import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier

from explainee import explain_table
from explainee.errors import InputError
from explainee.report.black_box import draw_explanation
from explainee.tabular.rules import rule_list


@pytest.fixture(scope="module")
def additive():
    """Stumps add up, so each column's own effect is known."""
    table = pd.DataFrame(np.random.default_rng(0).random((60, 2)), columns=["a", "b"]).assign(
        unused=1
    )
    model = GradientBoostingRegressor(max_depth=1, n_estimators=40)
    found = explain_table(table, 3 * table["a"] + table["b"] ** 2, model=model)
    effects = {
        name: found.model.predict((0 * table).assign(**{name: table[name]}).to_numpy())
        for name in table
    }
    effects = pd.DataFrame(effects)
    return found, effects - effects.mean()


def test_shap_and_lime_give_an_additive_models_own_effects(additive):
    found, effects = additive
    np.testing.assert_allclose(found.shap, effects, atol=1e-6)
    np.testing.assert_allclose(found.lime, effects, atol=0.08)


def test_its_curves_are_parallel_and_an_unused_column_has_no_importance(additive):
    found, _ = additive
    lines = found.curves.query("feature == 'a'").pivot(
        index="value", columns="row", values="prediction"
    )
    assert np.ptp((lines - lines.iloc[0]).to_numpy(), axis=1).max() < 1e-12
    assert np.ptp(lines[0]) > 2
    assert found.importance["feature"].tolist() == ["a", "b", "unused"]
    assert found.importance["importance"][2] == 0


@pytest.mark.parametrize("seed", range(3))
def test_the_rules_of_an_exclusive_or_among_twenty_columns(seed):
    values = np.random.default_rng(seed).integers(0, 2, (1000, 20))
    labels = values[:, 3] ^ values[:, 11]
    forest = RandomForestClassifier(max_depth=6, random_state=0).fit(values, labels)
    *rules, default = rule_list(forest.estimators_, values, labels)
    assert {(rule.conditions, rule.outcome, rule.error) for rule in rules} == {
        (((3, 0.5, first), (11, 0.5, second)), first ^ second, 0)
        for first, second in itertools.product([False, True], repeat=2)
    }
    assert not default.rows.any()


def test_radiologists_descriptors(shared_data):
    table = pd.read_csv(shared_data / "ultrasound/descriptors.csv")
    found = explain_table(table.drop(columns=["id", "label", "split"]), table["label"])
    log_odds = found.model.decision_function(found.features.to_numpy())
    assert np.ptp(log_odds - found.shap.sum(axis=1)) < 1e-6
    assert found.rules["rows"].sum() == len(table)
    wrong = found.rules["outcome"][found.rule_of_row].to_numpy() != table["label"]
    assert wrong.sum() == pytest.approx((found.rules["rows"] * found.rules["error"]).sum())
    draw_explanation(found, "Log-odds of malignant").draw_without_rendering()


@pytest.mark.parametrize(
    ("column", "target", "message"),
    [
        ([np.nan, *range(29)], range(30), "'x' has missing numbers"),
        (range(30), list("abc") * 10, "two classes"),
        (range(9), range(9), "at least 15 rows"),
    ],
)
def test_a_table_that_cannot_be_explained_says_why(column, target, message):
    with pytest.raises(InputError, match=message):
        explain_table(pd.DataFrame({"x": column}), pd.Series(target))
