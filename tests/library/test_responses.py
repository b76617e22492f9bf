"""Responses from every program, and their exclusions."""

import json
from contextlib import suppress
from pathlib import Path

import exports
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from readers import damaged, responses_of, trial_table

from explainee.errors import InputError
from explainee.responses.fidelity import tidy_responses, with_fidelity
from explainee.responses.preparing import without_exclusions
from explainee.stimuli.classes import Classes

pytestmark = pytest.mark.usefixtures("here")

TRIALS = trial_table(
    [
        ("007", "a.jpg", "bee", "café"),
        ("NA", "b.jpg", "ant", "bee"),
        ("t_1", "b.jpg", "ant", "a, b"),
    ]
).assign(ai_correct=[True, False, True])


def made_up(seed=0, people=6):
    generator = np.random.default_rng(seed)
    rows = [
        (f"worker{arm[0]}{n}", arm, row.trial, generator.choice([row.truth, row.foil]))
        for arm in exports.ARMS
        for n in range(people)
        for row in TRIALS.itertuples()
    ]
    table = pd.DataFrame(rows, columns=["participant", "condition", "trial", "response"])
    return exports.with_presentation(table, TRIALS, seed)


def read(config, **options):
    return responses_of(TRIALS, *config if isinstance(config, list) else [config], **options)


def read_table(table, **exclude):
    return read(exports.long_csv(Path(), table), exclude=exclude)


@pytest.mark.parametrize("write", exports.WRITERS)
@pytest.mark.parametrize("seed", range(3))
def test_every_format_gives_the_clean_files_table(write, seed):
    table = made_up(seed)
    found = read(write(Path(), table), exclude={"fastest_ms": 500})
    kept = table[table["rt"] >= 500].sample(frac=1, random_state=0)
    clean = read_table(kept.assign(participant=kept["participant"].str[::-1]))
    pd.testing.assert_frame_equal(found.analysed, clean.analysed)
    assert found.analysed["chose_truth"].sum() == len(kept.merge(TRIALS).query("response == truth"))
    assert sorted(found.everyone["time"]) == sorted(table["rt"])
    assert "worker" not in found.notes.model_dump_json() + found.everyone.to_csv()


@pytest.mark.parametrize("write", exports.WRITERS)
def test_a_damaged_export_is_read_or_refused(write):
    config = write(Path(), made_up(people=2))
    source = (config[0] if isinstance(config, list) else config)["file"]
    file = max(source.glob("*.*[nv]")) if source.is_dir() else source
    whole = file.read_bytes()

    @given(st.integers(0, 10**9))
    def check(seed):
        file.write_bytes(damaged(whole, seed))
        with suppress(InputError):
            analysed = read(config, exclude={"slowest_ms": 9000}).analysed
            assert 0 < len(analysed) <= 12
            assert not analysed.duplicated(["participant", "trial"]).any()

    check()


def test_each_rule_takes_its_participants_in_turn():
    table = made_up(people=7).assign(rt=1000)
    checks = table.drop_duplicates("participant").assign(trial="img/catch.png", response="Dog")
    checks.loc[checks["participant"].isin(["workerc1", "workere1"]), "response"] = ["cat", ""]
    table = table[(table["participant"] != "workerc1") | (table["trial"] == "007")]
    table.loc[table["participant"] == "workere2", "rt"] = [100, 150, 2000]
    table.loc[table["participant"] == "workerc3", "rt"] = [100, 1000, 60_000]
    table = pd.concat([table, checks, table[table["participant"] == "workerc4"][:1]])
    table["participant"] = table["participant"].replace("workere5", "WorkerC5")
    rules = {"duplicates": "participant", "both_conditions": True, "fewest_answers": 2}
    rules |= {"fastest_median_ms": 200, "fastest_ms": 200, "slowest_ms": 30_000}
    found = read_table(table, **rules, attention={"answers": {"catch": "dog"}})

    assert [tuple(step.values()) for step in found.notes.facts["flow"]] == [
        ("started", 7, 7),
        ("answered a trial twice", 1, 0),
        ("took part in both conditions", 1, 1),
        ("answered fewer than 2 trials", 1, 0),
        ("failed an attention check", 0, 1),
        ("median time under 200 ms", 0, 1),
        ("analysed", 4, 4),
    ]
    left_out = [(e.item, e.reason) for e in found.notes.exclusions if e.unit == "response"]
    assert left_out == [("007", "faster than 200 ms"), ("t_1", "slower than 30,000 ms")]
    assert len(found.analysed) == 8 * 3 - 2
    assert found.names.set_index("id")["excluded"]["workere2"] == "median time under 200 ms"
    undeclared = read_table(table[table["trial"] != "img/catch.png"], duplicates="later")
    pd.testing.assert_frame_equal(without_exclusions(found.everyone), undeclared.analysed)


