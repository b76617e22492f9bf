"""A study kit on a real server, and scripted people who take part through HTTP or a browser."""

import io
import json
import re
import secrets
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import requests

from explainee.collect.building import build_site
from explainee.config.study import Study
from explainee.stimuli.frame import Frame

EXPLAINEE = Path(sys.executable).with_name("explainee")
DESKTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {
    "viewport": {"width": 360, "height": 640},
    "device_scale_factor": 3,
    "is_mobile": True,
    "has_touch": True,
}


def made_up_trials(count):
    number = np.arange(count)
    names = [f"t{n}" for n in number]
    truth, foil = ([f"class {(n + shift) % 7}" for n in number] for shift in (0, 3))
    table = pd.DataFrame({"trial": names, "image": names, "digest": names, "truth": truth})
    return table.assign(
        foil=foil, truth_name=truth, foil_name=foil, ai_correct=number % 3 == 0
    ).assign(width=80, height=60, orientation=1)


def configured(**keys):
    explainers = {name: {"method": "imported", "folder": "maps"} for name in ("mine", "other")}
    given = {"name": "kit", "images": "images", "trials": "trials.csv", "shown": "mine"}
    return Study.model_validate(given | {"explainers": explainers} | keys)


def write_kit(folder, trials, side=32, consent="This is a test.", **keys):
    """Without the workflow, and without jsPsych. It replaces any earlier kit."""
    shutil.rmtree(folder / "results", ignore_errors=True)
    folder.mkdir(exist_ok=True)
    if consent:
        (text := folder / "text.yaml").write_text(f"consent: {consent}")
        keys["study_kit"] = {"text": text} | keys.get("study_kit", {})
    study, kit, generator = (
        configured(**keys),
        folder / "results/kit/study_kit",
        np.random.default_rng(0),
    )
    frames = {
        name: generator.integers(0, 256, (side, side, 3), np.uint8) for name in trials["image"]
    }
    maps = {
        name: {trial: generator.random((side, side), np.float32) for trial in trials["trial"]}
        for name in study.shown_explainers
    }
    kit.mkdir(parents=True)
    (script := folder / "jspsych.js").touch()
    archives = {task: kit / f"{task}.jzip" for task in ("guessing", "drawing")}
    height, width, _ = next(iter(frames.values())).shape
    frame = Frame(width, height, study.frame.fit)
    key = build_site(study, trials, frames, maps, script, kit / "site", archives, frame)
    (kit / "key.json").write_text(key.model_dump_json())
    return kit, key


def command(folder, *arguments, fails=False):
    done = subprocess.run([EXPLAINEE, *arguments], cwd=folder, capture_output=True, text=True)
    assert bool(done.returncode) == fails, done.stderr
    return done.stdout + done.stderr


@dataclass
class Server:
    process: subprocess.Popen
    link: str
    drawers_link: str
    password: str
    output: str

    def table(self, name):
        reply = requests.get(
            f"{self.link}researcher-{name}.csv", auth=("researcher", self.password)
        )
        reply.raise_for_status()
        return pd.read_csv(io.BytesIO(reply.content), keep_default_na=False)


@contextmanager
def serving(folder, port=0, prefix=(), data=None):
    arguments = [*prefix, EXPLAINEE, "serve", "--port", str(port)]
    arguments += ["--data", data] if data else []
    with subprocess.Popen(arguments, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            while "password in" not in said:
                line = process.stdout.readline()
                assert line, said
                said += line
            password = (folder / re.search(r"password in (.*)\)", said)[1]).read_text()
            yield Server(process, *re.findall(r"http://\S+", said)[:2], password, said)
        finally:
            process.kill()


def plain_answer(screen, step):
    if "instructions" in screen:
        return {"step": step, "time": 9000, "mistakes": 0}
    if "choices" in screen:
        return {"step": step, "time": 1500, "choice": step % 2}
    return {"step": step, "time": 4000, "regions": [[[1, 1], [20, 2], [9, 20 + step / 10]]]}


class Client:
    def __init__(self, link):
        self.link, _, self.task = link.partition("?task=")
        self.http = requests.Session()
        self.http.trust_env = False
        self.http.headers["Authorization"] = f"Bearer {secrets.token_hex(16)}"

    def post(self, action, body):
        return self.http.post(f"{self.link}api/{action}", data=json.dumps(body), timeout=20)

    def join(self, **recruitment):
        reply = self.post("join", {"task": self.task, "recruitment": recruitment, "scripted": True})
        if reply.ok:
            self.list = reply.json()["list"]
            self.screens = self.http.get(f"{self.link}lists/{self.list}.json").json()["screens"]
        return reply

    def answer(self, step, **changes):
        return self.post("answer", plain_answer(self.screens[step], step) | changes)

    def complete(self):
        assert all(self.answer(step).ok for step in range(len(self.screens)))


class Visitor:
    """It knows only what its browser shows."""

    def __init__(self, browser, link, device=DESKTOP):
        self.page, self.touch = browser.new_context(**device).new_page(), device is PHONE
        self.addresses, self.errors = [], []
        self.page.on("request", lambda request: self.addresses.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.set_default_timeout(20_000)
        if link:
            self.page.goto(link)

    def press(self, name):
        button = self.page.get_by_role("button", name=name, exact=True)
        self.leave_screen(button.tap if self.touch else button.click)

    def leave_screen(self, action):
        screen = self.page.wait_for_selector("section:has(button:enabled)")
        action()
        screen.wait_for_element_state("hidden")

    def screen(self):
        """Its words and its buttons, once it takes an answer."""
        self.page.wait_for_selector("section:has(button:enabled, .buttons p)")
        words = "\n".join(self.page.locator("section p:not(.hint)").all_text_contents())
        return words, self.page.locator("button").all_text_contents()

    def begin(self, right_answer):
        for name in ("I agree to take part", "Continue", right_answer, "Continue"):
            self.press(name)

    def draw(self, corners):
        """`corners` are shares of the picture."""
        box = self.page.locator("figure img").bounding_box()
        points = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in corners]
        if self.touch:
            send = self.page.context.new_cdp_session(self.page).send
            kinds = ["touchStart", *["touchMove"] * (len(points) - 1)]
            for kind, (x, y) in zip(kinds, points, strict=True):
                send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
            send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        else:
            self.page.mouse.move(*points[0])
            self.page.mouse.down()
            for point in points[1:]:
                self.page.mouse.move(*point)
            self.page.mouse.up()

    def fits(self):
        return self.page.evaluate(
            "document.documentElement.scrollWidth <= innerWidth &&"
            "[...document.querySelectorAll('button')].every("
            "  (button) => button.getBoundingClientRect().bottom <= innerHeight)"
        )
