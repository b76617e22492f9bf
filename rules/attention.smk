# The target `attention`: train the text classifiers, and test whether their attention explains.

TEXT_RESULTS = f"results/{TEXTS.name}"
TEXT_WORK, TEXT_LOGS = f"{TEXT_RESULTS}/work/stages", f"{TEXT_RESULTS}/logs"
BY_KEY = {stage.key: stage for stage in (*TEXT_STAGES.trained, *TEXT_STAGES.probes)}
TEXT_TABLES = ("correlations", "differences", "counterfactuals", "classifiers", "sentences")
TEXT_TABLE = fixed(TEXT_STAGES.texts, "texts.parquet")


rule read_texts:
    input:
        downloads=[ancient(str(source.folder)) for source in TEXT_STAGES.downloads.values()],
    output:
        texts=TEXT_STAGES.texts / "texts.parquet",
        vocabulary=TEXT_STAGES.texts / "vocabulary.json",
        notes=TEXT_STAGES.texts / "notes.json",
    log:
        f"{TEXT_LOGS}/read_texts.log",
    localrule: True
    conda:
        "../envs/text.yaml"
    params:
        **staged(TEXT_STAGES.texts),
    shell:
        LAUNCH


rule embed_words:
    input:
        vocabulary=fixed(TEXT_STAGES.texts, "vocabulary.json"),
    output:
        vectors=TEXT_STAGES.vectors / "vectors.npy",
        notes=TEXT_STAGES.vectors / "notes.json",
    log:
        f"{TEXT_LOGS}/embed_words.log",
    localrule: True
    conda:
        "../envs/text.yaml"
    params:
        **staged(TEXT_STAGES.vectors),
    shell:
        LAUNCH


if TEXT_STAGES.transformer:

    rule fetch_transformer:
        output:
            model=directory(TEXT_STAGES.transformer / "model"),
            notes=TEXT_STAGES.transformer / "notes.json",
        log:
            f"{TEXT_LOGS}/fetch_transformer.log",
        localrule: True
        conda:
            "../envs/text.yaml"
        params:
            **staged(TEXT_STAGES.transformer),
        shell:
            LAUNCH


rule train_encoder:
    input:
        texts=TEXT_TABLE,
        vectors=fixed(TEXT_STAGES.vectors, "vectors.npy"),
    output:
        model=f"{TEXT_WORK}/train_encoder.{{key}}/model",
        predictions=f"{TEXT_WORK}/train_encoder.{{key}}/predictions.parquet",
    log:
        f"{TEXT_LOGS}/train_encoder/{{key}}.log",
    conda:
        "../envs/text.yaml"
    resources:
        **doubling(minutes=30),
    params:
        **launch("train_encoder", lambda w: BY_KEY[w.key].settings, device=TEXTS.device),
    shell:
        LAUNCH


checkpoint plan_probes:
    input:
        texts=TEXT_TABLE,
    output:
        plan=f"{TEXT_WORK}/plan_probes.{{key}}/plan.json",
    log:
        f"{TEXT_LOGS}/plan_probes/{{key}}.log",
    localrule: True
    conda:
        "../envs/text.yaml"
    params:
        **launch("plan_probes", lambda wildcards: BY_KEY[wildcards.key].settings),
    shell:
        LAUNCH


rule probe_attention:
    input:
        texts=TEXT_TABLE,
        notes=fixed(TEXT_STAGES.texts, "notes.json"),
        plan=ancient(f"{TEXT_WORK}/plan_probes.{{key}}/plan.json"),
        model=probed_model,
    output:
        table=f"{TEXT_WORK}/plan_probes.{{key}}/{{part}}.parquet",
    log:
        f"{TEXT_LOGS}/probe_attention/{{key}}/{{part}}.log",
    conda:
        "../envs/text.yaml"
    resources:
        **doubling(minutes=20),
    params:
        **launch("probe_attention", lambda w: BY_KEY[w.key].settings, device=TEXTS.device),
    shell:
        LAUNCH


rule summarise_attention:
    input:
        probed=probe_shards,
        predictions=[fixed(stage, "predictions.parquet") for stage in TEXT_STAGES.trained],
    output:
        **{name: TEXT_STAGES.summary / f"{name}.parquet" for name in TEXT_TABLES},
        notes=TEXT_STAGES.summary / "notes.json",
    log:
        f"{TEXT_LOGS}/summarise_attention.log",
    localrule: True
    conda:
        "../envs/text.yaml"
    params:
        **staged(TEXT_STAGES.summary),
    shell:
        LAUNCH


rule write_attention_report:
    input:
        **{name: TEXT_STAGES.summary / f"{name}.parquet" for name in TEXT_TABLES},
        notes=[
            stage / "notes.json"
            for stage in (
                TEXT_STAGES.texts,
                TEXT_STAGES.vectors,
                TEXT_STAGES.transformer,
                TEXT_STAGES.summary,
            )
            if stage
        ],
        records=RECORDS,
    output:
        **{name: f"{TEXT_RESULTS}/tables/{name}.csv" for name in (*TEXT_TABLES, "exclusions")},
        **{
            f"{name}_{form}": f"{TEXT_RESULTS}/figures/{name}.{form}"
            for name in ("correlations", "counterfactuals")
            for form in ("svg", "pdf", "png")
        },
        tokens=f"{TEXT_RESULTS}/tables/tokens.parquet",
        provenance=f"{TEXT_RESULTS}/provenance.json",
        page=report(f"{TEXT_RESULTS}/report.html", category="Report"),
    log:
        f"{TEXT_LOGS}/write_attention_report.log",
    localrule: True
    conda:
        "../envs/text.yaml"
    params:
        **launch(
            "write_attention_report",
            lambda wildcards: {
                "code": TEXT_LAYOUT.code("write_attention_report"),
                "study": TEXTS,
                "templates": TEMPLATES,
            },
        ),
    shell:
        LAUNCH
