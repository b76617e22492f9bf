import io
import random
import tarfile
import time

import pytest
from archives import checksum, serving, zipped

from explainee import progress
from explainee.errors import InputError
from explainee.files.download import download


def tarred(name, link=""):
    buffer, member = io.BytesIO(), tarfile.TarInfo(name)
    member.type, member.linkname = tarfile.SYMTYPE if link else tarfile.REGTYPE, link
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(member)
    return buffer.getvalue()


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)

    def fetch(content, expected=None, cut_short=0):
        with serving({"a": content}, cut_short) as server:
            download(f"{server.url}/a", expected or checksum(content), tmp_path / "out")
        files = [path for path in tmp_path.rglob("*") if path.is_file()]
        return [path.relative_to(tmp_path).as_posix() for path in files], len(server.requests)

    return fetch


@pytest.mark.parametrize(
    "archive", [zipped({"x/a.jpg": "."}), tarred("x/a.jpg")], ids=["zip", "tar"]
)
def test_a_truncated_download_is_tried_again(fetch, archive):
    assert fetch(archive, cut_short=2) == (["out/x/a.jpg"], 3)


def test_a_slow_download_shows_progress(fetch, monkeypatch, caplog):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    with caplog.at_level("INFO", "explainee"):
        fetch(zipped({"noise": random.Random(0).randbytes(100_000)}))
    assert caplog.messages[0].startswith("65,536 of 100,")


def test_a_wrong_checksum_names_both_digests(fetch, tmp_path):
    archive = zipped({"a.jpg": "."})
    with pytest.raises(InputError, match=f"configured checksum.*0{{64}}.*{checksum(archive)[7:]}"):
        fetch(archive, "sha256:" + "0" * 64)
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"", "could not be downloaded in 4 tries: 404"),
        (lambda: b"<html>Sign in</html>", "neither a zip nor a tar"),
        (lambda: zipped({"../outside": "."}), "points outside"),
        (lambda: tarred("../outside"), "points outside"),
        (lambda: tarred("link", link="../outside"), "is a link"),
        (lambda: zipped({"zeros": bytes(101_000_000)}), "expands over 200-fold"),
    ],
)
def test_what_is_not_a_safe_archive_is_refused(fetch, tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        fetch(content())
    assert [path.name for path in tmp_path.rglob("*")] == ["out"]
