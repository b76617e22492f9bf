import math
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from lesions import QUICK, examples, planted, write_lesions
from sklearn.metrics import roc_auc_score
from torch import nn

import explainee
from explainee.errors import InputError
from explainee.statistics.classification import auc, auc_table, weighted_aucs
from explainee.training.building import trained
from explainee.training.generative import least_visible_step
from explainee.training.labelled import read_labelled
from explainee.training.loop import train

RECIPES = {
    "attention": QUICK,
    "protopnet": QUICK | {"prototypes": 2},
    "autoencoder": {"size": 16, "epochs": 25},
}


@cache
def model_of(kind):
    return trained({"kind": kind, **RECIPES[kind]}, examples())


@pytest.fixture
def unseen():
    data = examples()
    places = data.places("test")
    return data.images(places), data.targets(places), planted()[2][places]


@pytest.mark.parametrize(
    ("kind", "method"),
    [
        ("attention", "learned_attention"),
        ("protopnet", "prototypes"),
        ("autoencoder", "counterfactual"),
    ],
)
def test_each_model_learns_the_lesion_and_draws_its_own_map(kind, method, unseen):
    (images, targets, masks), model = unseen, model_of(kind)
    assert auc(targets.numpy(), model(images).numpy()) == 1
    maps = explainee.explain(model, images, targets, method)
    assert (maps.max(axis=(1, 2)) == 1).all()
    if kind == "attention":  # the other two can as well go by what surrounds the lesion
        assert maps[masks].mean() > 2 * maps[~masks].mean()
    with pytest.raises(InputError, match="needs a trained model of the kind"):
        explainee.explain(nn.Sequential(model), images, targets, method)


def test_the_same_seed_gives_the_same_weights():
    again = trained({"kind": "attention", **QUICK}, examples())
    torch.testing.assert_close(
        again.state_dict(), model_of("attention").state_dict(), atol=0, rtol=0
    )


def test_uniform_attention_is_average_pooling(unseen):
    model = trained({"kind": "attention", **QUICK, "epochs": 1}, examples())
    model.whole.weight.zero_(), model.whole.bias.zero_()
    torch.testing.assert_close(
        model(unseen[0]), model.head(model.backbone(unseen[0])[0].mean((2, 3)))
    )


def test_a_pushed_prototype_is_a_patch_of_its_class_and_logits_are_sums_of_evidence(unseen):
    model, data = model_of("protopnet"), examples()
    sources = model.sources[:, 0].numpy()
    assert data.targets(sources).tolist() == [0, 0, 1, 1] and set(sources) <= set(
        data.places("train")
    )
    np.testing.assert_allclose(
        model.pooled(data.images(sources)).diagonal(), math.log(1e4), atol=1e-4
    )

    patches = model.patches(unseen[0]).flatten(2).mT.double()
    nearest = torch.cdist(patches, model.prototypes.double()[None]).square().amin(dim=1)
    evidence = ((nearest + 1) / (nearest + 1e-4)).log()[:, None] * model.head.weight
    distances = torch.cdist(patches[0], model.prototypes.double()).square()
    own = ((distances + 1) / (distances + 1e-4)).log() @ model.head.weight[1].relu().double()
    np.testing.assert_allclose(model.own_map(unseen[0][0], [1]).flatten(), own, atol=1e-3)
    np.testing.assert_allclose(evidence.sum(dim=2), model(unseen[0]), atol=1e-3)


def test_the_rationale_of_a_linear_decoder_has_a_closed_form():
    torch.manual_seed(0)
    decoder, score, gamma = torch.randn(30, 6).double(), torch.randn(6).double(), 0.7
    expected = -torch.linalg.solve(decoder.T @ decoder, score) / (2 * gamma)
    straight = score * (expected @ score) / (score @ score)  # as far along the score
    found = least_visible_step(
        lambda code: code @ decoder.T, torch.randn(1, 6).double(), straight[None]
    )
    torch.testing.assert_close(found[0], expected, atol=1e-5, rtol=1e-4)


