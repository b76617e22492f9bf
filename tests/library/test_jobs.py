"""What decides whether a result is stale, and what a job may ask for."""

import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explainee.errors import InputError
from explainee.files import digests
from explainee.files.arrays import Shards, read_about, write_maps
from explainee.files.atomic import whole
from explainee.jobs import resources
from explainee.jobs.code import code_digest
from explainee.jobs.runs import Runs, join_run
from explainee.jobs.shards import split

SCRIPT = "LIMIT = 3\n\ndef main(job):\n    return min(job, LIMIT)\n"


@given(st.integers(1, 300), st.integers(1, 40), st.text(min_size=4, alphabet="abc"))
def test_one_more_name_touches_one_shard(count, most, extra):
    names = list(map(str, range(count)))
    before, after = split(names, most), split([extra, *names[::-1]], most)
    assert sorted(name for shard in after.values() for name in shard) == sorted([*names, extra])
    assert max(map(len, after.values())) <= most
    assert sum(after.get(label) != shard for label, shard in before.items()) <= 1


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("3", "3  # why", False),
        ("(job):", '(job: int) -> int:\n    """Words."""', False),
        ("3", "4", True),
        ("min(", "max(", True),
    ],
)
def test_only_behaviour_changes_a_code_digest(tmp_path, old, new, matters):
    found = []
    for folder, text in (("a", SCRIPT), ("b", SCRIPT.replace(old, new))):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "script.py").write_text(text)
        found.append(code_digest(tmp_path / folder / "script.py"))
    assert (found[0] != found[1]) == matters


def test_a_remembered_digest_notices_new_bytes_of_the_same_size_and_date(here, monkeypatch):
    monkeypatch.setattr(digests, "SETTLING_NS", -1)
    path = Path("image")
    path.write_bytes(b"abc")
    first, before = digests.file_digests([path])[path], path.stat()
    assert first.startswith("ba7816bf")  # the standard's own example
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(b"abd")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert digests.file_digests([path])[path] != first
    with pytest.raises(InputError, match="changed while the workflow ran"):
        digests.unchanged(path, first)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(OSError, match="full"), whole(tmp_path / "out") as partial:
        partial.write_text("half")
        raise OSError("full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_shard_is_a_versioned_npz_file_that_flags_constant_maps(tmp_path):
    maps = {"cats/a.b": np.eye(2, dtype=np.float32), "file": np.zeros((2, 2), np.float32)}
    write_maps(tmp_path / "shard.npz", maps.items(), {})
    for stored in (np.load(tmp_path / "shard.npz"), Shards(tmp_path)):
        np.testing.assert_equal(dict(stored), maps)
    assert read_about(tmp_path / "shard.npz") == {
        "format": 1,
        "constant": {"count": 1, "first": ["file"]},
    }


def test_requests_follow_the_shard_and_double_on_retry(tmp_path):
    (tmp_path / "weights").touch()
    frame = {"width": 224, "height": 224}
    shard = {"weights": tmp_path / "weights", "frame": frame, "trials": [{}] * 24, "passes": 1000}
    assert [resources.minutes(shard, attempt, on_gpu=True) for attempt in (1, 2, 3)] == [7, 14, 28]
    assert resources.minutes(shard, 1, on_gpu=False) == 105
    assert [resources.memory_mb(shard, attempt) for attempt in (1, 2)] == [2902, 5803]


def test_a_job_left_by_a_dead_run_keeps_new_runs_out_until_it_ends(here):
    runs = Runs("study")
    with join_run(runs.lock):
        assert not runs.acquire()
    with pytest.raises(InputError, match="still at work"):
        runs.start()
    assert runs.acquire() and Runs("another").acquire()
    runs.start()
