# Before Snakemake looks at any file: remove outdated results, and keep what a user made.
# This file comes last, because it needs every rule.

from types import SimpleNamespace

from explainee.collect.earlier_kits import retain_kit
from explainee.jobs.cleanup import KEPT, ResultsCleaner


def get_settings(record):
    if not workflow.is_rule(record.rule):
        return None
    producer = workflow.get_rule(record.rule)
    if not producer.is_producer(record.output):
        return None
    return producer.params.settings(SimpleNamespace(**record.wildcards))


def is_output(path):
    return any(candidate.is_producer(str(path)) for candidate in workflow.rules)


def list_cleaners():
    if TEXTS:
        inputs = [TEXTS.attention.texts] if isinstance(TEXTS.attention.texts, Path) else []
        yield ResultsCleaner(
            Path(TEXT_RESULTS), TEXT_LAYOUT.stage_names, get_settings, is_output, inputs
        )
    if STUDY:
        frozen = [KIT / f"preregistration.{suffix}" for suffix in ("md", "json") if IS_FROZEN]
        yield ResultsCleaner(
            Path(RESULTS), LAYOUT.stage_names, get_settings, is_output, STAGES.named_inputs, frozen
        )


KEPT_COPIES = []


def clean_results():
    """Name every kept file each time, since the first notice scrolls away during a run."""
    for cleaner in CLEANERS:
        KEPT_COPIES.extend(cleaner.clean())
    if KEPT_COPIES:
        names = ", ".join(map(str, KEPT_COPIES[:3])) + (", ..." if len(KEPT_COPIES) > 3 else "")
        logger.warning(
            "Some files among the results were edited, or were not written by this version. A run "
            f"can replace those, so it has copied them to `{KEPT}`: {names}"
        )


if workflow.is_main_process:
    CLEANERS = list(list_cleaners())
    try:
        for cleaner in CLEANERS:
            cleaner.check_inputs()
    except InputError as error:
        sys.exit(str(error))
    if not workflow.output_settings.dryrun and RUNS.acquire():
        if STUDY:
            retain_kit(KIT)
        clean_results()
