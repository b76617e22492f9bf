"""Verification studies, explainers by trial, clusters and model-labelled regions, end to end."""

import re
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from studies import NETWORK_RULES, ROOT, Page, Study, replace

import explainee
from explainee.checking import check_study, summary
from explainee.files.arrays import Shards


def test_real_verification_study_matches_independent_results(shared_data, tmp_path):
    source = shared_data / "labarta2024"
    study = Study(shutil.copytree(source, tmp_path / "study", copy_function=shutil.copyfile))
    study.folder.chmod(0o755)
    study.run()

    expected = pd.read_csv(source / "expected/trials.csv", index_col="trial")
    trials = study.table("trials").set_index("trial")
    pd.testing.assert_frame_equal(trials[expected.columns], expected, rtol=2e-4, atol=1e-6)
    tests = (
        study.table("hypotheses").set_index("hypothesis").loc[["map_content", "map_content_within"]]
    )
    assert tests["supported"].all()
    np.testing.assert_allclose(tests["statistic"], [1.3951, 1.6775], atol=5e-4)  # statsmodels
    mixed = study.table("mixed_model").iloc[0]
    assert mixed["estimate"] == pytest.approx(1.8808, rel=0.002)  # lme4
    # lme4 gives 0.353 with the variances held fixed, and 0.375 from the whole Hessian.
    assert 0.353 < mixed["standard_error"] < 0.375
    logs = "".join(path.read_text() for path in study.results.glob("logs/**/*.log"))
    assert max(map(int, re.findall(r"and (\d+) MB", logs))) < 500  # two jobs run at once

    text = Page(study.results / "report.html").text
    assert (
        text.index("139 participants said whether")
        < text.index("are model-labelled")
        < text.index("as the theory predicts")
    )
    assert "observed order differed from the predicted one" in text
    assert not re.search(r"\b(nan|drawers?|foil|moved)\b", text[: text.index("Provenance")])
    for name in (
        "paper/methods.tex",
        "paper/models.tex",
        "figures/panels.svg",
        "figures/checks.svg",
    ):
        assert "MODEL-LABELLED drawings" in (study.results / name).read_text()
    assert set(trials["model_labelled"]) == {"drawings"}

    results = explainee.analyse(study.table("trials"), study.table("responses"), resamples=100)
    np.testing.assert_allclose(
        results.hypotheses["statistic"], study.table("hypotheses")["statistic"], rtol=1e-5
    )
    assert (results.design.task, results.design.participant_count) == ("verification", 139)


def convert_to_verification(study):
    """Turn the tiny study into a verification study with an explainer for each trial."""
    trials, responses, drawings = (
        pd.read_csv(study.folder / f"{name}.csv") for name in ("trials", "responses", "drawings")
    )
    truth = trials.set_index("trial")["truth"]
    responses = responses.query("condition == 'explanation'")
    is_yes = responses["response"] == responses["trial"].map(truth)
    tables = {
        "trials": trials.drop(columns="foil").assign(
            explainer=["cam", "MINE"] * 4, cluster=[f"Patient {index // 2}" for index in range(8)]
        ),
        "responses": responses.assign(response=np.where(is_yes, "Yes", "no")),
        "drawings": drawings[drawings["label"] == drawings["trial"].map(truth)],
    }
    for name, table in tables.items():
        table.to_csv(study.folder / f"{name}.csv", index=False)
    explainers = {name: study.config["explainers"][name] for name in ("cam", "mine")}
    study.configure(
        task="verification",
        shown=None,
        explainers=explainers,
        model_labelled=["drawings"],
        resamples=100,
    )
    return study


def test_verification_study_with_a_model_is_compared_and_archived(study, tmp_path):
    convert_to_verification(study)
    audits = dict.fromkeys(["deletion", "randomisation", "fragility", "logit_shift"])
    study.configure(compare={"audits": audits}, exclude={"fewest_answers": 2})
    study.run("all", "compare", "archive")

    trials, human_maps = study.table("trials"), Shards(study.results / "human_maps")
    assert list(trials["explainer"]) == ["cam", "mine"] * 4
    assert list(trials["ai_correct"]) == list(study.table("design")["top_is_truth"])
    assert not {"foil", "prior"} & set(trials)
    for trial in trials.itertuples():
        shown = Shards(study.results / "maps" / trial.explainer)[trial.trial].ravel()
        region = human_maps[f"{trial.trial}/truth"].ravel()
        region = region if trial.ai_correct else 1 - region
        cosine = (
            shown @ region / np.linalg.norm(shown) / np.linalg.norm(region)
            if shown.any()
            else np.nan
        )
        assert trial.similarity_ai == pytest.approx(cosine, abs=1e-5, nan_ok=True)
    text = Page(study.results / "compare.html").text
    assert "The drawings are model-labelled" in text
    assert "the priors are fitted too" in text
    assert list(study.table("validation")["explainer"]) == ["cam", "mine"]

    with zipfile.ZipFile(study.results / "archive.zip") as archive:
        assert b"atient" not in archive.read("tiny/trials.csv")
        archive.extractall(tmp_path / "unpacked")
    unpacked = Study(tmp_path / "unpacked/tiny")
    unpacked.run(*unpacked.tables)
    for name in ("models", "hypotheses"):
        pd.testing.assert_frame_equal(unpacked.table(name), study.table(name), rtol=1e-4)
    assert unpacked.table("trials")["cluster"].nunique() == 4
    assert "`task: choice`" in study.run("study_kit", fails=True).output


