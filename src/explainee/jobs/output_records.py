"""What each job wrote under a fixed name, and from what.

Content-named stages and shards need no record: they are current exactly when they exist.
"""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from explainee.files.atomic import whole
from explainee.files.digests import file_digest, value_digest

RECORDS = ".written"
CONTENT_NAMED = ("stages", "shards", "manifests", "user_reads")  # in `work/`
SNAKEMAKE_TIMESTAMP = ".snakemake_timestamp"


class OutputRecord(NamedTuple):
    output: str
    rule: str  # empty for a command that is no rule
    wildcards: dict[str, str]
    settings_digest: str
    inputs: dict[str, str]  # the digest of each input's recorded files, or ""
    files: dict[str, str]  # the digest of the output, or of each file in it


def has_fixed_name(path: Path) -> bool:
    is_content_named = path.parts[2:3] == ("work",) and path.parts[3] in CONTENT_NAMED
    return path.parts[0] == "results" and not is_content_named


def list_files(output: Path) -> list[Path]:
    if not output.is_dir() or output.is_symlink():
        return [output] if output.exists(follow_symlinks=False) else []
    paths = (parent / name for parent, _, names in output.walk() for name in names)
    return sorted(path for path in paths if path.name != SNAKEMAKE_TIMESTAMP)


def get_record_path(output: Path) -> Path:
    return Path(*output.parts[:2], RECORDS, f"{value_digest(output)[:32]}.json")


def read_record(path: Path) -> OutputRecord:
    return OutputRecord(**json.loads(path.read_bytes()))


def record_outputs(
    partials: Mapping[Path, Path],
    rule: str,
    wildcards: dict[str, str],
    settings: str,
    inputs: Iterable[Path],
) -> None:
    """`partials` has the hidden path at which each output has been written.

    Call this before the outputs appear, so that a kill leaves none without its record.
    """
    partials = {output: partial for output, partial in partials.items() if has_fixed_name(output)}
    if not partials:
        return
    input_digests = {}
    for path in inputs:
        if not has_fixed_name(path):
            if path.parts[2:4] == ("work", "stages"):
                input_digests[str(path)] = ""
        elif (record_path := get_record_path(path)).exists():
            input_digests[str(path)] = value_digest(read_record(record_path).files)
    for output, partial in partials.items():
        files = {
            str(output / file.relative_to(partial)): file_digest(file)
            for file in list_files(partial)
        }
        record = OutputRecord(
            str(output), rule, wildcards, value_digest(settings), input_digests, files
        )
        with whole(get_record_path(output)) as record_file:
            record_file.write_text(json.dumps(record._asdict()), encoding="utf-8")
