"""What a researcher should know of their study before anyone takes part."""

from collections.abc import Iterator

import pandas as pd

from explainee.collect.text import UNFINISHED_CONSENT, Text, is_unfinished
from explainee.config.study import Study
from explainee.statistics.requirements import MIN_CLUSTERS_PER_STRATUM, MIN_IMAGES, MIN_PARTICIPANTS

SMALLEST_SHARE = 0.2


def warnings(study: Study, trials: pd.DataFrame, text: Text) -> Iterator[str]:
    sample, images = study.study_kit.sample, trials["image"].nunique()
    for correct, outcome, few in ((False, "wrong", "mistakes"), (True, "right", "right answers")):
        count = trials["image"][trials["ai_correct"] == correct].nunique()
        if count < max(MIN_CLUSTERS_PER_STRATUM, SMALLEST_SHARE * images):
            yield (
                f"The model gives too few {few} for this design: it is {outcome} on {count:,} of "
                f"{images:,} images. H2 and H3 compare its right and wrong trials, of which the "
                "paper has 30 and 59. Add such images, or choose by `trials.strata`."
            )
    if images < MIN_IMAGES or sample.participants < MIN_PARTICIPANTS:
        yield (
            f"The test of map content needs {MIN_IMAGES} images and {MIN_PARTICIPANTS} "
            f"participants a condition. This study has {images:,} and {sample.participants:,}."
        )
    if is_unfinished(text):
        yield UNFINISHED_CONSENT
    if sample.attention_checks and not study.exclude.attention:
        yield (
            "The attention checks exclude nobody. If they should, declare "
            "`exclude: {attention: {most_failed: 0}}` before you preregister."
        )
