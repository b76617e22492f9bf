"""The regions of an annotation tool's files, matched to a study's images."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image

from explainee.config.sources import Regions
from explainee.errors import InputError, Problems, quoted
from explainee.exports.records import File, public_files
from explainee.files.digests import files_digest
from explainee.notes import Exclusion, Notes, tally_text
from explainee.regions.formats.listing import ANNOTATIONS
from explainee.regions.formats.region import Reading, Region
from explainee.stimuli.classes import plain

# What reading a structure of another shape than the expected one raises.
MISSHAPEN = LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError
NOT_IN_THE_STUDY = "its image is not in the study"


def use_regions(
    source: Regions,
    find: Callable[[str], str | None],
    use: Callable[[File, Region], str],
    notes: Notes,
    problems: Problems,
) -> None:
    """Give `use` each region, with the study's name for its image and its translated label.

    It returns a reason for leaving the region out, if there is one.
    """
    paths = source.files()
    notes.inputs[source.public_name] = files_digest(source.file, paths)
    labels = source.values.get("label", {})
    meant = {plain(given): label for given, label in labels.items()}

    def find_image(name: str) -> str | None:
        try:
            return find(name)
        except InputError:  # it could be several
            return None

    def use_first_label(file: File, region: Region) -> str:
        reason = "it has no class"
        for label in filter(str.strip, (region.label, *region.fallback_labels)):
            translated = meant.get(plain(label), label.strip())
            if not (reason := use(file, region._replace(label=translated))):
                break
        return reason

    reading = Reading(
        source.file,
        source.codec,
        source.pattern,
        source.attribute,
        labels,
        source.inside,
        find_image,
    )
    left_out, used = Counter[tuple[str, str]](), 0
    for file in public_files(source, paths):
        spellings: dict[str, str] = {}
        with problems.gathering(), _blamed(file.path, "", source.format):
            for region in ANNOTATIONS[source.format].read(file.path, reading):
                with problems.gathering(), _blamed(file.path, region.entry, source.format):
                    reason, image = region.unusable, region.trial or find(region.image)
                    if not reason and image:
                        _check_spelling(spellings, image, region, source.format)
                        reason = use_first_label(file, region._replace(image=image))
                        used += not reason
                    if reason or not image:
                        # A mask's label is part of its path, which could name a drawer.
                        told = region.label if image and source.format != "masks" else ""
                        left_out[reason or NOT_IN_THE_STUDY, told] += 1
    found = [
        Exclusion(unit="region", item=label, reason=reason, file=source.public_name, count=count)
        for (reason, label), count in left_out.items()
    ]
    notes.exclusions += found
    if not used and not problems:
        why = "; ".join(tally_text(found))
        problems.add(
            f"{source.file}: it has no region for this study. Left out: {why or 'nothing'}. Check "
            "the names of its images, and translate its classes under `values.label`."
        )


def _check_spelling(spellings: dict[str, str], image: str, region: Region, format_: str) -> None:
    """`train/1.jpg` and `val/1.jpg` are not both the study's `1.jpg`."""
    first = spellings.setdefault(image, region.image)
    if first != region.image and format_ != "label_studio":  # which renames each upload
        raise InputError(
            f"{quoted(first)} and {quoted(region.image)} could both be the study's {image}. "
            "Remove the other"
        )


@contextmanager
def _blamed(path: Path, entry: str, format_: str) -> Iterator[None]:
    place = f"{path}, {entry}" if entry else str(path)
    try:
        yield
    except InputError as error:
        if str(error).endswith("."):  # it has its place already
            raise
        raise InputError(f"{place}: {error}.") from None
    except (*MISSHAPEN, OSError, SyntaxError, Image.DecompressionBombError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else quoted(str(error))
        raise InputError(
            f"{place}: this is not as {format_} writes it ({fault}). Check `format`, or export "
            "it again."
        ) from None
