import json
import mimetypes
import zipfile

import numpy as np
import pandas as pd
import yaml
from participants import PHONE, Visitor, command, serving
from studies import DATA, Page

from explainee.collect.store import compute_fingerprint
from explainee.files.arrays import Shards

GUESS, DRAW = "Guess which label the AI chose", "I draw a loop around it"
BEE = "<img src=x onerror=alert(1)>"
DONE = "http://127.0.0.1/completed?cc=CODE"  # answered inside the browser, by `route`
# Left, top, right and bottom, in twelfths of the picture.
BOXES = {"circle": (1, 1, 6, 6), "square": (6, 6, 11, 11), "object": (2, 3, 9, 6)}
ATTENDED = [(0, 7, 4, 11), (8, 1, 13, 5)]  # the second runs over the edge


def corners(left, top, right, bottom):
    return np.divide([(left, top), (right, top), (right, bottom), (left, bottom)], 12) + 1e-3


def mask(*boxes):
    drawn = np.zeros((96, 96))
    for left, top, right, bottom in boxes:
        drawn[8 * top : 8 * bottom, 8 * left : 8 * right] = 1
    return drawn


def guess(visitor, screens=None):
    """Always the name that comes first in the alphabet, by arrow key if there is a keyboard."""
    for _ in range(screens or 99):
        words, buttons = visitor.screen()
        if "Your answers are saved" in words:
            return
        assert visitor.fits()
        choice = words.split("“")[1][:-2] if "attention check" in words else min(buttons)
        if len(buttons) == 2 and not visitor.touch:
            key = ("ArrowLeft", "ArrowRight")[buttons.index(choice)]
            visitor.leave_screen(lambda key=key: visitor.page.keyboard.press(key))
        else:
            visitor.press(choice)


def draw(visitor):
    """A phone's owner finds no quill."""
    while "Your answers are saved" not in (words := visitor.screen()[0]):
        assert visitor.fits()
        if "Draw around the quill" in words and visitor.touch:
            visitor.press("Not visible")
            continue
        if "attended" in words:
            for box in (ATTENDED[0], BOXES["square"]):
                visitor.draw(corners(*box))
            visitor.page.get_by_role("button", name="Undo").click()
            visitor.draw(corners(*ATTENDED[1]))
        elif "around" in words:
            visitor.draw(corners(*next((BOXES[n] for n in BOXES if n in words), BOXES["object"])))
        visitor.press("Continue")