@given(st.integers(0, 1000))
def test_no_rule_depends_on_which_class_was_chosen(seed):
    table, rules = made_up(seed), {"fastest_median_ms": 900, "fastest_ms": 400, "fewest_answers": 3}
    opposite = table["left"].mask(table["response"] == table["left"], table["right"])
    with suppress(InputError):
        first, second = (
            read_table(one, **rules) for one in (table, table.assign(response=opposite))
        )
        assert first.notes.facts == second.notes.facts
        assert first.analysed["chose_truth"].sum() == (~second.analysed["chose_truth"]).sum()


def test_the_first_of_two_answers_counts():
    table = made_up()
    again = table[:3].assign(response=["bee", "ant", "ant"])
    found = read_table(pd.concat([table, again]), duplicates="later")
    pd.testing.assert_frame_equal(found.analysed, read_table(table).analysed)
    assert [e.reason for e in found.notes.exclusions] == ["a repeat"] * 3


@pytest.mark.parametrize(
    ("write", "change", "exclude", "message"),
    [
        (exports.long_csv, {}, {"attention": {"answers": {"007": "bee"}}}, "select on the outcome"),
        (exports.long_csv, {}, {"attention": {"answers": {"x": "y"}}}, "no response is to 'x'"),
        (exports.long_csv, {}, {"fewest_answers": 9}, "the rules leave no response"),
        (exports.long_csv, {"columns": {"trial": "image"}}, {}, "is the image of trials 'NA' and"),
        (exports.european_csv, {"time_unit": None}, {"slowest_ms": 1}, "Give the `time_unit`"),
        (exports.long_csv, {"columns": {"time": "left"}}, {"slowest_ms": 1}, "'ant' is no number"),
        (exports.excel, {"sheet": "Other"}, {}, "no sheet holds this table. It has Sheet1"),
        (exports.wide_tsv, {"columns": {"response": "Q{trial}"}}, {}, "no column like Q{trial}"),
        (exports.jatos, {"columns": {"trial": "rt"}}, {}, "no row names a trial of the study"),
        (exports.gorilla, {"columns": {"trial": "Answer"}}, {}, "no column condition"),
        (exports.psychopy, {"values": {"response": {"j": 2}}}, {}, "no choice '2' among 2"),
    ],
)
def test_a_doubtful_export_is_refused_with_its_cause(write, change, exclude, message):
    with pytest.raises(InputError) as refusal:
        read(write(Path(), made_up()) | change, exclude=exclude)
    assert message in str(refusal.value)


def test_a_rule_on_times_is_not_applied_to_one_condition_alone():
    table = made_up()
    with pytest.raises(InputError, match="most control responses have no time"):
        read_table(table.assign(rt=table["rt"].mask(table["condition"] == "control")), fastest_ms=9)


def test_two_questions_a_trial_are_not_taken_for_duplicates():
    with pytest.raises(InputError, match=r"So did 12 participants\. Choose one response"):
        read_table(pd.concat([made_up()] * 2), duplicates="later")


def test_a_buttons_position_is_never_taken_for_a_class():
    trials = trial_table([("t", "t.png", "1", "0")])
    pressed = {"trial_type": "image-button-response", "stimulus": "t.png", "response": 0}
    Path("run.json").write_text(json.dumps([pressed]))
    with pytest.raises(InputError, match="nothing gives the buttons' order"):
        responses_of(trials, file="run.json", format="jspsych", condition="control")


