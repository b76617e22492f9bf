"""Fetch an archive, check it, and unpack it safely."""

import shutil
import tarfile
import tempfile
import zipfile
from pathlib import Path, PurePosixPath
from typing import IO, cast

import pooch
import requests

from explainee.errors import InputError
from explainee.progress import Progress

RETRIES = 3
TIMEOUT_SECONDS = 60
MOST_FILES = 5_000_000
MOST_EXPANSION = 200  # unpacked bytes per byte of archive
ALWAYS_ALLOWED_BYTES = 100_000_000


def download(url: str, checksum: str | None, folder: Path, kept_as: str = "") -> None:
    """Unpack the zip or tar archive at `url` into the new `folder`, or keep it as one file."""
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        source = pooch.create(
            path=scratch,
            base_url="",
            registry={"archive": checksum},
            urls={"archive": url},
            retry_if_failed=RETRIES,
        )
        downloader = pooch.HTTPDownloader(
            progressbar=Progress("bytes"), chunk_size=2**16, timeout=TIMEOUT_SECONDS
        )
        try:
            archive = source.fetch("archive", downloader=downloader)
        except requests.RequestException as error:
            raise InputError(
                f"{url} could not be downloaded in {RETRIES + 1} tries: {error}\n"
                "Check the address and the connection, or name a local folder instead."
            ) from None
        except ValueError as error:
            raise InputError(
                f"{url} does not have the configured checksum. {error}\n"
                "Correct `checksum` only if you trust the file at this address."
            ) from None
        if kept_as:
            Path(archive).rename(folder / kept_as)
            return
        try:
            unpack(Path(archive), folder)
        except (InputError, tarfile.TarError, zipfile.BadZipFile) as error:
            raise InputError(
                f"{url} was not unpacked: {error}. Unpack it yourself and name the local folder."
            ) from None


def unpack(archive: Path, folder: Path) -> None:
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            allowance = _Allowance(archive, folder)
            for member in tar:
                allowance.admit(member.name, member.size)
                if member.isfile():
                    (target := folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                    with target.open("wb") as file:
                        shutil.copyfileobj(cast(IO[bytes], tar.extractfile(member)), file)
                elif not member.isdir():  # tarfile's own filter is missing from Debian 12's Python
                    raise InputError(f"its entry {member.name!r} is a link or a device")
    elif zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            allowance = _Allowance(archive, folder)
            for entry in zipped.infolist():
                allowance.admit(entry.filename, entry.file_size)
            zipped.extractall(folder)
    else:
        raise InputError("it is neither a zip nor a tar archive")


class _Allowance:
    def __init__(self, archive: Path, folder: Path) -> None:
        self.files = MOST_FILES
        self.bytes = max(archive.stat().st_size * MOST_EXPANSION, ALWAYS_ALLOWED_BYTES)
        self.disk = shutil.disk_usage(folder).free

    def admit(self, name: str, size: int) -> None:
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts:
            raise InputError(f"its entry {name!r} points outside the folder")
        self.files, self.bytes, self.disk = self.files - 1, self.bytes - size, self.disk - size
        if self.files < 0 or self.bytes < 0:
            raise InputError(
                f"it has over {MOST_FILES:,} files or expands over {MOST_EXPANSION}-fold"
            )
        if self.disk < 0:
            raise InputError("the disk has no room for it")