def visit_jatos(study, browser, changes=""):
    """`changes` is JavaScript that alters the mock of jatos.js."""
    archive = zipfile.ZipFile(study.results / "study_kit/jatos/guessing.jzip")
    files = {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
    files["jatos.js"] = (DATA / "jatos-stand-in.js").read_bytes() + changes.encode()

    def answer(route):
        name = route.request.url.partition("/component/")[2].replace("start", "index.html")
        route.fulfill(body=files[name], content_type=mimetypes.guess_type(name)[0])

    visitor = Visitor(browser, None)
    visitor.page.route("**/*", answer)
    visitor.page.goto("http://127.0.0.1/publix/run/component/start")
    return visitor


def through_jatos(study, browser):
    declining = visit_jatos(study, browser)
    assert "It recorded your visit, and any id in your link" in declining.screen()[0]
    declining.press("I do not agree")
    declining.page.get_by_text("has recorded only your visit").wait_for()

    fingerprint = compute_fingerprint("JATOS-pid")
    holders = json.dumps({1: {"place": 0, "until": 0, "fingerprint": fingerprint}})
    returning = visit_jatos(study, browser, f"store('batch', {holders});")
    returning.page.get_by_role("button", name="I agree to take part").click()
    returning.page.get_by_text("You have already started this study").wait_for()

    researcher = visit_jatos(study, browser, "jatos.workerType = 'Jatos'; jatos.studyResultId = 3;")
    researcher.begin(GUESS)
    guess(researcher)
    own_results = json.loads(researcher.page.evaluate("sessionStorage.results"))

    visitor = visit_jatos(study, browser)
    visitor.begin(GUESS)
    guess(visitor, 5)
    visitor.screen()
    visitor.page.reload()
    guess(visitor)
    visitor.press("Finish")
    stored = visitor.page.evaluate("({...sessionStorage})")
    assert "jatos-pid" in stored["recruitment.json"] and "jatos-pid" not in stored["results"]
    assert json.loads(stored["batch"])["2"] | {"until": 0} == {
        "place": 1,
        "until": 0,
        "finished": True,
        "fingerprint": fingerprint,
        "researcher": False,
    }
    (study.folder / "jatos.txt").write_text(own_results + json.loads(stored["results"]))
    command(study.folder, "export", "--jatos", "jatos.txt", "--data", "from-jatos")
    assert not visitor.errors
    return pd.read_csv(study.folder / "from-jatos/responses.csv")


def test_scripted_people_take_part_and_the_workflow_runs_on_the_export(study, browser):
    (study.folder / "text.yaml").write_text(
        yaml.safe_dump({"classes": {"bee": BEE}, "consent": "This is a test."})
    )
    kit = {"sample": {"participants": 1, "drawers": 2, "attention_checks": 1}, "text": "text.yaml"}
    kit |= {"completion": {"guessing": DONE}, "power": {"studies": 2}}
    study.configure(
        responses=None, drawings=None, simulated=[], study_kit=kit, exclude={"attention": {}}
    )
    assert "The test of map content needs 15 images" in study.run("study_kit").output
    assert "simulated people" in Page(study.results / "study_kit/plan.html").text

    with serving(study.folder) as server:
        declining = Visitor(browser, server.link)
        declining.press("I do not agree")
        assert server.table("participants").empty

        first = Visitor(browser, f"{server.link}?PROLIFIC_PID=5f3a&STUDY_ID=st&SESSION_ID=se")
        for name in ("I agree to take part", "Continue", "Rate how much I like each picture"):
            first.press(name)
        assert "read the instructions again" in first.screen()[0]
        for name in ("Continue", GUESS):
            first.press(name)
        guess(first, 6)
    # The server is dead. The answers wait in the browser, and survive a reload.
    guess(first, 3)
    first.page.get_by_text("The server cannot be reached").wait_for()
    with serving(study.folder, server.link.split(":")[2].strip("/")) as server:
        first.page.reload()
        guess(first)
        first.page.route(DONE, lambda route: route.fulfill(body="Back at Prolific"))
        first.page.get_by_role("button", name="Finish").click()
        first.page.wait_for_url(DONE)

        second = Visitor(browser, server.link, PHONE)
        second.begin(GUESS)
        guess(second)
        zoomed = {"viewport": {"width": 853, "height": 480}, "device_scale_factor": 1.5}
        drawers = [Visitor(browser, server.drawers_link, device) for device in (zoomed, PHONE)]
        for drawer in drawers:
            drawer.begin(DRAW)
            draw(drawer)
    for visitor in (first, second, *drawers):
        assert not visitor.errors
        assert all(one.startswith(server.link) or one == DONE for one in visitor.addresses)

    command(study.folder, "export")
    data = study.folder / "collected/tiny"
    people = pd.read_csv(data / "participants.csv")
    assert people["finished"].all() and not people["failed_checks"].any()
    assert people["quiz_mistakes"].tolist() == [1, 0, 0, 0]
    assert pd.read_csv(data / "recruitment.csv", keep_default_na=False).to_numpy().tolist() == [
        ["P0001", "5f3a", "st", "se", True, people["task"][0], 0, "finished", ""]
    ]
    design = study.table("design").set_index("trial")
    chosen = design[["truth", "foil"]].apply(
        lambda pair: min(pair, key=lambda n: n.replace("bee", BEE)), axis=1
    )
    for responses, people in (
        (pd.read_csv(data / "responses.csv"), 2),
        (through_jatos(study, browser), 1),
    ):
        assert len(responses) == 8 * people
        assert responses["response"].tolist() == chosen[responses["trial"]].tolist()

    study.configure(
        responses="collected/tiny/responses.csv",
        drawings="collected/tiny/drawings.csv",
        resamples=100,
    )
    study.run()
    planned = study.run("study_kit", "--dry-run").output
    assert "write_plan" in planned and "draft_preregistration" not in planned
    maps = Shards(study.results / "human_maps")
    for trial, truth in design["truth"].items():
        expected = mask(BOXES["object"]) / (2 if truth == "quill" else 1)
        np.testing.assert_array_equal(maps[f"{trial}/truth"], expected)
        np.testing.assert_array_equal(maps[f"{trial}/foil"], mask(*ATTENDED))
    provenance = study.provenance()
    assert provenance["simulated"] == ["responses", "drawings"]
    assert provenance["preregistration"]["deviations"] == [
        {"what": "resamples", "planned": "2000", "actual": "100"}
    ]
    assert "deviates in 1 way from its preregistration" in Page(study.results / "report.html").text
