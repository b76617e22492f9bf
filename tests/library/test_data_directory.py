"""Withdrawal, erasure, backups and exports never lose, revive or mix participants."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from participants import Client, command, made_up_trials, plain_answer, serving, write_kit

from explainee.collect.administration import back_up, erase_ids, export, withdraw
from explainee.collect.store import compute_fingerprint
from explainee.errors import InputError

TRIALS = made_up_trials(6)
SAMPLE = {"participants": 3, "drawers": 1}
DATA = Path("collected/kit")


@pytest.fixture
def key(here):
    return write_kit(here, TRIALS, study_kit={"sample": SAMPLE})[1]


def take_part(link, recruitment_id, step_count=None):
    client = Client(link)
    assert client.join(id=recruitment_id).ok
    for step in range(len(client.screens))[:step_count]:
        assert client.answer(step).ok
    return client


def read_export(name, directory=DATA):
    return pd.read_csv(directory / f"{name}.csv", keep_default_na=False)


def find_files_with(content):
    return [
        path.name for path in DATA.rglob("*") if path.is_file() and content in path.read_bytes()
    ]


def test_withdrawal_holds_in_every_later_export_download_and_count(here, key):
    with serving(here) as server:
        clients = [take_part(server.link, f"id{index}") for index in range(3)]
        export(None, None, without=["p0002"])
        withdraw(None, ["ID2"], erases=False)
        assert set(read_export("responses")["participant"]) == {"P0001"}
        assert clients[1].answer(0).status_code == clients[1].join().status_code == 410
        assert take_part(server.link, "id3").list == clients[1].list
        assert set(server.table("responses")["participant"]) == {"P0001", "P0004"}
        page = clients[0].http.get(f"{server.link}researcher", auth=("researcher", server.password))
        assert page.text.count("1 of 3") == 2
    export(None, None)
    assert set(read_export("responses")["participant"]) == {"P0001", "P0004"}
    assert list(read_export("recruitment")["status"]) == [
        "finished",
        "withdrawn",
        "withdrawn",
        "finished",
    ]
    with pytest.raises(InputError, match="no participant 'P0009'"):
        withdraw(None, ["P0009"], erases=False)


def test_erasure_leaves_no_trace_on_disk_while_serving(here, key):
    with serving(here) as server:
        drawer = take_part(server.drawers_link, "secret-id", step_count=3)
        step = next(n for n, one in enumerate(key.lists[drawer.list].steps) if one.kind == "trial")
        drawer.answer(step, regions=[[[1.2345, 1], [20, 2], [9, 20]]])
        guesser = take_part(server.link, "other-id", step_count=2)
        export(None, None)
        coordinate = str(json.loads(read_export("drawings")["points"][0])[0][0]).encode()
        assert "drawings.csv" in find_files_with(coordinate)

        withdraw(None, ["secret-id"], erases=True)
        assert find_files_with(coordinate) == []
        assert find_files_with(b"secret-id")  # they can still be paid
        erase_ids(None)
        assert find_files_with(b"secret-id") == find_files_with(b"other-id") == []
        assert guesser.answer(2).ok
        take_part(server.link, "new-id", step_count=1)
        assert list(server.table("participants")["participant"]) == ["P0001", "P0002", "P0003"]


def test_prolific_export_excludes_returned_submissions(here, key):
    with serving(here) as server:
        for name, step_count in (("aa", None), ("bb", None), ("cc", 4)):
            take_part(server.link, name, step_count)
    rows = ["s1,aa,APPROVED", "s2,BB,RETURNED", "s3,cc,TIMED-OUT", "s4,never,RETURNED"]
    Path("prolific.csv").write_text("\n".join(["Submission id,Participant id,Status", *rows]))
    assert "1 of Prolific's 4 submissions never joined" in command(
        here, "export", "--prolific", "prolific.csv"
    )
    export(None, None)
    assert "P0002" not in set(read_export("responses")["participant"])
    payments = read_export("recruitment")
    assert payments[["status", "prolific_status"]].values.tolist() == [
        ["finished", "APPROVED"],
        ["returned", "RETURNED"],
        ["unfinished", "TIMED-OUT"],
    ]
    participants = read_export("participants")
    assert payments[["task", "failed_checks"]].equals(participants[["task", "failed_checks"]])


def test_sigterm_leaves_all_answers_in_the_two_databases(here, key):
    with serving(here) as server:
        client = take_part(server.link, "id")
        server.process.terminate()
        assert server.process.wait(20) == 0
    assert not list(DATA.glob("*-wal"))
    with closing(sqlite3.connect(shutil.copy(DATA / "answers.sqlite", here))) as database:
        assert database.execute("SELECT count(*) FROM answers").fetchone() == (len(client.screens),)


def test_backup_while_serving_replaces_the_original(here, key):
    with serving(here) as server:
        take_part(server.link, "first")
        unfinished = take_part(server.link, "second", step_count=4)
        back_up(None, Path("backup"))
        assert "Another `explainee serve`" in command(here, "serve", "--port", "0", fails=True)
        expected = server.table("responses")
    with pytest.raises(InputError, match="exists"):
        back_up(None, Path("backup"))
    shutil.rmtree("collected")
    shutil.rmtree("results")
    with serving(here, data="backup") as server:
        assert server.table("responses").equals(expected)
        unfinished.link = server.link
        assert unfinished.join().json()["answered"] == [0, 1, 2, 3]
        assert Client(server.link).join(id="first").status_code == 409


@pytest.mark.parametrize(
    ("trials", "sample", "reason"),
    [
        (TRIALS, SAMPLE | {"participants": 5}, ""),
        (made_up_trials(7), SAMPLE, "has other trials"),
        (TRIALS, SAMPLE | {"attention_checks": 0}, "lacks lists"),
    ],
)
def test_rebuilt_kit_is_served_only_if_it_fits_the_participants(here, key, trials, sample, reason):
    with serving(here) as server:
        unfinished = take_part(server.link, "id", step_count=4)
    write_kit(here, trials, consent="New wording.", study_kit={"sample": sample})
    with serving(here) as server:
        assert ("New wording." in unfinished.http.get(server.link).text) == (not reason)
        assert ("The stored kit is served" in server.output) == bool(reason)
        assert reason in server.output
        unfinished.link = server.link
        assert unfinished.join().json()["answered"] == [0, 1, 2, 3]
        unfinished.complete()
    assert "This is a test." in (DATA / "kits/0001/site/index.html").read_text()


def test_unfinished_consent_admits_recruited_people_only_to_a_pilot(here):
    write_kit(here, TRIALS, consent=None, study_kit={"sample": SAMPLE})
    with serving(here) as server:
        assert Client(server.link).join(id="prolific").status_code == 410
        proxied = Client(server.link)
        proxied.http.headers["X-Forwarded-For"] = "192.0.2.1"
        assert proxied.join().status_code == 410
        assert Client(server.link).join().ok
    with serving(here, data="pilot") as server:
        assert Client(server.link).join(id="prolific").ok
    write_kit(here, made_up_trials(7), study_kit={"sample": SAMPLE})
    assert "such as pilot2" in command(here, "serve", "--port", "0", "--data", "pilot", fails=True)


def write_jatos_results(path, key, runs, draws=False, **fields):
    """`runs` has each run's recruitment id."""
    with Path(path).open("w") as file:
        for (run, recruitment_id), name in zip(runs.items(), key.lists_of(draws), strict=False):
            screens = json.loads(Path(f"results/kit/study_kit/site/lists/{name}.json").read_text())
            for step, screen in enumerate(screens["screens"]):
                record = {"run": run, "list": name, "scripted": False, "build": key.build}
                record |= {"fingerprint": compute_fingerprint(recruitment_id), **fields}
                print(json.dumps(record | {"answer": plain_answer(screen, step)}), file=file)
    return Path(path)


