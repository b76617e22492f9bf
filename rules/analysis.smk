# From maps and responses to fits and tests. Heavy work ends at the similarities.

RESULT_TABLES = (
    "trials",
    "models",
    "hypotheses",
    "effects",
    "comparisons",
    "held_out_explainers",
    "mixed_model",
)
STATISTICS = {name: f"{WORK}/statistics/{name}.parquet" for name in RESULT_TABLES}
STATISTICS["design"] = f"{WORK}/statistics/design.json"
SHOWN_MAPS = expand(f"{RESULTS}/maps/{{explainer}}", explainer=SHOWN)
DRAWINGS = STAGES.drawings / "drawings.parquet" if STAGES.drawings else []


rule measure_similarities:
    input:
        trials=STAGES.trials / "trials.parquet",
        maps=SHOWN_MAPS,
        human_maps=f"{RESULTS}/human_maps",
        drawings=DRAWINGS,
    output:
        trials=f"{WORK}/similarities.parquet",
        drawers=f"{WORK}/without_each_drawer.parquet",
    log:
        f"{LOGS}/measure_similarities.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **tracked("measure_similarities", shown=SHOWN, seed=STUDY.seed),
    shell:
        LAUNCH


if STAGES.responses:

    checkpoint read_responses:
        input:
            trials=fixed(STAGES.listed, "trials.parquet"),
            card=fixed(STAGES.model, "card.json"),
        output:
            responses=STAGES.responses / "responses.parquet",
            everyone=STAGES.responses / "everyone.parquet",
            notes=STAGES.responses / "notes.json",
        log:
            f"{LOGS}/read_responses.log",
        localrule: True
        conda:
            "../envs/analysis.yaml"
        params:
            **staged(STAGES.responses),
        shell:
            LAUNCH

    RESPONSES = STAGES.responses.folder

else:

    rule simulate_responses:
        input:
            trials=f"{WORK}/similarities.parquet",
        output:
            table=f"{RESULTS}/tables/simulated_responses.csv",
            responses=f"{WORK}/simulated/responses.parquet",
            everyone=f"{WORK}/simulated/everyone.parquet",
            notes=f"{WORK}/simulated/notes.json",
        log:
            f"{LOGS}/simulate_responses.log",
        localrule: True
        conda:
            "../envs/analysis.yaml"
        params:
            **tracked("simulate_responses", responses=STUDY.responses, seed=STUDY.seed),
        shell:
            LAUNCH

    RESPONSES = f"{WORK}/simulated"


rule measure_fidelity:
    input:
        trials=f"{WORK}/similarities.parquet",
        responses=f"{RESPONSES}/responses.parquet",
        planned_trials=STAGES.trials / "trials.parquet",
    output:
        responses=f"{WORK}/responses.parquet",
        trials=f"{WORK}/fidelity.parquet",
        all_responses=f"{WORK}/all_arms/responses.parquet",
        all_trials=f"{WORK}/all_arms/fidelity.parquet",
    log:
        f"{LOGS}/measure_fidelity.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **tracked("measure_fidelity"),
    shell:
        LAUNCH


rule fit_variant:
    input:
        trials=f"{WORK}/fidelity.parquet",
    output:
        fit=f"{WORK}/fits/{{variant}}.parquet",
    log:
        f"{LOGS}/fit_variant/{{variant}}.log",
    wildcard_constraints:
        variant=one_of(VARIANTS),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **tracked("fit_variant", entries=lambda wildcards: [VARIANTS[wildcards.variant].entry]),
    shell:
        LAUNCH


rule fit_mixed_model:
    input:
        trials=f"{WORK}/fidelity.parquet",
        responses=f"{WORK}/responses.parquet",
    output:
        table=STATISTICS["mixed_model"],
    log:
        f"{LOGS}/fit_mixed_model.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **tracked("fit_mixed_model"),
    shell:
        LAUNCH


rule test_hypotheses:
    input:
        trials=f"{WORK}/fidelity.parquet",
        fits=expand(f"{WORK}/fits/{{variant}}.parquet", variant=VARIANTS),
        responses=f"{WORK}/responses.parquet",
        drawers=f"{WORK}/without_each_drawer.parquet",
        all_trials=rules.measure_fidelity.output.all_trials,
        all_responses=rules.measure_fidelity.output.all_responses,
    output:
        **{name: path for name, path in STATISTICS.items() if name != "mixed_model"},
    log:
        f"{LOGS}/test_hypotheses.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **tracked("test_hypotheses", seed=STUDY.seed, resamples=STUDY.resamples),
    shell:
        LAUNCH
