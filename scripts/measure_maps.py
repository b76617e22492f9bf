import pandas as pd

from explainee.audits.measuring import measure_maps
from explainee.files.text import read_json
from explainee.jobs.job import Job
from explainee.jobs.stored_maps import StoredMaps
from explainee.progress import progress
from explainee.stimuli.sides import SIDES


def main(job: Job) -> None:
    manifest = read_json(job.input["manifest"])
    stored, rows = StoredMaps.planned(job.inputs["sources"], manifest), []
    for trial in progress(manifest["trials"], "trials"):
        names = [f"{trial['trial']}/{side}" for side in SIDES[:: 1 if trial["ai_correct"] else -1]]
        names *= "human_maps" in manifest["sources"]
        if all(name in stored.human_maps for name in names):
            maps = {explainer: stored.of(explainer, trial) for explainer in manifest["methods"]}
            found = measure_maps(maps, [stored.human_maps[name] for name in names])
            rows += [{"trial": trial["trial"]} | row for row in found]
    pd.DataFrame(rows).to_parquet(job.output["table"])
