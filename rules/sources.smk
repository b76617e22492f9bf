# The model, and the demo's images.

if STAGES.model and not TRAINING:

    rule fetch_model:
        output:
            card=STAGES.model / "card.json",
            weights=STAGES.model / "weights.safetensors",
            notes=STAGES.model / "notes.json",
        log:
            f"{LOGS}/fetch_model.log",
        localrule: True
        conda:
            "../envs/network.yaml"
        params:
            **staged(STAGES.model),
        shell:
            LAUNCH


if STAGES.scenes:

    rule compose_scenes:
        output:
            images=directory(STAGES.scenes / "images"),
            outlines=STAGES.scenes / "outlines.json",
        log:
            f"{LOGS}/compose_scenes.log",
        localrule: True
        conda:
            "../envs/analysis.yaml"
        params:
            **staged(STAGES.scenes),
        shell:
            LAUNCH
