# From drawings to human maps.

if STAGES.traced:

    rule trace_outlines:
        input:
            trials=fixed(STAGES.listed, "trials.parquet"),
            card=fixed(STAGES.model, "card.json"),
        output:
            drawings=STAGES.traced / "drawings.csv",
            notes=STAGES.traced / "notes.json",
        log:
            f"{LOGS}/trace_outlines.log",
        localrule: True
        conda:
            "../envs/analysis.yaml"
        params:
            **staged(STAGES.traced),
        shell:
            LAUNCH


if STAGES.drawings:

    checkpoint read_drawings:
        input:
            trials=fixed(STAGES.listed, "trials.parquet"),
            card=fixed(STAGES.model, "card.json"),
            traced=fixed(STAGES.traced, "drawings.csv"),
        output:
            notes=STAGES.drawings / "notes.json",
            drawings=STAGES.drawings / "drawings.parquet",
            plan=STAGES.drawings / "plan.json",
        log:
            f"{LOGS}/read_drawings.log",
        localrule: True
        conda:
            "../envs/analysis.yaml"
        params:
            **staged(STAGES.drawings),
        shell:
            LAUNCH

    rule rasterize_drawings:
        input:
            manifest=ancient(manifest_path("human_maps")),
        output:
            maps=f"{WORK}/shards/human_maps/{{shard}}.npz",
        log:
            f"{LOGS}/rasterize_drawings/{{shard}}.log",
        localrule: True
        conda:
            "../envs/analysis.yaml"
        params:
            **launch("rasterize_drawings"),
        shell:
            LAUNCH

    use rule publish_frames as publish_human_maps with:
        input:
            shards=lambda wildcards: planned(checkpoints.read_drawings, "human_maps"),
            stage=f"{WORK}/published/human_maps",
        output:
            folder=directory(f"{RESULTS}/human_maps"),
        log:
            f"{LOGS}/publish_human_maps.log",
        localrule: True  # not inherited
        params:
            **launch("publish_shards", lambda wildcards: {"stage": STAGES.drawings.key}),
