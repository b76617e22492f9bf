"""Names of files and columns, as other programs and people write them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote

from explainee.errors import InputError, quoted

PLACEHOLDER = re.compile(r"\{(\w+)\}")
SPACES = str.maketrans("_-\xa0", "   ")
LONGEST_NAME, LONGEST_PATH = 500, 4096
UPLOAD_PREFIX = re.compile(r"^(.*/)?[0-9a-f]{8}-(?=[^/]*$)")  # Label Studio's
DUPLICATE_SUFFIX = re.compile(r"_(?=\w*[A-Z])[a-zA-Z0-9]{7}$")  # Label Studio's, for a taken name
ROBOFLOW_NAME = re.compile(r"(.+?)(_(jpe?g|png|webp|bmp|tiff?|gif))*\.rf\.\w{16,}\.\w+", re.I)
# Zero-width and direction marks, which copying from a page or a PDF brings along.
INVISIBLE = r"\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff"
QUERY = re.compile(r"(\.\w{3,4})\?.*")
IGNORED_PREFIXES = (".", "~$", "__MACOSX", "__pycache__")


def folded(text: str) -> str:
    """Return the form in which ids are compared: without case, and with plain single spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", re.sub(f"[{INVISIBLE}]", "", text))
    return " ".join(text.casefold().split())


def column_key(name: str) -> str:
    """The form in which the names of columns are compared."""
    return re.sub(r"[ _-]+", "_", folded(name))


def file_name(text: str) -> str:
    """Any text as the name of one file, in percent-encoding."""
    return re.sub(r"^\.", "%2E", quote(text, safe=" "))


def files_in(source: Path, suffixes: Collection[str]) -> list[Path]:
    """The file itself, or those in and below a folder, with `9` before `10`."""
    if not source.is_dir():
        return [source]
    paths = [path for path in walk_files(source) if path.suffix.lower() in suffixes]
    return sorted(paths, key=lambda p: (re.sub(r"\d+", lambda n: n[0].zfill(30), str(p)), p))


def walk_files(directory: Path) -> Iterator[Path]:
    """Yield the files in and below a directory, through links, except hidden and temporary ones."""
    visited = set()
    for parent, children, names in directory.walk(follow_symlinks=True):
        if (real := parent.resolve()) in visited:
            children.clear()
            continue
        visited.add(real)
        children[:] = sorted(name for name in children if not name.startswith(IGNORED_PREFIXES))
        for path in (
            parent / name for name in sorted(names) if not name.startswith(IGNORED_PREFIXES)
        ):
            if not path.exists():
                raise InputError(
                    f"{path} is a link to {path.readlink()}, which does not exist. Restore or "
                    "remove it."
                )
            yield path


def _loosely(text: str) -> str:
    return text.casefold().translate(SPACES)


def fillings(pattern: str, text: str) -> Iterator[dict[str, str]]:
    """Every way to read `text` as a pattern such as `{trial}_rt`, the longest first part first."""

    def fill(parts: list[str], rest: str) -> Iterator[dict[str, str]]:
        literal, *others = parts
        if _loosely(rest[: len(literal)]) != _loosely(literal):
            return
        rest = rest[len(literal) :]
        if not others and not rest:
            yield {}
        for end in range(len(rest), 0, -1) if others else ():
            yield from ({others[0]: rest[:end]} | more for more in fill(others[1:], rest[end:]))

    if len(text) <= LONGEST_NAME:
        yield from fill(PLACEHOLDER.split(pattern), text)


def _list_words(stem: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", folded(stem)))


class ImageNames:
    """Finds the image that a path or address means.

    The two match when one is the end of the other, whatever their letter case. A suffix counts
    only between images that differ by nothing else.
    """

    def __init__(self, names: Iterable[str], suffixes: Collection[str]) -> None:
        self._names, self._suffixes = set(names), suffixes
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for name in self._names:
            self._by_stem[self._parts(name)[-1]].append(name)

    def find(self, written: str) -> str | None:
        path = written[-LONGEST_PATH:].replace("\\", "/")
        address = QUERY.sub(r"\1", unquote(path)).replace("?d=", "")
        for spelling in dict.fromkeys([path, address, UPLOAD_PREFIX.sub("", address)]):
            if spelling in self._names:
                return spelling
            if found := self._closest(spelling):
                if len(found) > 1:
                    raise InputError(
                        f"{quoted(written)} could be {' or '.join(sorted(found)[:3])}. "
                        "Give its whole path"
                    )
                return found[0]
        return self._find_renamed(written, address)

    def _find_renamed(self, written: str, address: str) -> str | None:
        """Match a file name whose punctuation Roboflow or Label Studio rewrote on upload."""
        name = address.rpartition("/")[2]
        if roboflow := ROBOFLOW_NAME.fullmatch(name):
            stems = [roboflow[1]]
        elif UPLOAD_PREFIX.match(name) or "/upload/" in address:
            stem = PurePosixPath(UPLOAD_PREFIX.sub("", name)).stem
            stems = [stem, DUPLICATE_SUFFIX.sub("", stem)]
        else:
            return None
        for stem in stems:
            matches = self._by_stem.get(folded(stem)) or self._by_words.get(_list_words(stem), [])
            if len(matches) > 1:
                raise InputError(
                    f"{quoted(written)} could be {' or '.join(sorted(matches)[:3])}. Give its "
                    "original path"
                )
            if matches:
                return matches[0]
        return None

    @cached_property
    def _by_words(self) -> dict[tuple[str, ...], list[str]]:
        """Roboflow replaces special characters, and Label Studio deletes most of them."""
        names: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for stem, originals in self._by_stem.items():
            for words in {_list_words(stem), _list_words(re.sub(r"[^-\w. ]", "", stem))} - {()}:
                names[words] += originals
        return names

    def _closest(self, path: str) -> list[str]:
        parts, ranks = self._parts(path), {}
        for name in self._by_stem.get(parts[-1], ()):
            own = self._parts(name)
            shared = min(len(own), len(parts))
            if own[-shared:] == parts[-shared:]:
                same_suffix = folded(name.rpartition(".")[2]) == folded(path.rpartition(".")[2])
                ranks[name] = shared, len(own) == shared, same_suffix
        best = max(ranks.values(), default=None)
        return [name for name, rank in ranks.items() if rank == best]

    def _parts(self, name: str) -> tuple[str, ...]:
        stem, dot, suffix = (name := folded(name)).rpartition(".")
        bare = stem if dot + suffix in self._suffixes else name
        return PurePosixPath(bare.lstrip("/")).parts or ("",)