def list_problems(study, monkeypatch):
    monkeypatch.chdir(study.folder)
    return "\n".join(check_study([study.folder / "study.yaml"], ROOT / "scripts").problems.listed())


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("trials.csv", "cluster", "foil", r"trials.csv, row 2: it has a foil.* Remove the column"),
        (
            "trials.csv",
            ",cam,",
            ",lime,",
            r"trials.csv, row 2: its explainer 'lime' has no maps. Write cam or mine",
        ),
        ("trials.csv", ",cam,", ",,", r"trials.csv, row 2: explainer is empty.* Fill it in"),
        (
            "trials.csv",
            "cluster",
            "ai_correct",
            r"trials.csv, row 2: ai_correct is 'Patient 0'. Write true or false",
        ),
        ("trials.csv", "explainer", "other", r"`shown` must say .* or a column explainer"),
        (
            "responses.csv",
            ",no\n",
            ",maybe\n",
            r"responses.csv, row \d+: the response 'maybe' is neither yes nor no. Write",
        ),
        (
            "responses.csv",
            ",no\n",
            ",truth\n",
            r"responses.csv, row \d+: the response 'truth' is neither",
        ),
        (
            "responses.csv",
            ",explanation,",
            ",mine,",
            r"responses.csv, row 2: condition is 'mine', but the explainer of trial 't0' is cam",
        ),
        (
            "drawings.csv",
            ",bee,",
            ",foil,",
            r"drawings.csv, row 2: .* a verification study has no foil. Write 'bee'",
        ),
        (
            "study.yaml",
            "responses: responses.csv",
            "responses: {file: responses.csv, values: {condition: {A: control}}}",
            r"no trial has both control and explanation responses",
        ),
    ],
)
def test_invalid_verification_input_is_named_with_its_row(
    unstarted, monkeypatch, file, old, new, message
):
    replace(convert_to_verification(unstarted).folder / file, old, new)
    assert re.search(message, list_problems(unstarted, monkeypatch))


def test_imported_explainer_needs_only_its_own_trials_maps(unstarted, monkeypatch):
    (convert_to_verification(unstarted).folder / "maps/t0.npy").unlink()
    assert list_problems(unstarted, monkeypatch) == ""
    lines = list(summary(check_study([unstarted.folder / "study.yaml"], ROOT / "scripts")))
    assert "There are responses to 8 trials on 8 images in 4 clusters." in lines
    assert "The drawings are model-labelled" in Page(unstarted.results / "check.html").text

    (unstarted.folder / "maps/t1.npy").unlink()
    run = unstarted.run(fails=True)
    assert "trials.csv, row 3: maps has no map for trial 't1'. Add t1.png" in run.output
    assert "explain_images" not in run.count(*NETWORK_RULES)


@pytest.mark.parametrize("is_counted", [False, True])
def test_constant_control_condition_is_refused_with_its_row(awkward, monkeypatch, is_counted):
    responses = pd.read_csv(awkward.folder / "responses.csv").query("condition == 'explanation'")
    trial_ids = responses["trial"].unique()
    if is_counted:
        counts = pd.DataFrame({"trial": trial_ids, "n": 40, "chose_truth": 20})
        shown = counts.assign(condition="explanation", chose_truth=np.arange(len(counts)) % 40)
        table = pd.concat([shown, counts.assign(condition="control")])
        awkward.configure(responses={"file": "responses.csv", "format": "counts"})
    else:
        rows = [
            (f"c{index}", "control", trial, ["truth", "foil"][index % 2])
            for trial in trial_ids
            for index in range(10)
        ]
        table = pd.concat([responses, pd.DataFrame(rows, columns=list(responses)[:4])])
    table.to_csv(awkward.folder / "responses.csv", index=False)
    assert re.fullmatch(
        r"responses.csv, row \d+: .* nearly the same prior.* Remove the control rows.*",
        list_problems(awkward, monkeypatch),
    )


def test_further_arm_enters_only_the_comparisons_between_maps(awkward):
    awkward.configure(resamples=100)
    awkward.run(*awkward.tables)
    before = awkward.table("hypotheses").set_index("hypothesis")

    ((name, method),) = awkward.config["explainers"].items()
    responses = pd.read_csv(awkward.folder / "responses.csv")
    further = responses.query("condition == 'control'").assign(condition="edges")
    pd.concat([responses, further]).to_csv(awkward.folder / "responses.csv", index=False)
    awkward.configure(
        explainers={name: method, "edges": {"method": "edges"}}, shown=[name, "edges"]
    )
    awkward.run()

    after = awkward.table("hypotheses").set_index("hypothesis")
    np.testing.assert_allclose(after["statistic"][:-1], before["statistic"][:-1])
    assert before["note"].notna()["map_content_within"]
    assert after["p_value"].notna()["map_content_within"]
    explainers = awkward.table("held_out_explainers").set_index("explainer")
    means = awkward.table("trials")[["observed", "prior"]].mean()
    np.testing.assert_allclose(explainers["observed_fidelity"][[name, "edges"]], means)
    text = Page(awkward.results / "report.html").text
    assert "Responses to the maps from edges are not counted here" in text
    assert "took part in several conditions, and count in each" in text
