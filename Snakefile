# explainee: what will people conclude from a classifier's saliency maps?
#
# Without `--configfile` this runs the working directory's study.yaml, or else the demo. See
# config/README.md.

from snakemake.utils import min_version

min_version("9.27")


include: "rules/study.smk"
include: "rules/launching.smk"
include: "rules/hooks.smk"
include: "rules/plans.smk"
include: "rules/downloads.smk"


if TEXTS:

    include: "rules/attention.smk"


if STUDY:

    include: "rules/sources.smk"

    if TRAINING:

        include: "rules/training.smk"
    include: "rules/trials.smk"
    include: "rules/saliency.smk"
    include: "rules/drawings.smk"
    include: "rules/analysis.smk"
    include: "rules/report.smk"
    include: "rules/sections.smk"
    include: "rules/compare.smk"
    include: "rules/study_kit.smk"
    include: "rules/targets.smk"


rule all:
    """The report; or, while responses or drawings are still to be collected, trials and maps."""
    default_target: True
    input:
        f"{RESULTS}/provenance.json" if STUDY and not HAS_DATA else f"results/{NAME}/report.html",
        rules.draw_contact_sheet.output if STUDY else [],


rule attention:
    """Whether the attention of text classifiers explains them."""
    input:
        needing(TEXTS, "`attention`, and no images,", TEXTS and f"results/{TEXTS.name}/report.html"),


include: "rules/cleanup.smk"
