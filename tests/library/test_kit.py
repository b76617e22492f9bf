import json
import re
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from participants import configured, made_up_trials, write_kit
from scipy.stats import binomtest

from explainee.collect.advice import warnings
from explainee.collect.collection import Plan
from explainee.collect.costs import bills
from explainee.collect.key import Answer
from explainee.collect.options import Assumptions, Pay, Sample
from explainee.collect.planned_people import Design, population, simulate_planned
from explainee.collect.power import power_table, simulate_outcomes
from explainee.collect.preregistration import compared_with, frozen_plan, stimulus_digests
from explainee.collect.schedules import schedules
from explainee.collect.text import read_wording, shown_names
from explainee.errors import InputError
from explainee.notes import Exclusion, Notes
from explainee.theory.fitting import fit

ARMS = ["control", "explanation"]
SMALL = {"sample": {"participants": 2, "drawers": 1}}


def trial_steps(schedule):
    return [step for step in schedule.steps if step.kind == "trial"]


@given(
    count=st.integers(1, 30),
    people=st.integers(8, 15),
    each=st.integers(4, 35),
    drawers=st.integers(1, 4),
    checks=st.integers(0, 5),
)
def test_trials_sides_and_conditions_are_balanced(count, people, each, drawers, checks):
    sample = Sample(
        participants=people,
        trials_each=each,
        drawers=drawers,
        trials_each_drawer=each,
        attention_checks=checks,
    )
    lists = schedules(made_up_trials(count), ARMS, sample, seed=1)
    assert all(
        {a.arm, b.arm} == set(ARMS)
        for a, b in zip(lists[: 2 * people : 2], lists[1::2], strict=False)
    )
    for one in lists:
        assert len(set(trial_steps(one))) == min(count, each) * (1 + (one.arm == "drawing"))
        assert sum(step.kind == "check" for step in one.steps) == checks
    for arm in ARMS:
        steps = Counter(step for one in lists if one.arm == arm for step in trial_steps(one))
        asked = Counter(step.subject for step in steps.elements())
        assert len(asked) == count and max(asked.values()) - min(asked.values()) <= 1
        assert all(abs(n - steps[s._replace(labels=s.labels[::-1])]) <= 1 for s, n in steps.items())
    drawn = Counter(step for one in lists if one.arm == "drawing" for step in trial_steps(one))
    assert len(drawn) == 2 * count and min(drawn.values()) >= drawers


def test_the_order_follows_the_seed_and_neither_the_truth_nor_the_ai():
    trials = made_up_trials(20)
    swapped = trials.assign(truth=trials["foil"], foil=trials["truth"], ai_correct=True)[::-1]
    lists = schedules(trials, ARMS, Sample(), 0)
    assert lists == schedules(swapped, ARMS, Sample(), 0) != schedules(trials, ARMS, Sample(), 1)
    assert len({tuple(one.steps) for one in lists if one.arm == "control"}) == 40


def test_a_guesser_gets_the_same_pages_whichever_class_is_true(tmp_path):
    def received(folder, trials):
        kit, key = write_kit(tmp_path / folder, trials, study_kit=SMALL)
        lists = [
            json.loads((kit / f"site/lists/{n}.json").read_text()) for n in key.lists_of(False)
        ]
        for one in lists:
            del one["screens"][0]  # the quiz, whose order follows the list's name
            for picture in (picture for screen in one["screens"] for picture in screen["pictures"]):
                assert re.fullmatch(r"pictures/[0-9a-f]{24}\.jpg", picture["src"])
                picture["src"] = (kit / "site" / picture["src"]).read_bytes()
        return lists, [(kit / "site" / name).read_text() for name in ("index.html", "study.js")]

    trials = made_up_trials(9)
    sides = {"truth": "foil", "foil": "truth", "truth_name": "foil_name", "foil_name": "truth_name"}
    swapped = trials.rename(columns=sides).assign(ai_correct=True)
    assert received("one", trials) == received("other", swapped)


