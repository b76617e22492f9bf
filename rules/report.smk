# What people read: provenance, tables, figures and the report.

TABLES = {name: f"{RESULTS}/tables/{name}.csv" for name in RESULT_TABLES}
COMPARED = STUDY.compares_exclusions
STAGES_WITH_NOTES = [
    TRAINING and TRAINING.examples,
    STAGES.model,
    STAGES.candidates,
    STAGES.trials,
    *STAGES.maps.values(),
    STAGES.traced,
    STAGES.drawings,
]


rule record_provenance:
    input:
        notes=[stage / "notes.json" for stage in STAGES_WITH_NOTES if stage],
        responses=f"{RESPONSES}/notes.json" if HAS_DATA else [],
        maps=expand(f"{RESULTS}/maps/{{explainer}}", explainer=STUDY.explainers),
        design=f"{RESULTS}/tables/design.csv",
        trials=STAGES.trials / "trials.parquet",
        frames=f"{RESULTS}/frames",
    output:
        provenance=f"{RESULTS}/provenance.json",
        exclusions=report(f"{RESULTS}/tables/exclusions.csv", category="Tables"),
    log:
        f"{LOGS}/record_provenance.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **tracked(
            "record_provenance",
            study=STUDY,
            shown=SHOWN,
            plan=PLAN,
            collection=COLLECTION,
            changed_sources=STAGES.changed_sources,
        ),
    shell:
        LAUNCH


rule write_tables:
    input:
        **STATISTICS,
        responses=f"{WORK}/responses.parquet",
        provenance=f"{RESULTS}/provenance.json",
    output:
        **{name: report(path, category="Tables") for name, path in TABLES.items()},
        responses=f"{RESULTS}/tables/responses.csv",
    log:
        f"{LOGS}/write_tables.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **tracked("write_tables"),
    shell:
        LAUNCH


rule compare_exclusions:
    input:
        **STATISTICS,
        planned_trials=STAGES.trials / "trials.parquet",
        everyone=f"{RESPONSES}/everyone.parquet",
        drawings=DRAWINGS,
        provenance=f"{RESULTS}/provenance.json",
        maps=SHOWN_MAPS,
        human_maps=f"{RESULTS}/human_maps",
    output:
        table=f"{WORK}/statistics/sensitivity.parquet",
        csv=report(f"{RESULTS}/tables/sensitivity.csv", category="Tables"),
    log:
        f"{LOGS}/compare_exclusions.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **tracked("compare_exclusions", seed=STUDY.seed, resamples=STUDY.resamples),
    shell:
        LAUNCH


rule write_archive:
    input:
        design=STAGES.trials / "trials.parquet",
        everyone=f"{RESPONSES}/everyone.parquet",
        drawings=DRAWINGS,
        provenance=f"{RESULTS}/provenance.json",
        maps=expand(f"{RESULTS}/maps/{{explainer}}", explainer=STUDY.explainers),
    output:
        archive=f"{RESULTS}/archive.zip",
    log:
        f"{LOGS}/write_archive.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **tracked("write_archive"),
    shell:
        LAUNCH


rule draw_panels:
    input:
        **STATISTICS,
        provenance=f"{RESULTS}/provenance.json",
    output:
        panels=report(f"{RESULTS}/figures/panels.svg", category="Figures"),
        panels_pdf=f"{RESULTS}/figures/panels.pdf",
        panels_png=f"{RESULTS}/figures/panels.png",
        checks=report(f"{RESULTS}/figures/checks.svg", category="Figures"),
        checks_pdf=f"{RESULTS}/figures/checks.pdf",
        checks_png=f"{RESULTS}/figures/checks.png",
    log:
        f"{LOGS}/draw_panels.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **tracked("draw_panels"),
    shell:
        LAUNCH


rule draw_gallery:
    input:
        trials=STATISTICS["trials"],
        frames=f"{RESULTS}/frames",
        maps=expand(f"{RESULTS}/maps/{{explainer}}", explainer=STUDY.explainers),
        human_maps=f"{RESULTS}/human_maps",
        provenance=f"{RESULTS}/provenance.json",
    output:
        pdf=f"{RESULTS}/figures/gallery.pdf",
        png=report(f"{RESULTS}/figures/gallery.png", category="Figures"),
    log:
        f"{LOGS}/draw_gallery.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **tracked("draw_gallery"),
    shell:
        LAUNCH


rule draw_contact_sheet:
    input:
        trials=STAGES.trials / "trials.parquet",
        frames=f"{RESULTS}/frames",
        maps=expand(f"{RESULTS}/maps/{{explainer}}", explainer=STUDY.explainers),
    output:
        pdf=f"{RESULTS}/figures/contact_sheet.pdf",
        png=report(f"{RESULTS}/figures/contact_sheet.png", category="Figures"),
    log:
        f"{LOGS}/draw_contact_sheet.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **tracked("draw_contact_sheet", explainers=list(STUDY.explainers)),
    shell:
        LAUNCH


rule explain_black_box:
    input:
        trials=STATISTICS["trials"],
        models=STATISTICS["models"],
        provenance=f"{RESULTS}/provenance.json",
    output:
        folder=directory(f"{RESULTS}/black_box"),
    log:
        f"{LOGS}/explain_black_box.log",
    localrule: True
    conda:
        "../envs/black_box.yaml"
    params:
        **tracked("explain_black_box", seed=STUDY.seed),
    shell:
        LAUNCH


rule write_report:
    input:
        **STATISTICS,
        provenance=f"{RESULTS}/provenance.json",
        checks=f"{RESULTS}/figures/checks.svg",
        panels=f"{RESULTS}/figures/panels.svg",
        gallery=f"{RESULTS}/figures/gallery.png",
        contact_sheet=rules.draw_contact_sheet.output.png,
        tables=[*TABLES.values(), *[rules.compare_exclusions.output.csv] * COMPARED],
        sensitivity=[rules.compare_exclusions.output.table] * COMPARED,
    output:
        **{n: f"{RESULTS}/paper/{n}.tex" for n in ("methods", "effects", "models", "tests")},
        report=report(f"{RESULTS}/report.html", category="Report"),
    log:
        f"{LOGS}/write_report.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **tracked("write_report", templates=TEMPLATES),
    shell:
        LAUNCH
