# Models that the study trains itself.

TRAINED = {stage.key: stage for stage in (*TRAINING.models.values(), *TRAINING.marked.values())}


rule split_images:
    input:
        downloads=downloads(),
    output:
        table=TRAINING.examples / "examples.parquet",
        pixels=TRAINING.examples / "pixels.npy",
        test=TRAINING.examples / "test.csv",
        notes=TRAINING.examples / "notes.json",
    log:
        f"{LOGS}/split_images.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **staged(TRAINING.examples),
    shell:
        LAUNCH


rule fetch_backbone:
    output:
        weights=f"{WORK}/stages/fetch_backbone.{{key}}/weights.safetensors",
    log:
        f"{LOGS}/fetch_backbone/{{key}}.log",
    localrule: True
    conda:
        "../envs/training.yaml"
    params:
        **launch("fetch_backbone", lambda wildcards: TRAINING.backbones[wildcards.key].settings),
    shell:
        LAUNCH


rule train_model:
    input:
        unpack(training_needs),
        examples=fixed(TRAINING.examples, "examples.parquet"),
    output:
        card=f"{WORK}/stages/train_model.{{key}}/card.json",
        weights=f"{WORK}/stages/train_model.{{key}}/weights.safetensors",
        scores=f"{WORK}/stages/train_model.{{key}}/scores.npy",
        notes=f"{WORK}/stages/train_model.{{key}}/notes.json",
    log:
        f"{LOGS}/train_model/{{key}}.log",
    conda:
        "../envs/training.yaml"
    threads: lambda w: 4 if TRAINED[w.key].settings["recipe"]["kind"] == "style" else 1
    resources:
        **doubling(minutes=60),
    params:
        **launch("train_model", lambda w: TRAINED[w.key].settings, device=STUDY.device),
    shell:
        LAUNCH


rule publish_model:
    input:
        files=lambda w: [
            TRAINING.models[w.model] / name for name in ("card.json", "weights.safetensors")
        ],
    output:
        directory=directory(f"{RESULTS}/models/{{model}}"),
    log:
        f"{LOGS}/publish_model/{{model}}.log",
    wildcard_constraints:
        model=one_of(TRAINING.models),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **launch("publish_copy"),
    shell:
        LAUNCH
