# What collecting the data needs: a plan, and the browser study.

from explainee.collect.collection import is_plan_frozen
from explainee.collect.directories import get_kit_directory
from explainee.config.blocks import Compare

KIT = get_kit_directory(STUDY.name)
# Without the keys that cannot change a kit, so that changing those leaves it current.
KIT_STUDY = STUDY.model_copy(
    update={
        "responses": None,
        "drawings": None,
        "simulated": [],
        "model_labelled": [],
        "compare": Compare(),
    }
)
KIT_NOTES = [
    STAGES.model,
    STAGES.candidates,
    STAGES.trials,
    *map(STAGES.maps.get, STUDY.shown_explainers),
]
WEB_FILES = {path.name: file_digest(path) for path in sorted(PACKAGE.glob("collect/web/*"))}
JSPSYCH = f"resources/jspsych/{WEB_FILES['package-lock.json'][:16]}.js"
POWER_PARTS = 2
STIMULI = {
    "trials": STAGES.trials / "trials.parquet",
    "frames": f"{RESULTS}/frames",
    "maps": expand(f"{RESULTS}/maps/{{explainer}}", explainer=STUDY.shown_explainers),
}
IS_FROZEN = is_plan_frozen(STUDY, COLLECTION)  # before this run could write a first draft
KIT_FILES = [
    KIT / "plan.html",
    KIT / "site",
    *[KIT / "preregistration.md"] * (not IS_FROZEN),
]


rule fetch_jspsych:
    output:
        script=JSPSYCH,
    log:
        "resources/jspsych/fetch.log",
    localrule: True
    conda:
        "../envs/npm.yaml"
    params:
        **launch("fetch_jspsych"),
    shell:
        LAUNCH


rule build_site:
    input:
        **STIMULI,
        notes=[fixed(stage, "notes.json") for stage in KIT_NOTES if stage],
        jspsych=ancient(JSPSYCH),
        unchanged=require_unchanged_stimuli,
    output:
        site=directory(KIT / "site"),
        stimuli=directory(KIT / "stimuli"),
        key=KIT / "key.json",
        text=KIT / "text.yaml",
        guessing=KIT / "jatos/guessing.jzip",
        drawing=KIT / "jatos/drawing.jzip",
    log:
        f"{LOGS}/build_site.log",
    priority: 1  # an invalid design should fail before the power simulation
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **tracked(
            "build_site",
            study=KIT_STUDY,
            web=WEB_FILES,
            text=STAGES.wording,
            sources=STAGES.sources,
            stored=STAGES.stored,
            data_directory=COLLECTION and COLLECTION.directory,
        ),
    shell:
        LAUNCH


rule simulate_power:
    input:
        trials=STIMULI["trials"],
        maps=f"{RESULTS}/maps/{SHOWN[0]}",
    output:
        outcomes=f"{WORK}/power/{{part}}.parquet",
    log:
        f"{LOGS}/simulate_power/{{part}}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **tracked(
            "simulate_power",
            sample=STUDY.study_kit.sample,
            assumed=STUDY.study_kit.power,
            seed=STUDY.seed,
            parts=POWER_PARTS,
        ),
    shell:
        LAUNCH


rule write_plan:
    input:
        trials=STIMULI["trials"],
        outcomes=expand(rules.simulate_power.output, part=range(POWER_PARTS)),
        key=KIT / "key.json",
    output:
        page=KIT / "plan.html",
        table=KIT / "power.csv",
        svg=KIT / "power.svg",
        png=KIT / "power.png",
    log:
        f"{LOGS}/write_plan.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **tracked("write_plan", study=KIT_STUDY, templates=TEMPLATES),
    shell:
        LAUNCH


if not IS_FROZEN:

    rule draft_preregistration:
        input:
            **STIMULI,
            outcomes=rules.write_plan.input.outcomes,
        output:
            draft=KIT / "preregistration.md",
            plan=KIT / "preregistration.json",
        log:
            f"{LOGS}/draft_preregistration.log",
        localrule: True
        conda:
            "../envs/analysis.yaml"
        params:
            **tracked(
                "draft_preregistration",
                study=KIT_STUDY,
                had_data=bool(STUDY.response_exports),
                templates=TEMPLATES,
            ),
        shell:
            LAUNCH
