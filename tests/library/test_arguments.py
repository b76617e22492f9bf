"""The Python functions accept what is unambiguous, and name what is wrong with the rest."""

import numpy as np
import pandas as pd
import pytest
import torch
from networks import convnet, images
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor

import explainee
from explainee.errors import InputError


@pytest.mark.parametrize(
    "classes",
    [
        np.array([2, 0], np.uint64),
        torch.tensor([[2], [0]], dtype=torch.uint8),
        pd.Series([2, 0], index=[1, 0]),
        (np.int8(2), {0}),
        [torch.tensor(2), [torch.tensor(0)]],
    ],
)
def test_integer_classes_of_any_type_give_the_same_maps(classes):
    expected = explainee.explain(convnet(), images(), [2, 0], "gradient")
    assert np.array_equal(explainee.explain(convnet(), images(), classes, "gradient"), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"classes": torch.eye(3, dtype=torch.long)[:2]}, "looks one-hot"),
        ({"classes": [[0, 0, 1], [1, 1, 0]]}, "looks one-hot"),
        ({"classes": torch.eye(3)[:2]}, "must hold class indices"),
        ({"classes": [True, False]}, "contains True"),
        ({"classes": ["cat", "dog"]}, "contains 'cat'"),
        ({"classes": [0, -1]}, "contains -1"),
        ({"classes": [0, []]}, r"contains \[\]"),
        ({"classes": [0, None]}, "contains None"),
        ({"classes": 1}, "must hold 2 class indices"),
        ({"classes": {0: 1, 1: 2}}, "must hold 2 class indices"),
        ({"images": 255 * torch.rand(2, 3, 24, 32)}, "like pixels from 0 to 255"),
        ({"images": torch.ones(2, 3, 24, 32, dtype=torch.uint8)}, "must be floating point"),
        ({"images": images().permute(0, 2, 3, 1)}, r"Tensor of shape \(2, 24, 32, 3\)"),
        ({"images": images().numpy()}, "is a ndarray"),
        ({"images": images() / 0}, "not finite"),
        ({"model": len}, "`model` is a builtin_function"),
        ({"method": ["gradient"]}, "must be one of"),
        ({"output": "softmax"}, "`output`: Input should be"),
        ({"revision": "main"}, "`revision`: Extra"),
    ],
)
def test_invalid_argument_of_explain_is_named(arguments, message):
    defaults = {"model": convnet(), "images": images(), "classes": [0, 1], "method": "gradient"}
    with pytest.raises(InputError, match=message):
        explainee.explain(**defaults | arguments)


def test_no_images_give_no_maps():
    assert explainee.explain(convnet(), images(0), [], "gradcam").shape == (0, 24, 32)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"explainer": None}, "2 maps of finite numbers"),
        ({"explainer": np.zeros((2, 3, 24, 32))}, "2 maps of finite numbers"),
        ({"explainer": np.full((2, 24, 32), np.nan)}, "2 maps of finite numbers"),
        ({"explainer": {"masks": 5}}, "`method` is None"),
        ({"mean": (0.5, 0.5)}, "`mean` is"),
        ({"std": 0}, "`std` is 0"),
        ({"audit": ["deletion"]}, "`audit` must be one of"),
        ({"seed": "first"}, "`seed` is 'first'"),
    ],
)
def test_invalid_argument_of_audit_is_named(arguments, message):
    defaults = {"explainer": "gradient", "audit": "deletion"}
    with pytest.raises(InputError, match=message):
        explainee.audit(convnet(), images(), [0, 1], **defaults | arguments)


FEATURES = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["signal", "noise"])
TARGET = (100 + 15 * FEATURES["signal"]).round()


def compute_shap(target=TARGET, **options):
    options = {"model": GradientBoostingRegressor(n_estimators=3, random_state=0)} | options
    return explainee.explain_table(FEATURES, target, **options).shap


@pytest.mark.parametrize(
    "target",
    [
        TARGET.sort_values(),
        TARGET.astype("uint8"),
        TARGET.astype("Int64"),
        TARGET.astype(object),
        list(TARGET),
        TARGET.to_frame(),
    ],
    ids=["reordered", "unsigned", "nullable", "objects", "list", "frame"],
)
def test_target_is_matched_by_index_in_any_numeric_type(target):
    pd.testing.assert_frame_equal(compute_shap(target), compute_shap())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": TARGET.set_axis(range(1, 31))}, "index of `target` differs"),
        ({"groups": TARGET.set_axis([0] * 30)}, "index of `groups` differs"),
        ({"target": TARGET[:20]}, "one value for each of the 30 rows"),
        ({"target": TARGET.mask(TARGET > 110)}, "`target` has missing values"),
        ({"target": TARGET > 100}, "needs a GradientBoostingClassifier"),
        ({"model": HistGradientBoostingRegressor()}, "needs a GradientBoostingRegressor"),
    ],
)
def test_invalid_argument_of_explain_table_is_named(options, message):
    with pytest.raises(InputError, match=message):
        compute_shap(**options)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        ("analyse", {"trials": "trials.csv"}, "`trials` must be a DataFrame, and is a str"),
        ("analyse", {"trials": FEATURES, "models": "trees"}, "`models` must be a list"),
        ("analyse", {"trials": FEATURES, "resamples": "100"}, "`resamples` must be an integer"),
        ("analyse", {"trials": FEATURES, "seed": 0.5}, "`seed` is 0.5"),
        ("probe_attention", {"model": None, "items": []}, "`model` must be a function"),
        ("probe_attention", {"model": len, "items": [1]}, "Each of `items`"),
        ("probe_attention", {"model": len, "items": [], "names": ["a"]}, "`names` has 1"),
        ("load_trained", {"folder": "missing"}, "missing has no card.json"),
    ],
)
def test_invalid_argument_of_another_function_is_named(function, arguments, message):
    with pytest.raises(InputError, match=message):
        getattr(explainee, function)(**arguments)
