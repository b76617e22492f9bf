# The target `compare`: would people read each explainer correctly, and is it faithful?

COMPARED_TABLES = (
    "explainers",
    "explainer_trials",
    "differences",
    "assumptions",
    "disagreement",
    "validation",
)
COMPARED_FIGURES = ("compare", "disagreement", "tampering")
COMPARISON = {name: f"{WORK}/comparison/{name}.parquet" for name in COMPARED_TABLES}
METHODS_COMPARED = STUDY.compared
AUDITING = [audit.function for _, audit in STUDY.compare.audits if audit]
COMPARED_MODELS = [STAGES.model_of(one) for one in METHODS_COMPARED.values()]


checkpoint plan_audits:
    input:
        trials=fixed(STAGES.trials, "trials.parquet"),
        plans=[fixed(stage, "plan.json") for stage in STAGES.audited.values()],
        cards=[fixed(one, "card.json") for one in COMPARED_MODELS if one],
        weights=[fixed(one, "weights.safetensors") for one in COMPARED_MODELS if one],
    output:
        plan=STAGES.audits / "plan.json",
    log:
        f"{LOGS}/plan_audits.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **staged(STAGES.audits),
    message:
        "Plan the audits. Which shards must run is not known until then."
    shell:
        LAUNCH


rule measure_maps:
    input:
        sources=audit_sources,
        manifest=ancient(manifest_path("audits")),
    output:
        table=f"{WORK}/shards/audits/{{shard}}.parquet",
    log:
        f"{LOGS}/measure_maps/{{shard}}.log",
    wildcard_constraints:
        shard=r"shard-measures_\w+\.\w+",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **launch("measure_maps"),
    shell:
        LAUNCH


rule audit_maps:
    input:
        sources=audit_sources,
        manifest=ancient(manifest_path("audits")),
    output:
        table=f"{WORK}/shards/audits/{{shard}}.parquet",
    log:
        f"{LOGS}/audit_maps/{{shard}}.log",
    wildcard_constraints:
        shard=r"shard-(?!measures_)\w+\.\w+",
    conda:
        "../envs/network.yaml"
    threads: shared_cores(audit_manifest)
    resources:
        **estimated(audit_manifest),
    params:
        **launch("audit_maps", device=STUDY.device, calls=[*EXPLAINING, *AUDITING]),
    shell:
        LAUNCH


rule collect_audits:
    input:
        shards=lambda wildcards: after_checks(
            planned(checkpoints.plan_audits, "audits", ".parquet")
        ),
        stage=f"{WORK}/published/audits",
    output:
        table=f"{WORK}/comparison/measured.parquet",
    log:
        f"{LOGS}/collect_audits.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **tracked("collect_audits", stage=STAGES.audits.key),
    shell:
        LAUNCH


rule compare_explainers:
    input:
        measured=rules.collect_audits.output.table,
        design=STAGES.trials / "trials.parquet",
        fidelity=[f"{WORK}/fidelity.parquet"] * HAS_DATA,
        tidy=[f"{WORK}/responses.parquet"] * HAS_DATA,
        all_trials=rules.measure_fidelity.output.all_trials if HAS_DATA else [],
        provenance=f"{RESULTS}/provenance.json",
    output:
        **COMPARISON,
        **{f"{name}_csv": f"{RESULTS}/tables/{name}.csv" for name in COMPARISON},
    log:
        f"{LOGS}/compare_explainers.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **tracked(
            "compare_explainers",
            names=list(METHODS_COMPARED),
            controls=[name for name, one in METHODS_COMPARED.items() if isinstance(one, Control)],
            of_other_models=[
                name
                for name, one in METHODS_COMPARED.items()
                if STAGES.model_of(one) != STAGES.model
            ],
            assumed=STUDY.compare.lambda_,
            resamples=STUDY.resamples,
            seed=STUDY.seed,
        ),
    shell:
        LAUNCH


rule write_comparison:
    input:
        **COMPARISON,
        measured=rules.collect_audits.output.table,
        design=STAGES.trials / "trials.parquet",
        sources=[f"{RESULTS}/{kind}" for kind in STAGES.audited],
        tables=[f"{RESULTS}/tables/{name}.csv" for name in (*COMPARISON, *SECTIONS.of("compare"))],
        sections=[SECTIONS[name].stage / "section.html" for name in SECTIONS.of("compare")],
        published=section_files(SECTIONS.of("compare")),
        provenance=f"{RESULTS}/provenance.json",
    output:
        **{
            f"{name}_{form}": f"{RESULTS}/figures/{name}.{form}"
            for name in COMPARED_FIGURES
            for form in ("png", "pdf")
        },
        page=report(f"{RESULTS}/compare.html", category="Report"),
    log:
        f"{LOGS}/write_comparison.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **tracked(
            "write_comparison",
            kinds=list(STAGES.audited),
            methods=METHODS_COMPARED,
            templates=TEMPLATES,
        ),
    shell:
        LAUNCH
