# What happens before the first job and after the last.

from snakemake.logging import ColorizingTextHandler

from explainee.files.atomic import remove

RESULT_OF = {
    "all": "report.html",
    "maps": "figures/contact_sheet.png",
    "compare": "compare.html",
    "study_kit": "study_kit/plan.html",
    "archive": "archive.zip",
    "black_box": "black_box",
    "embeddings": "figures/embeddings.png",
    "layers": "figures/layers.png",
    "generator": "generator.html",
}


def closing_words(results, targets):
    if "all" in targets and not HAS_DATA:
        yield "The report needs `responses` and `drawings` in the configuration."
    if "study_kit" in targets and IS_FROZEN:
        yield "There are answers or a registered plan, so the preregistration stays as it was."
    paths = [results / name for target, name in RESULT_OF.items() if target in targets]
    for path in [*filter(Path.exists, paths)] or [results]:
        yield f"See {path}"


def is_news(record):
    """A job that has left its own account of a fault needs no echo of its command."""
    said = f"{record.msg} {getattr(record, 'shellcmd', '')}"
    return not any(fault.name in said for fault in RUNS.faults.iterdir())


onstart:
    try:
        RUNS.start()
    except InputError as error:
        sys.exit(str(error))
    remove(RUNS.faults)
    RUNS.faults.mkdir(parents=True)
    for handler in logger.handlers:
        if isinstance(handler, ColorizingTextHandler):
            handler.addFilter(is_news)
    if WARM:
        WARM.start(LAUNCHER)


onsuccess:
    RUNS.finish()
    clean_results()  # a forced job can outdate the results of another target
    if TEXTS:
        TEXT_LAYOUT.tidy()
    if not STUDY or "attention" in workflow.dag_settings.targets:
        logger.info(f"See {Path(TEXT_RESULTS, 'report.html').resolve()}")
    else:
        LAYOUT.tidy()
        for line in closing_words(
            Path(RESULTS).resolve(), workflow.dag_settings.targets or ["all"]
        ):
            logger.info(line)


onerror:
    clean_results()
    faults = {path.read_text(encoding="utf-8") for path in RUNS.faults.iterdir()}
    for fault in sorted(filter(None, faults)):
        print(f"\n{fault}\n", file=sys.stderr)
