import numpy as np
import pandas as pd
import pytest

from explainee.regions.comparing import compare, split_half_reliability, spread
from explainee.regions.measuring import measure_trials

SHOWN, LEFT = np.array([[1, 0.5], [0, 0]]), np.array([[1.0, 0], [1, 0]])
NOTHING = np.zeros((2, 2))


def test_every_measure_by_hand():
    expected = {
        "similarity": 1 / np.sqrt(1.25 * 2),
        "distance": 1.5 / 4,
        "normalized_distance": (1 / 6 + 1 / 3 + 1 / 2) / 2,
        "correlation": np.corrcoef(SHOWN.ravel(), LEFT.ravel())[0, 1],
        "soft_iou": 1 / 2.5,
        "flat": np.sqrt(0.5),
        "centre": np.sqrt(0.5),
        "shuffled": 1,
    }
    assert compare(SHOWN, LEFT, LEFT) == pytest.approx(expected)
    assert compare(SHOWN, LEFT, NOTHING) == dict.fromkeys(expected, 0) | {
        "distance": 1.5 / 4,
        "normalized_distance": 1,
    }
    assert spread(SHOWN) == pytest.approx(0.45)


def test_a_constant_map_has_no_similarities_but_its_stand_ins_have():
    known = {name for name, value in compare(NOTHING, LEFT, LEFT).items() if np.isfinite(value)}
    assert known >= {"flat", "shuffled"}
    assert not known & {"similarity", "distance", "correlation", "soft_iou"}


def test_split_half_reliability_is_the_share_of_signal_in_the_mean():
    generator = np.random.default_rng(0)
    truth = generator.random((100, 100)) < 0.5
    masks = truth ^ (generator.random((6, 100, 100)) < 0.3)
    expected = np.corrcoef(masks.mean(axis=0).ravel(), truth.ravel())[0, 1] ** 2
    assert split_half_reliability(masks) == pytest.approx(expected, abs=0.02)
    assert np.isnan(split_half_reliability(masks[:1]))


def test_each_drawer_is_left_out_in_turn_and_maps_are_shuffled_between_images():
    generator, names = np.random.default_rng(0), ["a", "b"]
    maps = {name: generator.random((5, 11), np.float32) for name in names}
    masks = {
        f"{n}/{s}": generator.random((3, 5, 11)) < 0.4 for n in names for s in ("truth", "foil")
    }
    human = {name: one.mean(axis=0) for name, one in masks.items()}
    human |= {f"{name}/drawers": np.packbits(one, axis=2) for name, one in masks.items()}
    rows = [(*name.split("/"), drawer, "") for name in masks for drawer in (7, 8, 9)]
    who = pd.DataFrame(rows, columns=["trial", "side", "drawer", "excluded"])
    trials = pd.DataFrame({"trial": names, "image": names, "ai_correct": [True, False]})
    table, without = measure_trials(trials, maps, human, who, seed=0)

    def cosine(first, second):
        return (first * second).sum() / np.linalg.norm(first) / np.linalg.norm(second)

    assert table["similarity_ai"][1] == pytest.approx(cosine(maps["b"], human["b/foil"]))
    assert table["shuffled_other"][0] == pytest.approx(cosine(maps["b"], human["a/foil"]))
    # The drawers are numbered anew, but a number is one person in every map.
    found = without.groupby(["drawer", "trial"])["similarity_other"].first().unstack()
    expected = [
        [
            cosine(maps[name[0]], np.delete(masks[name], one, 0).mean(axis=0))
            for name in ("a/foil", "b/truth")
        ]
        for one in range(3)
    ]
    np.testing.assert_allclose(sorted(found.values.tolist()), sorted(expected), rtol=1e-5)
