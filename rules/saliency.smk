# Each explainer's maps, shard by shard.

from explainee.explainers.kinds import Control, NetworkMethod
from explainee.explainers.methods import Imported

MAP_STAGES = {stage.key: stage for stage in STAGES.maps.values()}
EXPLAINING = [one.function for one in STUDY.explainers.values() if isinstance(one, NetworkMethod)]
MAP_MODELS = {STAGES.maps[n].key: STAGES.model_of(one) for n, one in STUDY.explainers.items()}


checkpoint plan_maps:
    input:
        trials=fixed(STAGES.trials, "trials.parquet"),
        frames=fixed(STAGES.trials, "plan.json"),
        card=lambda wildcards: fixed(MAP_MODELS[wildcards.key], "card.json"),
        weights=lambda wildcards: fixed(MAP_MODELS[wildcards.key], "weights.safetensors"),
    output:
        notes=f"{WORK}/stages/plan_maps.{{key}}/notes.json",
        plan=f"{WORK}/stages/plan_maps.{{key}}/plan.json",
    log:
        f"{LOGS}/plan_maps/{{key}}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **launch("plan_maps", lambda wildcards: MAP_STAGES[wildcards.key].settings),
        explainer=lambda wildcards: MAP_STAGES[wildcards.key].settings["family"].manifests.name,
    message:
        "Plan the maps of {params.explainer}. Which shards must run is not known until then."
    shell:
        LAUNCH


rule choose_precision:
    input:
        manifest=ancient(manifest_path("maps/{explainer}", "{precision}")),
    output:
        precision=f"{WORK}/shards/maps/{{explainer}}/{{precision}}.json",
    log:
        f"{LOGS}/choose_precision/{{explainer}}/{{precision}}.log",
    priority: 1  # all of the explainer's shards wait for it
    conda:
        "../envs/network.yaml"
    resources:
        **estimated(map_manifest),
    params:
        **launch("choose_precision", device=STUDY.device),
    shell:
        LAUNCH


rule explain_images:
    input:
        unpack(map_ingredients),
        manifest=ancient(manifest_path("maps/{explainer}")),
    output:
        maps=f"{WORK}/shards/maps/{{explainer}}/{{shard}}.npz",
    log:
        f"{LOGS}/explain_images/{{explainer}}/{{shard}}.log",
    wildcard_constraints:
        explainer=explainers_of(NetworkMethod),
    conda:
        "../envs/network.yaml"
    threads: shared_cores(map_manifest)
    resources:
        **estimated(map_manifest),
    params:
        **launch("explain_images", device=STUDY.device, calls=EXPLAINING),
    shell:
        LAUNCH


rule draw_controls:
    input:
        unpack(map_ingredients),
        manifest=ancient(manifest_path("maps/{explainer}")),
    output:
        maps=f"{WORK}/shards/maps/{{explainer}}/{{shard}}.npz",
    log:
        f"{LOGS}/draw_controls/{{explainer}}/{{shard}}.log",
    wildcard_constraints:
        explainer=explainers_of(Control),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **launch("draw_controls"),
    shell:
        LAUNCH


rule import_maps:
    input:
        manifest=ancient(manifest_path("maps/{explainer}")),
    output:
        maps=f"{WORK}/shards/maps/{{explainer}}/{{shard}}.npz",
    log:
        f"{LOGS}/import_maps/{{explainer}}/{{shard}}.log",
    wildcard_constraints:
        explainer=explainers_of(Imported),
    priority: 1
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **launch("import_maps"),
    shell:
        LAUNCH


rule restore_maps:
    input:
        manifest=ancient(manifest_path("maps/{explainer}")),
    output:
        maps=f"{WORK}/shards/maps/{{explainer}}/{{shard}}.npz",
    log:
        f"{LOGS}/restore_maps/{{explainer}}/{{shard}}.log",
    wildcard_constraints:
        explainer=one_of(STAGES.stored_explainers),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **launch("restore_maps"),
    shell:
        LAUNCH


use rule publish_frames as publish_maps with:
    input:
        shards=map_shards,
        stage=f"{WORK}/published/maps/{{explainer}}",
    output:
        folder=directory(f"{RESULTS}/maps/{{explainer}}"),
    log:
        f"{LOGS}/publish_maps/{{explainer}}.log",
    localrule: True  # not inherited
    params:
        **launch("publish_shards", lambda w: {"stage": STAGES.maps[w.explainer].key}),
