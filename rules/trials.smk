# From images to trials, and the images in their frame.


checkpoint list_candidates:
    input:
        card=fixed(STAGES.model, "card.json"),
        weights=fixed(STAGES.model, "weights.safetensors"),
        scenes=fixed(STAGES.scenes, "images"),
        held_out=fixed(TRAINING and TRAINING.examples, "test.csv"),
        downloads=downloads(),
    output:
        trials=STAGES.candidates / "trials.parquet",
        notes=STAGES.candidates / "notes.json",
        plan=STAGES.candidates / "plan.json",
    log:
        f"{LOGS}/list_candidates.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **staged(STAGES.candidates),
    message:
        "List the images. Which shards must be classified or explained is not known until then."
    shell:
        LAUNCH


rule classify_images:
    input:
        manifest=ancient(manifest_path("predictions")),
    output:
        predictions=f"{WORK}/shards/predictions/{{shard}}.parquet",
    log:
        f"{LOGS}/classify_images/{{shard}}.log",
    conda:
        "../envs/network.yaml"
    threads: shared_cores(prediction_manifest)
    resources:
        **estimated(prediction_manifest),
    params:
        **launch("classify_images", device=STUDY.device),
    shell:
        LAUNCH


checkpoint choose_trials:
    input:
        candidates=fixed(STAGES.candidates, "trials.parquet"),
        card=fixed(STAGES.model, "card.json"),
        predictions=prediction_shards,
    output:
        trials=STAGES.trials / "trials.parquet",
        notes=STAGES.trials / "notes.json",
        plan=STAGES.trials / "plan.json",
    log:
        f"{LOGS}/choose_trials.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **staged(STAGES.trials),
    message:
        "Settle the trials. Which shards must be explained is not known until then."
    shell:
        LAUNCH


rule write_design:
    input:
        trials=STAGES.trials / "trials.parquet",
        records=RECORDS,
    output:
        design=f"{RESULTS}/tables/design.csv",
    log:
        f"{LOGS}/write_design.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **tracked("write_design"),
    shell:
        LAUNCH


rule frame_images:
    input:
        manifest=ancient(manifest_path("frames")),
    output:
        frames=f"{WORK}/shards/frames/{{shard}}.npz",
    log:
        f"{LOGS}/frame_images/{{shard}}.log",
    priority: 1  # a damaged image should stop the run before the network starts
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **launch("frame_images"),
    shell:
        LAUNCH


# While a rule's checkpoint is pending, Snakemake checks neither its params nor its inputs, and
# would leave a stale folder published. This rule has no checkpoint, so its change is noticed.
rule mark_stage:
    input:
        RECORDS,
    output:
        f"{WORK}/published/{{family}}",
    log:
        f"{LOGS}/mark_stage/{{family}}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        key=lambda wildcards: STAGES.published[wildcards.family].key,
    shell:
        "echo {params.key} | tee {log:q} >{output:q}"


rule publish_frames:
    input:
        shards=lambda wildcards: planned(checkpoints.choose_trials, "frames"),
        stage=f"{WORK}/published/frames",
    output:
        folder=directory(f"{RESULTS}/frames"),
    log:
        f"{LOGS}/publish_frames.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **launch("publish_shards", lambda wildcards: {"stage": STAGES.trials.key}),
    shell:
        LAUNCH
