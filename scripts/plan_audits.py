import pandas as pd

from explainee.audits.listing import AUDITS
from explainee.classifiers.card import ModelCard, study_frame
from explainee.config.blocks import Framing
from explainee.explainers.imported import require_all_maps
from explainee.explainers.methods import Imported, method_of
from explainee.files.text import read_json
from explainee.jobs.audit_planning import AuditPlanner
from explainee.jobs.job import Job
from explainee.jobs.planning import network_identity
from explainee.jobs.shards import Family, write_plan


def main(job: Job) -> None:
    trials = pd.read_parquet(job.input["trials"])
    methods = {name: method_of(options) for name, options in job.settings["methods"]}
    for name in sorted(set(trials.get("explainer", ()))):
        # Explainers are compared on the same trials, so each needs all maps, not only its own.
        if isinstance(method := methods[name], Imported):
            require_all_maps(method.folder, trials)
    planner = AuditPlanner(
        job.setting("family", Family),
        trials,
        job.settings["shard_size"],
        methods,
        dict(zip(job.settings["kinds"], map(read_json, job.inputs["plans"]), strict=True)),
    )
    shards = list(planner.measures())
    if cards := [ModelCard.read(path) for path in job.inputs["cards"]]:
        frame = study_frame(job.setting("frame", Framing), cards[0])
        identities = [network_identity(card.architecture, frame) for card in cards]
        names = [name for name, _ in job.settings["methods"]]
        models = dict(zip(names, zip(identities, job.inputs["weights"], strict=True), strict=True))
        classes, seed = cards[0].classes(job.settings["classes"]), job.settings["seed"]
        for name, (options, code) in job.settings["audits"].items():
            audit = AUDITS[name].model_validate(options)
            shards += planner.audits(name, audit, code, models, classes, seed)
    write_plan(shards, job.output["plan"])
