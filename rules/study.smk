# Read the configuration. It is of images (STUDY) or of texts (TEXTS).

import re
import sys
from pathlib import Path

from explainee.collect.collection import find_collection, find_plan
from explainee.config.study import Study
from explainee.config.reading import read_config, read_study
from explainee.errors import InputError
from explainee.jobs.runs import Runs
from explainee.jobs.stages import Layout
from explainee.jobs.study_stages import StudyStages
from explainee.jobs.text_stages import TextStages
from explainee.theory.variants import VARIANTS

ROOT = Path(workflow.current_basedir.get_path_or_uri(secret_free=True)).parent
STUDY = TEXTS = None
DOWNLOADS = {}
# On a node, these rules find their work by its stage's name, which takes the inputs' digests.
# Snakemake names the job's rule among its arguments, and nowhere that can be read this early.
WATCH = workflow.is_main_process or not {"train_model", "make_section"}.isdisjoint(sys.argv)

try:
    # Ours are not a `configfile:`, because Snakemake would merge them into the user's study.
    files = [Path(file) for file in workflow.configfiles]
    configs = [config]
    if not files and Path("study.yaml").is_file():
        files = [Path("study.yaml")]
        configs = [read_config(files[0]) | config]
    elif not files and not config:
        configs = [read_config(ROOT / f"config/{name}.yaml") for name in ("demo", "attention")]

    for study in (read_study(one, files) for one in configs):
        if isinstance(study, Study):
            STUDY, RESULTS = study, f"results/{study.name}"
            WORK, LOGS = f"{RESULTS}/work", f"{RESULTS}/logs"
            HAS_DATA = bool(study.responses and study.drawings)
            LAYOUT = Layout(Path(RESULTS), ROOT / "scripts")
            COLLECTION = find_collection(study) if WATCH else None
            STAGES = StudyStages(study, LAYOUT, WATCH, COLLECTION)
            SHOWN = STAGES.shown.names or list(study.explainers)[:1]
            TRAINING = STAGES.training
            PLAN = find_plan(study, COLLECTION) if HAS_DATA else None
            DOWNLOADS |= STAGES.downloads
        else:
            TEXTS, TEXT_LAYOUT = study, Layout(Path("results", study.name), ROOT / "scripts")
            TEXT_STAGES = TextStages(study, TEXT_LAYOUT)
            DOWNLOADS |= TEXT_STAGES.downloads
except InputError as error:
    outdated = "\nNothing ran, so all results, such as report.html, are from an earlier run."
    sys.exit(f"{error}{outdated if any(Path().glob('results/*/*.html')) else ''}")

NAME = (STUDY or TEXTS).name
RUNS = Runs(NAME)
RECORDS = RUNS.records
if workflow.is_main_process:
    RUNS.check_records()


wildcard_constraints:
    shard=r"shard-\w+\.\w+",
    precision=r"precision\.\w+",
    explainer="|".join(map(re.escape, STUDY.explainers if STUDY else ())),