def test_nothing_of_the_drawers_is_in_the_guessers_archive(tmp_path):
    link = "https://example.org/done?code=SECRET"
    kit, key = write_kit(
        tmp_path, made_up_trials(5), study_kit=SMALL | {"completion": {"guessing": link}}
    )
    archive = zipfile.ZipFile(kit / "guessing.jzip")
    (properties,) = [name for name in archive.namelist() if "/" not in name]
    served = b"".join(n.encode() + archive.read(n) for n in archive.namelist() if n != properties)
    for hidden in (*key.lists_of(True), key.drawers_task, "Draw around", "SECRET"):
        assert hidden.encode() not in served

    # What JATOS's schema of a .jas file requires.
    described = json.loads(archive.read(properties))
    study = described["data"]
    (component,), (batch,) = study["componentList"], study["batchList"]
    assert properties.endswith(".jas") and described["version"] == "3"
    assert len({one["uuid"] for one in (study, component, batch) if one["title"]}) == 3
    assert f"{study['dirName']}/{component['htmlFilePath']}" in archive.namelist()
    assert study["endRedirectUrl"] == link and "GeneralSingle" in batch["allowedWorkerTypes"]


def test_each_shown_explainer_is_a_condition_with_its_own_maps(tmp_path):
    kit, key = write_kit(tmp_path, made_up_trials(3), shown=["mine", "other"], study_kit=SMALL)
    block = {key.lists[name].arm: name for name in key.lists_of(False)[:3]}
    last = {
        arm: json.loads((kit / f"site/lists/{name}.json").read_text())["screens"][-1]["pictures"]
        for arm, name in block.items()
    }
    assert last["control"] == last["explanation"][:1] == last["other"][:1]
    assert last["explanation"][1] != last["other"][1]


@pytest.mark.parametrize(
    ("fit", "expected"),
    [
        ("stretch", [[0, 0], [80, 0], [40, 45]]),
        ("crop", [[10, 0], [70, 0], [40, 45]]),
        ("pad", [[0, -10], [80, -10], [40, 50]]),
    ],
)
def test_a_drawing_returns_to_the_original_images_pixels(tmp_path, fit, expected):
    _, key = write_kit(
        tmp_path,
        made_up_trials(2),
        frame={"fit": fit},
        **{"study_kit": SMALL, "explainers": {"mine": {"method": "centre"}}},
    )
    answer = Answer(step=3, time=1, regions=[[(0, 0), (32, 0), (16, 24)]])
    assert json.loads(key.meaning(key.lists_of(True)[0], answer).regions) == [expected]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("agre: Ja", "`agre`: unknown key"),
        ("drawing: {object: Umkreise es}", "`drawing.object`: keep {name}"),
        ("consent: Hallo {nome}", "{nome} would be shown as it is"),
        ("control: {answers: [one]}", "list two or more"),
        ("control: words", "give a block"),
        ("next:", "give some text"),
        ("a: b\n c: d", "line 2"),
    ],
)
def test_a_fault_in_the_text_is_named(here, text, message):
    Path("text.yaml").write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        read_wording(Path("text.yaml"))


def test_a_translation_replaces_only_what_it_gives(here):
    Path("text.yaml").write_text("language: no\ndecline: No\nclasses: {Class_0: Bie}")
    text = read_wording(Path("text.yaml"))
    assert (text["language"], text["decline"], text["next"]) == ("no", "No", "Continue")
    assert shown_names(made_up_trials(1), text) == {"class 0": "Bie", "class 3": "class 3"}
    with pytest.raises(InputError, match="both would be shown as 'crane'"):
        shown_names(
            made_up_trials(1).assign(truth_name="crane", foil_name="crane"), read_wording(None)
        )


def test_too_few_mistakes_are_warned_of():
    def about_mistakes(wrong):
        trials = made_up_trials(50).assign(ai_correct=np.arange(50) >= wrong)
        return [
            one for one in warnings(configured(), trials, read_wording(None)) if "too few" in one
        ]

    assert "it is wrong on 9 of 50 images" in about_mistakes(9)[0]
    assert not about_mistakes(10)


