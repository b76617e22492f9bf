import json
import resource
import shutil
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pandas as pd
import pytest
import requests
from participants import Client, command, made_up_trials, serving, write_kit

from explainee.collect import store as storing
from explainee.collect.administration import export
from explainee.collect.key import Answer
from explainee.collect.store import Store
from explainee.config.sources import DrawingExport, Exclude, ResponseExport
from explainee.errors import InputError
from explainee.regions.drawings import read_drawings
from explainee.responses.preparing import read_responses

DONE = "https://example.org/done?cc=ABC"
TRIALS = made_up_trials(30)
KIT = {"sample": {"participants": 10, "drawers": 2}, "completion": {"guessing": DONE}}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    return folder, write_kit(folder, TRIALS, study_kit=KIT)[1]


@pytest.fixture
def key(built):
    return built[1]


@pytest.fixture
def folder(built, here):
    return shutil.copytree(built[0], here, dirs_exist_ok=True)


@pytest.fixture(scope="module")
def server(built, tmp_path_factory):
    with serving(shutil.copytree(built[0], tmp_path_factory.mktemp("served") / "study")) as one:
        yield one


def joined(link, **recruitment):
    client = Client(link)
    assert client.join(**recruitment).ok
    return client


def test_it_listens_on_loopback_and_serves_the_site_alone(server):
    assert server.link.startswith("http://127.0.0.1:")
    page = requests.get(server.link)
    assert "default-src 'self'" in page.headers["content-security-policy"]
    for path in ("key.json", "%2e%2e/key.json", "lists/", "pictures", "..%2f..%2fkey.json"):
        assert requests.get(server.link + path).status_code == 404


def test_only_the_researcher_sees_progress_and_answers(server):
    participant = joined(server.link)
    for path in ("researcher", "researcher-responses.csv", "researcher-recruitment.csv"):
        assert participant.http.get(server.link + path).status_code == 401
        assert requests.get(server.link + path, auth=("researcher", "")).status_code == 401
        assert requests.get(server.link + path, auth=("researcher", server.password)).ok


def test_nobody_reaches_anothers_answers_or_the_drawers_task(server):
    first = joined(server.link, id="abc1", session="s")
    first.answer(0)
    second = Client(server.link)
    assert second.join(id="ABC1", session="s").status_code == 409
    assert second.post("answer", {"step": 0, "time": 1, "mistakes": 0}).status_code == 401
    assert second.join().json()["answered"] == []
    assert first.join(id="abc1").json() == {"list": first.list, "answered": [0]}
    assert Client(f"{server.link}?task=drawing").join().status_code == 404
    first.task = server.drawers_link.partition("=")[2]
    assert first.join().json()["list"] == first.list


def test_retries_never_duplicate_and_the_link_comes_last(server, key):
    client = joined(server.link, id="retries")
    last = len(client.screens) - 1
    for step in range(last):
        assert client.answer(step).ok and client.answer(step).ok
    assert client.answer(3, choice=0).ok
    assert DONE not in client.post("finish", {}).text
    client.answer(last)
    assert client.post("finish", {}).json() == {"link": DONE}

    name = server.table("recruitment").set_index("id")["participant"]["retries"]
    rows = server.table("responses").query(f"participant == '{name}'")
    steps = [(n, one) for n, one in enumerate(key.lists[client.list].steps) if one.kind == "trial"]
    assert rows[["trial", "response"]].to_numpy().tolist() == [
        [one.subject, client.screens[n]["choices"][n % 2]] for n, one in steps
    ]


@pytest.mark.parametrize(
    ("draws", "changes", "status"),
    [
        (False, {"step": 10_000}, 422),
        (False, {"step": -1}, 422),
        (False, {"choice": 2}, 422),
        (False, {"choice": "1"}, 422),
        (False, {"time": 10**30}, 422),
        (False, {"participant": 1}, 422),
        (False, {"regions": []}, 422),
        (True, {"regions": [[[0, 0], [33, 0], [1, 1]]]}, 422),
        (True, {"regions": [[[0, 0], [float("nan"), 0], [1, 1]]]}, 422),
        (True, {"regions": [[[1, 1]] * 501]}, 422),
        (True, {"regions": [[[1.123456, 1]] * 500] * 70}, 413),
    ],
)
def test_a_bad_answer_is_refused_and_not_kept(server, draws, changes, status):
    client = joined(server.drawers_link if draws else server.link)
    answer = {"step": 3, "time": 900} | ({} if draws else {"choice": 0}) | changes
    assert client.post("answer", answer).status_code == status
    assert client.join().json()["answered"] == []


def test_a_flood_is_slowed_and_others_are_not(server):
    flooding, other = joined(server.link), joined(server.link)
    assert any(flooding.post("finish", {}).status_code == 429 for _ in range(1202))
    assert other.answer(0).ok


