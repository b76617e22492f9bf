# The optional sections of the comparison, and the targets that have one alone.

from explainee.jobs.section_stages import Sections

SECTIONS = Sections(STUDY, STAGES, LAYOUT)
SECTION_OF = {section.stage.key: section for section in SECTIONS.values()}
SECTION_FILES = {"csv": "tables", "png": "figures", "pdf": "figures"}


rule make_section:
    input:
        trials=fixed(STAGES.trials, "trials.parquet"),
        examples=fixed(TRAINING and TRAINING.examples, "examples.parquet"),
        weights=lambda w: [fixed(one, "weights.safetensors") for one in SECTION_OF[w.key].models],
    output:
        **{
            form: f"{WORK}/stages/make_section.{{key}}/section.{form}"
            for form in (*SECTION_FILES, "html")
        },
    log:
        f"{LOGS}/make_section/{{key}}.log",
    conda:
        "../envs/training.yaml"
    resources:
        **doubling(minutes=30),
    params:
        **launch("make_section", lambda w: SECTION_OF[w.key].stage.settings, device=STUDY.device),
    shell:
        LAUNCH


rule publish_section:
    input:
        file=lambda wildcards: SECTIONS[wildcards.section].stage / f"section.{wildcards.form}",
    output:
        file=f"{RESULTS}/{{folder,tables|figures}}/{{section}}.{{form,csv|png|pdf}}",
    log:
        f"{LOGS}/publish_section/{{folder}}/{{section}}.{{form}}.log",
    wildcard_constraints:
        section=one_of(SECTIONS),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **launch("publish_copy"),
    shell:
        LAUNCH


rule write_generator_page:
    input:
        sections=[SECTIONS[name].stage / "section.html" for name in SECTIONS.of("generator")],
        published=section_files(SECTIONS.of("generator")),
    output:
        page=f"{RESULTS}/generator.html",
    log:
        f"{LOGS}/write_generator_page.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **tracked(
            "write_generator_page",
            name=STUDY.name,
            sections=SECTIONS.of("generator"),
            templates=TEMPLATES,
        ),
    shell:
        LAUNCH