def test_the_cost():
    found = bills(89, 2, Sample(), Pay())
    assert found["guessing"] == (80, 10, 2.0, pytest.approx(216))  # 2 min + 93 screens of 5 s
    assert found["drawing"] == (23, 13, 2.6, pytest.approx(80.73))  # 445 / 20 people, 44 screens


def blobs(count):
    centres, grid = np.random.default_rng(0).uniform(8, 24, (count, 2, 1, 1)), np.indices((32, 32))
    return np.exp(-((grid - centres) ** 2).sum(axis=1) / 60).astype(np.float32)


def test_simulated_people_follow_the_assumed_lambda():
    generator, assumed = np.random.default_rng(0), Assumptions(participant_sd=0, jitter=0)
    world = population(blobs(20), assumed, generator)
    trials, responses, drawers = simulate_planned(
        world, Design(100, 2000, 3), 0.3, Sample(), assumed, generator
    )
    shares = responses.pivot_table("chose_ai", "trial", "condition")
    trials = trials.assign(
        image=trials["trial"], prior=shares["control"], observed=shares["explanation"]
    )
    assert fit(trials, "full").lambda_ == pytest.approx(2, rel=0.05)
    assert trials["ai_correct"].sum() == 30 and drawers["drawer"].nunique() == 15


def test_power_rises_with_the_effect_and_has_wilsons_interval():
    def power(lambda_):
        trials, assumed = (
            made_up_trials(40),
            Assumptions.model_validate({"lambda": lambda_, "studies": 60}),
        )
        maps = dict(zip(trials["trial"], blobs(40), strict=True))
        parts = [
            simulate_outcomes(trials, maps, Sample(), assumed, 0, slice(n, 12, 2)) for n in (0, 1)
        ]
        return power_table(parts).set_index("hypothesis")

    none, strong = power(0), power(5)
    assert none["power"]["map_content"] <= 1 / 12 and strong["power"]["map_content"] == 1
    for row in strong.itertuples():
        interval = binomtest(round(12 * row.power), 12).proportion_ci(method="wilson")
        assert (row.low, row.high) == pytest.approx(interval, abs=1e-6)


def test_each_kind_of_deviation_is_listed_and_no_other():
    trials, study = made_up_trials(4), configured(exclude={"fewest_answers": 3})
    frames, maps = ({name: np.zeros(2) for name in trials["trial"]} for _ in range(2))
    digests = stimulus_digests(trials, frames, {"mine": maps})
    plan = Plan(json.loads(json.dumps(frozen_plan(study, trials, digests, False))), "stored")
    facts = {"trials": 4, "participants": {"control": 40, "explanation": 40}, "drawers": 5}
    same = configured(exclude={"fewest_answers": 3}, shard_size=2, responses="data.csv")
    again = stimulus_digests(trials[::-1], frames, {"mine": maps})
    assert compared_with(plan, same, again, Notes(facts=facts))["deviations"] == []

    changed = stimulus_digests(trials, frames, {"mine": maps | {"t2": np.ones(2)}})
    notes = Notes(
        facts=facts | {"participants": {"control": 40, "explanation": 38}},
        exclusions=[Exclusion(unit="trial", item="t1", reason=why) for why in "ab"],
    )
    found = compared_with(plan, configured(exclude={"fastest_ms": 200}, seed=1), changed, notes)
    assert pd.DataFrame(found["deviations"]).to_numpy().tolist() == [
        ["The maps of mine (digest)", digests["maps of mine"][:12], changed["maps of mine"][:12]],
        ["exclude.fewest_answers", "3", "not set"],
        ["seed", "0", "1"],
        ["exclude.fastest_ms", "not set", "200.0"],
        ["Trials analysed", "4", "3"],
        ["Participants analysed, explanation", "40", "38"],
    ]


def test_a_rule_that_would_exclude_every_guesser_is_refused_before_it_is_registered(tmp_path):
    write_kit(tmp_path / "fits", made_up_trials(6), exclude={"fewest_answers": 6})
    with pytest.raises(InputError, match="would leave out everyone"):
        write_kit(tmp_path, made_up_trials(6), exclude={"fewest_answers": 7})