def test_a_response_is_an_index_an_id_or_a_name():
    classes = Classes(["n0", "n1", "n2"], [["ant"], ["bee", "honeybee"], ["wasp"]], {})
    labels = {"a": "1", "b": "N1", "c": "honeybee", "d": "2", "e": "foil"}
    rows = [f"{name},{arm},t,{label}\n" for name, label in labels.items() for arm in exports.ARMS]
    Path("r.csv").write_text("participant,condition,trial,response\n" + "".join(rows))
    found = responses_of(trial_table([("t", "t.png", "bee", "n2")]), file="r.csv", classes=classes)
    assert sorted(found.analysed["chose_truth"]) == [False] * 4 + [True] * 6


@pytest.mark.parametrize("outcome", ["chose_ai", "chose_truth", "fidelity", "wide"])
def test_counts_give_the_fidelity_of_their_responses(outcome):
    tidy = tidy_responses(read_table(made_up()).analysed, TRIALS)
    counts = (
        tidy.assign(n=1).groupby(["trial", "condition"])[["n", "chose_ai", "chose_truth"]].sum()
    )
    counts["fidelity"], columns = (counts["chose_ai"] / counts["n"]).round(2), {}
    if outcome == "wide":
        counts, columns = (
            counts.unstack(),
            {"n": "{condition} n", "chose_ai": "{condition} chose_ai"},
        )
        counts.columns = [f"{arm} {name}" for name, arm in counts.columns]
    counts.filter(regex="." if columns else f"^n$|{outcome}").to_csv("c.csv", sep=";", decimal=",")
    found = responses_of(TRIALS, file="c.csv", format="counts", columns=columns).analysed
    expected = with_fidelity(TRIALS, tidy)
    pd.testing.assert_frame_equal(with_fidelity(TRIALS, tidy_responses(found, TRIALS)), expected)


@pytest.mark.parametrize(
    ("cells", "message"),
    [("10,11,", "a count from 0 to n"), ("10,0.4,", "a share"), ("10,,0.45", "no count out of 10")],
)
def test_an_impossible_count_is_refused(cells, message):
    Path("c.csv").write_text(f"trial,condition,n,chose_ai,fidelity\n007,control,{cells}")
    with pytest.raises(InputError, match=f"row 2: .*{message}"):
        responses_of(TRIALS, file="c.csv", format="counts")


FACES = [(f"f{n}", f"happy_face_{n}.jpg", "y", "n") for n in range(1, 5)]
QUESTION = [("Q1", "q.jpg", "yes", "no")]
STIMULI = ["n02788148_n03110669_29953_n03110669_20", "n01514859_n01514859_2022_n01514859_96"]
REAL = {
    "jspsych/v6_image_button.json": (FACES, {"values": {"response": {0: "n"}}}, [False] * 4),
    "jspsych/v8_image_keyboard.csv": (FACES, {}, [True] * 3),
    "qualtrics/sample.csv": (QUESTION, {"values": {"response": {2: "foil"}}}, [False]),
    "qualtrics/sample_legacy.csv": (QUESTION, {"values": {"response": {2: "yes"}}}, [True]),
    "gorilla/data_exp_task.csv": (
        [(name[:3], f"{name}.jpeg", "yes", "no") for name in STIMULI],
        {"columns": {"trial": "file_name"}, "where": {"Screen Name": "Screen 3"}},
        [True, False],
    ),
    "psychopy/pavlovia_online.csv": (
        [("b", "b.png", "space", "none")],
        {
            "columns": {"trial": "dirs", "response": "syllable_catch.keys"},
            "values": {"trial": {"Online_whenL2//b.fe20.1332.wav": "b"}},
        },
        [True],
    ),
}


@pytest.mark.parametrize("name", REAL)
def test_real_exports(samples, name):
    rows, options, chose_truth = REAL[name]
    export = {"file": samples / name, "format": name.partition("/")[0], **options}
    arms = [export | {"condition": arm} for arm in exports.ARMS]
    found = responses_of(trial_table(rows), *arms).analysed
    assert found["participant"].nunique() == 1
    assert list(found.query("condition == 'control'")["chose_truth"]) == chose_truth
