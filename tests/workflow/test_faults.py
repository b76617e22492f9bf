"""After a fault, the next plain run ends with a clean run's results and redoes no shard."""

import os
import random
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import psutil
from archives import checksum, serving, zipped
from studies import DATA, Study


def shards(study):
    files = study.results.glob("work/shards/**/[!.]*.*")
    return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in files}


def processes_of(run):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, ProcessLookupError):
            if os.getsid(process.pid) == run.pid and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def kill_one_job(run):
    while run.poll() is None:
        for process in processes_of(run):
            with suppress(psutil.Error):
                if process.cmdline()[1:2] == ["-P"] and process.cmdline()[3].endswith(".py"):
                    return process.kill()
        time.sleep(0.02)
    return None


KILLS = [
    lambda run: os.killpg(run.pid, signal.SIGKILL),  # as when the machine goes down
    lambda run: run.kill(),  # its jobs live on
    kill_one_job,
    lambda run: os.killpg(run.pid, signal.SIGINT),  # Ctrl-C
]


def test_kills_at_random_points(unstarted, finished, pytestconfig):
    study, generator = unstarted, random.Random(0)
    kills_left, done = pytestconfig.getoption("kills"), {}
    while True:
        run, jobs_to_start = study.start(*study.tables), generator.randint(2, 10)
        for line in run.stdout:
            jobs_to_start -= line.startswith("    jobid:")
            if kills_left and not jobs_to_start:
                time.sleep(generator.uniform(0, 0.8))
                kills_left -= 1
                KILLS[kills_left % len(KILLS)](run)
                break
        output = run.communicate()[0]
        while processes_of(run):
            time.sleep(0.05)
        assert shards(study).items() >= done.items()
        done = shards(study)
        if run.returncode == 0:
            study.assert_equals(finished)
            assert not list(study.results.rglob(".partial-*"))
            if not kills_left:
                return
            shutil.rmtree(study.results)
            done = {}
        else:
            assert jobs_to_start == 0, f"a run that was not killed failed: {output}"


def test_a_second_run_is_kept_out(awkward):
    first = awkward.start("maps")
    next(line for line in first.stdout if line.startswith("    jobid:"))
    first.send_signal(signal.SIGSTOP)
    second = awkward.start("maps").communicate()[0]
    first.send_signal(signal.SIGCONT)
    first.communicate()
    assert "Another run of this study" in second
    assert first.returncode == 0


def test_a_download_that_keeps_breaking_off(awkward):
    images = awkward.folder / "images"
    archive = zipped({f"study/{path.name}": path.read_bytes() for path in images.iterdir()})
    with serving({"a.zip": archive}, cut_short=4) as server:
        source = {"url": f"{server.url}/a.zip", "checksum": checksum(archive), "path": "study"}
        awkward.configure(images=source)
        assert "could not be downloaded in 4 tries" in awkward.run("plan", fails=True).output
        awkward.run("plan")
    (unpacked,) = awkward.folder.glob("resources/downloads/*/study")
    assert {path.name: path.read_bytes() for path in unpacked.iterdir()} == {
        path.name: path.read_bytes() for path in images.iterdir()
    }


def test_a_full_disk(awkward, as_root, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk], check=True)
    try:
        study = Study(shutil.copytree(DATA / "awkward-study", disk / "study"))
        assert "No space left on device" in study.run(fails=True).output
        done = shards(study)
        subprocess.run(["mount", "-o", "remount,size=200m", disk], check=True)
        study.run(*study.tables)
        assert shards(study).items() >= done.items()
        awkward.run(*awkward.tables)
        study.assert_equals(awkward)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
