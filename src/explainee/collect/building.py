"""From a study's trials to its site, its key and its JATOS archives."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from explainee.collect.advice import warnings
from explainee.collect.costs import bills
from explainee.collect.jatos import write_jatos
from explainee.collect.key import Key
from explainee.collect.preregistration import analysis_settings, stimulus_digests
from explainee.collect.schedules import DRAWING, schedules
from explainee.collect.site import ListWriter, Stimuli, page_settings, secret_name, write_page
from explainee.collect.text import read_wording
from explainee.config.sources import conditions
from explainee.config.study import Study
from explainee.errors import InputError
from explainee.files.digests import value_digest
from explainee.report.gallery import Arrays
from explainee.stimuli.frame import Frame

DESIGN = ["trial", "digest", "truth", "foil", "ai_correct"]
BUILD_LENGTH = 16


def build_site(
    study: Study,
    trials: pd.DataFrame,
    frames: Arrays,
    maps: Mapping[str, Arrays],
    jspsych: Path,
    site: Path,
    jatos: Mapping[str, Path],
    frame: Frame,
) -> Key:
    """`maps` has each shown explainer's, and `jatos` a path for each task's archive."""
    kit, text = study.study_kit, read_wording(study.study_kit.text)
    arms = dict(zip(conditions(list(maps)).values(), maps.values(), strict=False))
    if len(arms) < len(maps) or {"control", DRAWING} & set(arms):
        raise InputError("Rename the shown explainer that has the name of a condition or a task.")
    asked = min(len(trials), kit.sample.trials_each)
    if (study.exclude.fewest_answers or 0) > asked:
        raise InputError(
            f"A guesser answers {asked:,} trials, so `exclude.fewest_answers` would leave out "
            "everyone. Lower it before you preregister."
        )
    stimuli = Stimuli(trials, frames, arms, value_digest(stimulus_digests(trials, frames, maps)))
    # Whoever could work this out knows every answer already. No map's rounding can change it.
    secret = value_digest([trials.sort_values("trial")[DESIGN].to_dict("list"), frame, study.seed])

    lists = schedules(trials, ["control", *arms], kit.sample, study.seed)
    key = Key(
        name=study.name,
        stimuli=stimuli.digest,
        build=value_digest([stimuli.digest, analysis_settings(study), kit.sample])[:BUILD_LENGTH],
        frame=frame,
        sizes={row["trial"]: (row["width"], row["height"]) for row in trials.to_dict("records")},
        drawers_task=secret_name(secret, DRAWING),
        completion=kit.completion,
        warnings=list(warnings(study, trials, text)),
        lists=ListWriter(site, stimuli, text, secret).write(lists),
    )
    costs = bills(len(trials), 1 + len(arms), kit.sample, kit.pay)
    settings = page_settings(study.name, text, frame.size, {n: b.minutes for n, b in costs.items()})
    write_page(site, settings, jspsych)
    for task, path in jatos.items():
        write_jatos(path, site, key, settings, task)
    return key
