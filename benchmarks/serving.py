"""200 scripted participants at once on `explainee serve`: `python benchmarks/serving.py`."""

import asyncio
import json
import random
import secrets
import sqlite3
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from participants import made_up_trials, plain_answer, serving, write_kit

PEOPLE, DRAWERS, TRIALS = 200, 40, 89
LASSO = np.random.default_rng(0).uniform(0, 224, (2, 150, 2)).round(2).tolist()


async def take_part(link, pause, times):
    """Over one connection. A library's client would take more of the two cores than the server."""
    address, token = urlsplit(link), secrets.token_hex(16)
    reader, writer = await asyncio.open_connection(address.hostname, address.port)

    async def request(kind, path, body=None):
        sent, started = b"" if body is None else json.dumps(body).encode(), time.perf_counter()
        head = f"{'POST' if sent else 'GET'} /{path} HTTP/1.1\r\nHost: study\r\n"
        head += f"Authorization: Bearer {token}\r\nContent-Length: {len(sent)}\r\n\r\n"
        writer.write(head.encode() + sent)
        reply = await reader.readuntil(b"\r\n\r\n")
        assert reply.startswith(b"HTTP/1.1 200"), reply
        content = await reader.readexactly(int(reply.split(b"content-length: ")[1].split()[0]))
        times.setdefault(kind, []).append(time.perf_counter() - started)
        return content

    await asyncio.sleep(random.uniform(0, 5 * pause))
    joining = {"task": address.query.removeprefix("task="), "scripted": True}
    name = json.loads(await request("join", "api/join", joining))["list"]
    screens = json.loads(await request("file", f"lists/{name}.json"))["screens"]
    for source in {one["src"] for screen in screens for one in screen.get("pictures", ())}:
        await request("file", source)
    for step, screen in enumerate(screens):
        await asyncio.sleep(random.uniform(0, 2 * pause))
        answer = plain_answer(screen, step)
        await request(
            "answer", "api/answer", answer | ({"regions": LASSO} if "regions" in answer else {})
        )
    writer.close()


async def crowd(server, pause, kill_at):
    times = {}

    async def kill():
        while len(times.get("answer", ())) < kill_at:
            await asyncio.sleep(0.001)
        server.process.kill()

    killing = asyncio.create_task(kill()) if kill_at else None
    links = [server.drawers_link] * DRAWERS + [server.link] * (PEOPLE - DRAWERS)
    people = (take_part(link, pause, times) for link in links)
    await asyncio.gather(*people, return_exceptions=bool(killing))
    return times


def main():
    print(
        "| Pace | Answers | Saved | p95 to join | p95 of a file | p50, p95 and p99 of an answer |"
    )
    print("| --- " * 6 + "|")
    paces = {
        "One a second": (1, 0),
        "Ten a second": (0.1, 0),
        "No pause": (0, 0),
        "No pause, killed midway": (0, 8000),
    }
    for name, pace in paces.items():
        with TemporaryDirectory(dir=".") as scratch:  # /tmp can be memory, where syncing is free
            folder, sample = Path(scratch).resolve(), {"participants": (PEOPLE - DRAWERS) // 2}
            write_kit(folder, made_up_trials(TRIALS), side=224, study_kit={"sample": sample})
            with serving(folder) as server:
                times = asyncio.run(crowd(server, *pace))
            database = sqlite3.connect(folder / "collected/kit/answers.sqlite")
            (saved,) = database.execute("SELECT count(*) FROM answers").fetchone()
        join, file = (1000 * np.percentile(times[kind], 95) for kind in ("join", "file"))
        answers = ", ".join(f"{1000 * t:.0f}" for t in np.percentile(times["answer"], (50, 95, 99)))
        counts = f"{len(times['answer']):,} | {saved:,}"
        print(f"| {name} | {counts} | {join:.0f} ms | {file:.0f} ms | {answers} ms |", flush=True)


if __name__ == "__main__":
    main()
