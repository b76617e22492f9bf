import itertools
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from corpora import planted_corpus, save_distilbert
from scipy.spatial.distance import jensenshannon
from scipy.special import expit, logit
from scipy.stats import kendalltau
from sklearn.metrics import f1_score
from torch import nn

import explainee
from explainee.attention.encoders import TextClassifier
from explainee.attention.interface import Reading, padded
from explainee.attention.summary import summarise_attention
from explainee.attention.texts import read_texts
from explainee.attention.words import END, START, starting_vectors, tokens_of
from explainee.audits import attention as vit
from explainee.config.texts import Attention
from explainee.errors import InputError
from explainee.notes import tally
from explainee.statistics.classification import macro_f1

QUICK = {"permutations": 30, "steps": 40}
WORDS = [[3, 4, 5, 6, 7, 8, 9], [5, 3], [9, 4, 9, 6, 6], [8, 7, 6, 5]]


def classifier(encoder, classes=2, uniform=False):
    torch.manual_seed(0)
    model = TextClassifier(encoder, 2 * torch.randn(10, 12), classes, uniform).double()
    model.output.weight.data *= 6
    model.attention[2].weight.data *= 6
    return model.requires_grad_(False)


def probed(model, words=WORDS, **options):
    items, names = [model.embedding(torch.tensor(one)) for one in words], list(map(str, words))
    return explainee.probe_attention(model.read, items, names=names, **QUICK | options)


def output(model, words):
    return model(torch.tensor([words]), torch.ones(1, len(words), dtype=bool)).softmax(dim=1)[0]


def test_the_bilstm_is_torchs_own_whatever_the_padding():
    model, both = classifier("bilstm"), nn.LSTM(12, 128, bidirectional=True).double()
    weights = model.encoder.onward.state_dict()
    weights |= {f"{n}_reverse": one for n, one in model.encoder.backward.state_dict().items()}
    both.load_state_dict(weights)
    embedded, mask = padded([model.embedding(torch.tensor(one)) for one in WORDS])
    states = model.encoder(embedded, mask, model.embedding.weight[[START, END]])
    for ours, words in zip(states, WORDS, strict=True):
        expected = both(model.embedding(torch.tensor([START, *words, END])))[0][1:-1]
        torch.testing.assert_close(ours[: len(words)], expected)


@pytest.mark.parametrize(("encoder", "classes"), [("bilstm", 2), ("bilstm", 3), ("average", 2)])
def test_importance_equals_its_definition(encoder, classes):
    model = classifier(encoder, classes)
    for words, row in zip(WORDS, probed(model).itertuples(), strict=True):
        own = output(model, words)
        without = [output(model, words[:n] + words[n + 1 :]) for n in range(len(words))]
        np.testing.assert_allclose(row.loo, [(own - one).abs().sum() / 2 for one in without], 1e-8)

        # gradient · embedding is the slope under scaling that embedding.
        embedded, mask = padded([model.embedding(torch.tensor(words))])
        held = model.read(embedded, mask).weights[:, None]
        step = 1e-6
        for place in range(len(words)):
            scales = (
                1 + step * torch.outer(torch.tensor([1, -1]), torch.eye(len(words))[place]).double()
            )
            up, down = (
                model.read(embedded * one[:, None], mask).probabilities(held) for one in scales
            )
            slope = (up - down)[0, 0, own.argmax()].abs() / (2 * step)
            assert row.gradient[place] == pytest.approx(slope.item(), rel=1e-4)


def test_deleting_from_the_average_encoder_has_a_closed_form_and_repeats_tie():
    model, words = classifier("average"), WORDS[2]
    row = probed(model, [words]).iloc[0]
    alone = np.array([logit(output(model, [word])[1].item()) for word in words])
    whole, weights = logit(output(model, words)[1].item()), row["attention"]
    expected = abs(expit((whole - weights * alone) / (1 - weights)) - expit(whole))
    np.testing.assert_allclose(row["loo"], expected, rtol=1e-7)
    tau, p_value = kendalltau(weights.round(9), expected.round(9))
    assert (row["tau_attention_loo"], row["p_attention_loo"]) == pytest.approx((tau, p_value))


def test_uniform_attention_survives_shuffling_and_has_no_tau():
    found = probed(classifier("bilstm", uniform=True))
    assert found["permuted_tvd"].max() < 1e-12
    assert found["tau_attention_gradient"].isna().all() and found["tau_gradient_loo"].notna().all()


@pytest.mark.parametrize("encoder", ["bilstm", "average"])
def test_a_batch_equals_a_loop_over_sentences(encoder):
    model = classifier(encoder)
    looped = pd.concat([probed(model, [one]) for one in WORDS], ignore_index=True)
    for name, values in probed(model).items():
        np.testing.assert_allclose(np.hstack(values), np.hstack(looped[name]), atol=1e-9)


