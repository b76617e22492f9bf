"""Keep a kit before the workflow replaces it: a host that we cannot see may be serving it."""

import filecmp
from pathlib import Path

from explainee.collect.directories import (
    EARLIER_KITS,
    KEY,
    PLAN,
    STIMULI,
    copy_kit,
    list_built_kits,
)
from explainee.collect.stimuli import NOTES, TRIALS, StimuliDescription, write_stimuli
from explainee.files.atomic import whole
from explainee.files.text import read_json
from explainee.notes import Notes


def retain_kit(kit: Path) -> None:
    """Copy `kit` to `earlier_kits/`, with its stimuli, unless an equal copy is there."""
    if not ((kit / KEY).exists() and (kit / "site").exists()):
        return
    names = [name for name in (KEY, PLAN, "site/index.html") if (kit / name).exists()]
    for earlier in list_built_kits(kit)[:-1]:
        if filecmp.cmpfiles(kit, earlier, names, shallow=False)[0] == names:
            break
    else:
        earlier = copy_kit(kit, kit.parent / EARLIER_KITS)
    if not (earlier / STIMULI).exists():
        _migrate_stimuli(kit.parent, earlier)


def _migrate_stimuli(results: Path, kit: Path) -> None:
    """A kit of format 1 has no stimuli. Add those of the results, if they are the kit's."""
    # Imported here, because the Snakefile imports this module on every run.
    import pandas as pd

    from explainee.collect.preregistration import stimulus_digests
    from explainee.files.arrays import Shards
    from explainee.files.digests import value_digest

    key = read_json(kit / KEY)
    plan = read_json(kit / PLAN) if (kit / PLAN).exists() else {"settings": {}}
    directories = {name: results / "maps" / name for name in plan["settings"].get("shown", ())}
    if not directories or not all(map(Path.is_dir, [results / "frames", *directories.values()])):
        return
    frames = Shards(results / "frames")
    maps = {name: Shards(directory) for name, directory in directories.items()}
    for stage in results.glob(f"work/stages/choose_trials.*/{TRIALS}"):
        trials = pd.read_parquet(stage)
        if not set(trials["image"]) <= set(frames):
            continue
        if value_digest(stimulus_digests(trials, frames, maps)) == key["stimuli"]:
            # Format 1 does not record a kit's explainer options.
            explainers: dict[str, dict[str, object]] = {name: {} for name in maps}
            description = StimuliDescription(
                digest=key["stimuli"], frame=key["frame"], explainers=explainers
            )
            notes = Notes.merged([stage.with_name(NOTES)])
            with whole(kit / STIMULI) as partial:
                write_stimuli(partial, description, stage, notes, results / "frames", directories)
            return