def test_a_counterfactual_darkens_the_bright_class_and_brightens_the_dark(unseen):
    model = model_of("autoencoder")
    for image, target, _ in zip(*unseen, strict=True):
        lost = model.own_map(image, [int(target)]).mean()
        assert (lost > 0) == (target == 1)


def test_a_style_direction_follows_its_teacher(unseen):
    def teacher(images):
        return images.mean(dim=(1, 2, 3))[:, None] * torch.tensor([-50, 50])

    model = trained(
        {"kind": "style", "follows": "it", "size": 16, "steps": 30}, examples(), teacher=teacher
    )
    w = model.sampled(200)
    assert np.corrcoef(model.head(w)[:, 1], teacher(model.decoder(w))[:, 1])[0, 1] > 0.8
    step = model.step(w[:1], [1])
    assert teacher(model.decoder(w[:1] + step))[0, 1] < teacher(model.decoder(w[:1]))[0, 1]


def test_the_loop_keeps_the_best_epoch_and_stops_when_it_diverges():
    model, scores = nn.Linear(1, 1), iter([1, 3, 3, 2])
    nn.init.zeros_(model.bias)
    optimiser = torch.optim.SGD(model.parameters(), 1)
    train(model, optimiser, 4, lambda: [0], lambda _: -model.bias.sum(), lambda: next(scores))
    assert model.bias.item() == 2
    with pytest.raises(InputError, match="diverged"):
        train(model, optimiser, 1, lambda: [0], lambda _: model.bias.sum() / 0)


@pytest.mark.parametrize("classes", [2, 4])
def test_auc_equals_scikit_learns_with_ties_and_weights(classes):
    generator = np.random.default_rng(0)
    truth, weights = generator.integers(classes, size=60), generator.integers(3, size=(2, 60))
    chances = generator.integers(1, 4, (60, classes)).astype(float)
    chances /= chances.sum(axis=1, keepdims=True)
    scores = chances[:, 1] if classes == 2 else chances
    expected = [roc_auc_score(truth, scores, sample_weight=w, multi_class="ovr") for w in weights]
    assert weighted_aucs(truth, chances, weights) == pytest.approx(expected)


def test_copies_within_a_group_do_not_narrow_the_interval():
    generator = np.random.default_rng(0)
    table = pd.DataFrame({"target": np.arange(80) % 2, "group": range(80)})
    table["split"] = np.where(table.index < 10, "dev", "test")
    scores = np.column_stack([np.zeros(80), table["target"] + generator.normal(size=80)])
    once = auc_table(table, {"a": scores, "b": 2 * scores}, 0)
    fourfold = auc_table(pd.concat([table] * 4), {"a": np.tile(scores, (4, 1))}, 0)
    pd.testing.assert_frame_equal(once[:1], fourfold)
    assert (
        once["low"][0] < once["test_auc"][0] < once["high"][0] and not once["difference_high"].any()
    )


def test_groups_are_split_whole(here):
    write_lesions(here)[["image", "label", "group"]].to_csv("labels.csv", index=False, sep=";")
    table, _ = read_labelled(Path("labels.csv"), Path("images"), "utf-8", 0)
    assert (table.groupby("group")["split"].nunique() == 1).all()
    assert table["split"].value_counts(normalize=True)["train"] == pytest.approx(0.65, abs=0.15)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("group", 0, "row 120: its group is in the train split in row 2"),
        ("image", "000.png", "row 120: '000.png' repeats row 2"),
        ("image", "copy.png", "row 120: the same picture is in the train split in row 2"),
        ("image", "none.png", "row 120: there is no image"),
        ("split", "", "row 120: split is ''"),
        ("label", "cyst", "its train split has no 'cyst' image"),
    ],
)
def test_a_leak_or_a_bad_row_is_refused(here, column, value, message):
    table = write_lesions(here)
    shutil.copy("images/000.png", "images/copy.png")
    table.loc[118, column] = value
    table.to_csv("labels.csv", index=False)
    with pytest.raises(InputError, match=message):
        read_labelled(Path("labels.csv"), Path("images"), "utf-8", 0)