def stated(embedded, mask):
    """A token is its weight's logarithm, and the log-odds that it would give alone."""
    weights = embedded[..., 0].masked_fill(~mask, -torch.inf).softmax(dim=1).detach()
    logits = nn.functional.pad(embedded[..., 1:], (1, 0))
    return Reading(weights[:, None], lambda tried: tried[:, :, 0] @ logits)


def test_the_adversary_finds_the_best_that_a_grid_does():
    weights, values = np.array([0.8, 0.15, 0.05]), np.array([1.0, -1, 2.5])
    item = torch.tensor(np.column_stack([np.log(weights), values]))
    row = explainee.probe_attention(stated, [item], steps=1500).iloc[0]
    grid = np.array([(a, b, 400 - a - b) for a in range(401) for b in range(401 - a)]) / 400
    allowed = grid[abs(expit(grid @ values) - expit(weights @ values)) <= 0.01]
    best = (jensenshannon(allowed, weights[None], axis=1) ** 2).max()
    assert 0.95 * best < row["adversarial_jsd"] < 1.02 * best
    assert row["adversarial_jsd"] == pytest.approx(jensenshannon(row["adversarial"], weights) ** 2)
    change = abs(expit(row["adversarial"] @ values) - expit(weights @ values))
    assert row["adversarial_tvd"] == pytest.approx(change) and change <= 0.01


def test_the_median_of_many_shuffles_is_that_of_all():
    item = torch.tensor([[30.0, 2], [0, 0], [0, -1]], dtype=torch.float64)  # all weight on one
    row = explainee.probe_attention(stated, [item], permutations=999, steps=1).iloc[0]
    assert row["permuted_tvd"] == pytest.approx(expit(2) - expit(0))


def test_distilberts_outputs_and_attention_are_its_librarys(tmp_path):
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    from explainee.attention.distilbert import DistilBert

    ours, texts = (
        DistilBert(save_distilbert(tmp_path), torch.device("cpu")),
        ["w1 superbs w2 w3", "w4 w5"],
    )
    theirs = AutoModelForSequenceClassification.from_pretrained(
        tmp_path, attn_implementation="eager"
    )
    pieces = [ours.pieces(text.split()) for text in texts]
    found = explainee.probe_attention(ours, [ours.embedded(one) for one in pieces], **QUICK)
    for text, row in zip(texts, found.itertuples(), strict=True):
        numbers = AutoTokenizer.from_pretrained(tmp_path)(text, return_tensors="pt")["input_ids"]
        with torch.no_grad():
            result = theirs(numbers, output_attentions=True)
            shorter = theirs(torch.cat([numbers[:, :1], numbers[:, 2:]], dim=1)).logits
        weights, chances = (
            result.attentions[-1][0, :, 0, 1:-1].mean(dim=0),
            result.logits.softmax(1),
        )
        np.testing.assert_allclose(row.attention, weights / weights.sum(), rtol=1e-4)
        assert row.probability == pytest.approx(chances.max().item(), rel=1e-5)
        assert row.loo[0] == pytest.approx(abs(shorter.softmax(1) - chances)[0, 0].item(), abs=1e-5)
        assert row.adversarial_tvd <= 0.01

    vectors, _ = starting_vectors(str(tmp_path), ["", "", "", "superb", "superbs", "w1", "日本"])
    table = theirs.get_input_embeddings().weight.detach().numpy()
    gaps = [np.linalg.norm(one) for one in ((table[7] - table[5]) / 2, table[7] - table[9])]
    ours = np.linalg.norm(vectors[3] - vectors[4:6], axis=1)
    assert ours[0] / ours[1] == pytest.approx(gaps[0] / gaps[1], rel=1e-4) and vectors[6].any()


@pytest.mark.parametrize(
    "options",
    [{}, {"reg_tokens": 2, "no_embed_class": True, "init_values": 0.5}, {"dynamic_img_size": True}],
)
def test_a_vits_attention_joins_the_audits(options):
    torch.manual_seed(0)
    shape = {"img_size": 32, "patch_size": 8, "embed_dim": 16, "depth": 2, "num_heads": 2}
    model = timm.models.VisionTransformer(num_classes=3, **shape, **options).eval()
    for parameter in model.parameters():
        nn.init.normal_(parameter, std=0.3)
    images = torch.randn(1, 3, 32, 32)
    with torch.no_grad():
        reader, item = partial(vit.read, model, [2]), vit.patches(model, images[0])
    row = explainee.probe_attention(reader, [item], **QUICK).iloc[0]
    shown = explainee.explain(model, images, [2], "attention", precision="float32")[0, 4::8, 4::8]
    assert np.corrcoef(row["attention"], shown.ravel())[0, 1] > 0.99
    chance = model(images).softmax(dim=1)[0, 2].item()
    assert row["probability"] == pytest.approx(max(chance, 1 - chance), rel=1e-4)

    audited = explainee.audit(model, images, [2], "attention", "attention", **QUICK).iloc[0]
    assert audited.tolist() == pytest.approx(row[audited.index].tolist())
    assert (
        "need the explainer"
        in explainee.audit(model, images, [2], "gradient", "attention")["note"][0]
    )


