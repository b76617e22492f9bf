"""Classes, the AI's answer, and the choice of trials."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explainee.classifiers.labels import output_labels
from explainee.classifiers.predictions import decide
from explainee.config.blocks import Selection
from explainee.errors import InputError
from explainee.regions.outlines import OutlinedImage
from explainee.stimuli.classes import Classes
from explainee.trials.pairs import object_pair
from explainee.trials.selection import choose

NAMES = [["crane"], ["crane"], ["tabby", "tabby cat"], ["tiger cat"], ["quill"]]
CLASSES = Classes([f"n{index}" for index in range(5)], NAMES, {"cat": ["2-3"]})
STRATA = {"right": {"ai": "right", "count": 5}, "wrong": {"ai": "wrong", "count": 7}}


def box(left, right):
    return [np.array([[left, 0], [right, 0], [right, 100], [left, 100]], float)]


def chosen(numbers, seed=0):
    names = [f"{number}.jpg" for number in numbers]
    table = pd.DataFrame({"trial": names, "image": names, "ai_correct": np.array(numbers) % 2 == 0})
    return choose(table, Selection(strata=STRATA), seed)


@pytest.mark.parametrize("label", ["n2", "2", "tabby", "Tabby_Cat", "tabby, tabby cat"])
def test_a_class_is_found_by_id_index_or_name(label):
    assert (CLASSES.id(label), CLASSES.name(label), CLASSES.outputs(label)) == ("n2", "tabby", [2])


def test_two_cranes_are_two_classes():
    with pytest.raises(InputError, match="Write n0 or n1"):
        CLASSES.id("crane")


def test_a_group_has_the_sum_of_its_probabilities():
    outputs = {label: CLASSES.outputs(label) for label in ("cat", "quill")}
    decision = decide(np.log([0.35, 0.1, 0.15, 0.15, 0.25]), outputs, "quill", "cat")
    assert decision["ai_class"] == "cat"  # although the top output is neither
    assert not decision["top_is_truth"]
    assert decision["probability_foil"] == pytest.approx(0.3)


@pytest.mark.parametrize(("truth", "foil"), [("a", "c"), ("b", "a")])
def test_the_foil_is_the_likeliest_other_class(truth, foil):
    decision = decide(np.log([0.5, 0.2, 0.3]), {"a": [0], "b": [1], "c": [2]}, truth, "")
    assert (decision["foil"], decision["ai_class"]) == (foil, "a")


@given(st.integers(0, 1000), st.integers(40, 1000))
def test_one_more_image_displaces_one_trial_at_most(seed, extra):
    before, after = chosen(range(40), seed), chosen([extra, *range(40)[::-1]], seed)
    assert set(after["trial"]) - set(before["trial"]) <= {f"{extra}.jpg"}
    assert after.groupby("stratum")["ai_correct"].agg(list).to_dict() == {
        "right": [True] * 5,
        "wrong": [False] * 7,
    }


def test_the_seed_changes_the_choice():
    assert set(chosen(range(40), 0)["trial"]) != set(chosen(range(40), 1)["trial"])


def test_too_few_mistakes_are_refused_with_their_count():
    with pytest.raises(InputError, match="asks for 7 trials, but the AI is wrong on only 6"):
        chosen(range(12))


def test_the_larger_object_is_the_truth_and_a_nested_one_is_no_foil():
    image = OutlinedImage((100, 100), {"cup": box(10, 40), "table": box(0, 60), "cat": box(70, 80)})
    outputs = {"cup": [0], "table": [1], "cat": [2]}
    assert object_pair(image, outputs) == ("table", "cat")
    assert object_pair(image, {"cup": [0], "table": [1]}) is None


def test_imagenets_classes_are_timms():
    from timm.data import ImageNetInfo

    ids, names = output_labels(None, "utf-8")
    assert ids == list(ImageNetInfo().label_names())
    assert [", ".join(one) for one in names] == ImageNetInfo().label_descriptions()