def test_jatos_exports_accumulate_with_stable_numbers_and_withdrawals(here, key):
    guessing = write_jatos_results("guessing.txt", key, {"10": "aa", "9": "bb", "11": "BB"})
    export(None, None, [guessing])
    withdraw(None, ["aa"], erases=True)
    before = read_export("responses")
    assert set(before["participant"]) == {"P0001"}

    drawing = write_jatos_results("drawing.txt", key, {"2": "cc"}, draws=True)
    own = write_jatos_results("own.txt", key, {"1": ""}, researcher=True, build="another")
    export(None, None, [drawing, own])
    export(None, None, [own, drawing, guessing])
    assert read_export("responses").equals(before)
    assert read_export("recruitment")[["participant", "session", "status"]].values.tolist() == [
        ["P0001", 9, "finished"],
        ["P0002", 10, "erased"],
        ["P0003", 11, "duplicate"],
        ["P0004", 2, "finished"],
    ]
    assert "answers from JATOS" in command(here, "serve", "--port", "0", fails=True)


def test_fingerprint_is_fnv_1a():
    assert compute_fingerprint(" FooBar") == "85944171f73967e8"  # the reference vector of "foobar"


def test_export_replaces_no_table_that_it_cannot_reproduce(here, key):
    results = write_jatos_results("guessing.txt", key, {"1": "aa", "2": "bb"})
    Path("responses.csv").write_text("mine")
    with pytest.raises(InputError, match="was not written by explainee"):
        export(None, Path(), [results])
    assert not Path("answers.sqlite").exists()

    export(None, None, [results])
    complete = (DATA / "responses.csv").read_text()
    edited = complete.rsplit("\n", 2)[0]
    (DATA / "responses.csv").write_text(edited)
    with pytest.raises(InputError, match=r"responses\.csv was changed"):
        export(None, None)
    assert (DATA / "responses.csv").read_text() == edited

    (DATA / "responses.csv").write_text(complete)
    (DATA / "answers.sqlite").unlink()
    fewer = write_jatos_results("fewer.txt", key, {"1": "aa"})
    with pytest.raises(InputError, match=r"has exported answers, but no answers\.sqlite"):
        export(None, None, [fewer])

    export(None, Path("other"), [fewer])
    # A database of format 1, or an older backup, has no digest of the table.
    shutil.copy("other/answers.sqlite", DATA)
    with closing(sqlite3.connect(DATA / "answers.sqlite")) as database, database:
        database.execute("DELETE FROM exports")
    with pytest.raises(InputError, match="has answers that the database lacks"):
        export(None, None)
    assert (DATA / "responses.csv").read_text() == complete