def test_tokens():
    assert tokens_of("It's  GOOD,\tcafe\u0301!") == ["it", "'", "s", "good", ",", "café", "!"]
    assert tokens_of("很好 हिन्दी फ़िल्म Очень") == ["很", "好", "हिन्दी", "फ़िल्म", "очень"]


def test_awkward_texts_are_used_or_counted(here):
    awkward = ["", "one", "w1 " * 100_000, "这部电影非常好看", "это очень и очень хороший фильм"]
    extra = pd.DataFrame({"text": awkward, "label": "Positive", "split": "TEST"})
    table = pd.concat([planted_corpus([("train", 200), ("test", 4)]), extra])
    table.rename(columns={"split": "exp_split"}).to_csv("texts.tsv", sep="\t", index=False)
    texts, _, notes = read_texts(Path("texts.tsv"), Attention(), "utf-8")
    assert tally(notes.exclusions) == {
        ("text", reason): 1 for reason in ("empty", "under 6 tokens", "over 400 tokens")
    }
    assert [one.row for one in notes.exclusions] == [206, 207, 208]
    assert texts["tokens"][-2:].str.len().tolist() == [8, 6] and texts["target"].iloc[-1] == 1
    counts = notes.facts["texts"]
    assert counts["train"] + counts["dev"] == 200 and 10 < counts["dev"] < 30


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("split", "holdout", "row 471: split is 'holdout'"),
        ("label", "", "row 471: label is empty"),
        ("label", "neutral", "row 471: no training text has the label 'neutral'"),
    ],
)
def test_a_bad_row_is_named(here, column, value, message):
    table = planted_corpus()
    table.loc[469, column] = value
    table.to_csv("texts.csv", index=False)
    with pytest.raises(InputError, match=message):
        read_texts(Path("texts.csv"), Attention(), "utf-8")


def test_sst_gives_the_papers_sentences(shared_data):
    file = shared_data / "sst/sst_dataset.csv"
    texts = read_texts(file, Attention(), "utf-8")[0].query("split == 'test'")
    assert texts["target"].value_counts().to_dict() == {0: 863, 1: 862}
    assert (
        texts["tokens"].tolist() == pd.read_csv(file)["text"][texts["row"] - 2].str.split().tolist()
    )


def test_listed_vectors(here):
    Path("wiki.vec").write_text("2 3\ngood 1 2 3 \nbad -1 0 1\n")
    vectors, _ = starting_vectors("wiki.vec", ["", "", "", "bad", "good"])
    assert vectors[3:].tolist() == [[-1, 0, 1], [1, 2, 3]]


def test_the_summary():
    generator = np.random.default_rng(0)
    truth, said = generator.integers(3, size=(2, 50))
    assert macro_f1(truth, said) == pytest.approx(f1_score(truth, said, average="macro"))

    keys = {"row": range(len(WORDS)), "predicted_class": list("aabb"), "target": 0}
    models = itertools.product(("bilstm", "average"), (0, 1))
    rows = pd.concat(
        probed(classifier(encoder, uniform=bool(seed))).assign(encoder=encoder, seed=seed, **keys)
        for encoder, seed in models
    )
    found = summarise_attention(rows, rows.assign(uniform=False, best_epoch=1, dev_f1=1), 0)
    first = rows.query("encoder == 'bilstm' and seed == 0")
    row = found.correlations.set_index(["encoder", "pair", "predicted_class"]).loc[
        "bilstm", "attention_loo", "b"
    ]
    assert row["tau_mean"] == pytest.approx(first["tau_attention_loo"][2:].mean())
    assert (row["sentences"], row["undefined"]) == (2, 2)
    lead = first["tau_gradient_loo"] - first["tau_attention_gradient"]
    assert found.differences["difference"][0] == pytest.approx(lead.mean())
    flat = [jensenshannon(one, np.ones_like(one)) ** 2 for one in first["attention"]]
    np.testing.assert_allclose(found.sentences["seed_jsd"][:8], flat * 2)