def test_a_kill_loses_no_acknowledged_answer(folder):
    acknowledged, enough = [], threading.Event()

    def take_part(client):
        with suppress(requests.RequestException):
            for step in range(len(client.screens)):
                client.answer(step).raise_for_status()
                acknowledged.append((client, step))
                if len(acknowledged) > 150:
                    enough.set()

    with serving(folder) as first, ThreadPoolExecutor(20) as people:
        clients = list(people.map(joined, [first.link] * 20))
        running = people.map(take_part, clients)
        assert enough.wait(60)
        first.process.kill()
        list(running)
    assert len({client.list for client in clients}) == 20 and len(acknowledged) < 20 * 35
    with serving(folder) as second:
        for client in clients:
            client.link = second.link
            kept = set(client.join().json()["answered"])
            assert kept >= {step for who, step in acknowledged if who is client}


def test_a_full_disk_acknowledges_nothing_and_recovers(folder):
    with serving(folder) as server:
        client = joined(server.link)
        limit = server.process.pid, resource.RLIMIT_FSIZE
        resource.prlimit(*limit, (1, resource.RLIM_INFINITY))
        assert client.answer(0).status_code == 503
        resource.prlimit(*limit, (resource.RLIM_INFINITY,) * 2)
        assert client.answer(1).ok and client.join().json()["answered"] == [1]


def test_a_dropouts_list_is_given_out_again(key, monkeypatch):
    store, lists, now = Store(None), key.lists_of(False), time.time()

    def arrive(code, finishes):
        name = store.least_held(lists)
        store.enrol(code, key, name, True)
        store.db.execute(
            "UPDATE participants SET answered = steps * ? WHERE code = ?", (finishes, code)
        )
        return name

    assert [arrive(str(n), n not in (2, 5)) for n in range(20)] == lists
    assert arrive("at once", True) == lists[2]
    monkeypatch.setattr(time, "time", lambda: now + 2 * storing.SILENCE_SECONDS)
    assert arrive("later", True) == lists[5]
    assert Counter(key.lists[arrive(f"more {n}", False)].arm for n in range(50)) == {
        "control": 25,
        "explanation": 25,
    }


def test_a_later_schema_is_refused(folder):
    Store(folder).db.execute("PRAGMA user_version = 3")
    with pytest.raises(InputError, match="later explainee"):
        Store(folder)


def test_the_export_is_read_as_it_is_and_failed_checks_exclude(folder, key):
    boxes = {
        "circle": [[2, 2], [16, 2], [16, 16], [2, 16]],
        "square": [[16, 16], [30, 16], [30, 30], [16, 30]],
    }
    with serving(folder) as server:
        for number, link in enumerate([server.link] * 4 + [server.drawers_link] * 3):
            client = joined(link, id=f"=PID{number}")
            for place, step in enumerate(key.lists[client.list].steps):
                meant = step.subject
                if step.kind == "check" and number in (0, 4):
                    (meant,) = set(boxes) - {meant}
                if step.kind == "check" and client.task:
                    client.answer(place, regions=[boxes[meant]])
                elif step.kind == "check":
                    client.answer(place, choice=step.labels.index(meant))
            client.complete()
    assert "scripted browser" in command(folder, "export", "--without", "P0002")

    data = folder / "collected/kit"
    assert data.stat().st_mode & 0o077 == 0
    assert {p.name.partition(".")[0] for p in data.glob("*.*") if b"PID" in p.read_bytes()} == {
        "recruitment"
    }
    assert pd.read_csv(data / "recruitment.csv")["id"][0] == "'=PID0"
    assert pd.read_csv(data / "participants.csv")["failed_checks"].tolist() == [2, 0, 0, 0, 2, 0, 0]
    for exclude, guessers, drawers in ((Exclude(), 3, 3), (Exclude(attention={}), 2, 2)):
        responses = read_responses(
            [ResponseExport(file=data / "responses.csv")], TRIALS, None, exclude
        )
        _, notes = read_drawings(
            [DrawingExport(file=data / "drawings.csv")], TRIALS, None, key.frame, exclude
        )
        assert len(responses.analysed) == 30 * guessers and notes.facts["drawers"] == drawers
        assert responses.notes.simulated + notes.simulated == ["responses", "drawings"]


def test_jatos_results_with_repeats_and_faults(folder, key):
    name, results = key.lists_of(False)[0], folder / "results.txt"
    answer = Answer(step=3, time=800, choice=1).model_dump(exclude_none=True)
    line = json.dumps({"run": "7", "list": name, "scripted": False, "answer": answer})
    results.write_text(f"\ufeff{line}\r\n\r\n{line}\n")
    export(None, None, [results], [])
    step = key.lists[name].steps[3]
    assert pd.read_csv("collected/kit/responses.csv").to_numpy()[:, :-1].tolist() == [
        ["P0001", key.lists[name].arm, step.subject, step.labels[1], 800, 0, False]
    ]
    results.write_text(f"{line}\n{line[:-9]}\n{line.replace(name, 'other')}")
    with pytest.raises(
        InputError, match=r"(?s)row 2: this is no answer.*row 3: it answers another"
    ):
        export(None, None, [results], [])
