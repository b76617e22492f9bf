# Input and resource functions: which shards a checkpoint has planned, and what they need.

from explainee.jobs import resources as estimates
from explainee.files.text import read_json

MOST_THREADS = 8


def fixed(stage, name):
    """A stage's file never changes under its name, so its date means nothing."""
    return ancient(stage / name) if stage else []


def downloads():
    return [ancient(str(source.folder)) for source in STAGES.downloads.values()]


def manifest_path(family, shard="{shard}"):
    return f"{WORK}/manifests/{family}/{shard}.json"


def planned(checkpoint, family, suffix=".npz", **wildcards):
    plan = checkpoint.get(**wildcards).output.plan
    return [f"{WORK}/shards/{family}/{shard}{suffix}" for shard in read_json(plan)]


def after_checks(shards, *others):
    """Hold back work that is still to do until the user's tables have been read without fault.

    An input would do that too, but would make the shards depend on those tables. A dry run holds
    nothing back, so that it lists the work.
    """
    if not workflow.dryrun and not all(map(os.path.exists, shards)):
        if STAGES.responses:
            checkpoints.read_responses.get()
        if STAGES.drawings:
            checkpoints.read_drawings.get()
        for stage in others:
            checkpoints.plan_maps.get(key=stage.key)
    return shards


def prediction_shards(wildcards):
    shards = planned(checkpoints.list_candidates, "predictions", ".parquet")
    return ancient(after_checks(shards) if STAGES.listed is STAGES.candidates else shards)


def map_shards(wildcards):
    name = wildcards.explainer
    shards = planned(checkpoints.plan_maps, f"maps/{name}", key=STAGES.maps[name].key)
    return after_checks(shards, *STAGES.maps.values())  # planning reads the imported maps


def map_manifest(wildcards):
    shard = wildcards.get("shard") or wildcards.precision
    return manifest_path(f"maps/{wildcards.explainer}", shard)


def audit_manifest(wildcards):
    return manifest_path("audits", wildcards.shard)


def audit_sources(wildcards):
    sources = read_json(audit_manifest(wildcards))["sources"]
    return [ancient(f"{WORK}/shards/{kind}/{one}.npz") for kind in sources for one in sources[kind]]


def prediction_manifest(wildcards):
    return manifest_path("predictions", wildcards.shard)


def map_ingredients(wildcards):
    manifest = read_json(map_manifest(wildcards))
    decision = manifest.get("precision")
    precision = f"{WORK}/shards/maps/{wildcards.explainer}/{decision}.json"
    return {
        "frames": ancient(f"{WORK}/shards/frames/{manifest['frames']}.npz"),
        "precision": ancient(precision) if decision else [],
    }


def probed_model(wildcards):
    return ancient(f"{BY_KEY[wildcards.key].settings['model']}/model")


def probe_shards(wildcards):
    plans = [checkpoints.plan_probes.get(key=stage.key).output.plan for stage in TEXT_STAGES.probes]
    return [ancient(f"{Path(plan).parent}/{n}.parquet") for plan in plans for n in read_json(plan)]


def section_files(names):
    """What is published of these sections, with the trained models that they show."""
    models = SECTIONS["classifiers"].stage.settings["models"] if "classifiers" in names else []
    files = [f"{folder}/{name}.{form}" for name in names for form, folder in SECTION_FILES.items()]
    return [f"{RESULTS}/{file}" for file in (*files, *(f"models/{name}" for name in models))]


def training_needs(wildcards):
    return {
        kind: fixed(one, "weights.safetensors")
        for kind, one in TRAINING.needs[wildcards.key].items()
    }


def estimated(manifest):
    """Resources of a job that runs the network. Only a cluster's profile adds a GPU."""
    on_gpu = STUDY.device != "cpu"
    return {
        "mem_mb": lambda w, attempt: estimates.memory_mb(read_json(manifest(w)), attempt),
        "runtime": lambda w, attempt: estimates.minutes(read_json(manifest(w)), attempt, on_gpu),
    }


def doubling(minutes):
    """For a job without a manifest to estimate from. Each retry asks for twice as much."""
    return {
        "mem_mb": lambda wildcards, attempt: 4000 * 2 ** (attempt - 1),
        "runtime": lambda wildcards, attempt: minutes * 2 ** (attempt - 1),
    }


def shared_cores(manifest):
    """One thread a job runs fastest, unless there are too few shards to fill the cores."""

    def threads(wildcards):
        cores = workflow.resource_settings.cores or 1
        return max(1, min(MOST_THREADS, cores // read_json(manifest(wildcards))["shards"]))

    return threads


def needing(met, keys, files):
    def inputs(wildcards):
        if not met:
            sys.exit(f"This target needs {keys} in the configuration.")
        return files

    return inputs


def require_unchanged_stimuli(wildcards):
    if changed := STAGES.changed_sources:
        sys.exit(
            f"The {' and '.join(changed)} have changed, but {COLLECTION.directory} has answers to "
            "the earlier ones, or is being served. Undo the change, or give a new study its own "
            "`name`. If those answers were a trial run, move that directory away."
        )
    return []


def explainers_of(kind):
    """Those whose maps are stored with the answers are never made again."""
    names = (name for name, method in STUDY.explainers.items() if isinstance(method, kind))
    return one_of(name for name in names if name not in STAGES.stored_explainers)


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"
