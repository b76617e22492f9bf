from pathlib import Path

import pandas as pd

from explainee.collect.collection import Collection, Plan
from explainee.collect.preregistration import (
    add_cluster_digest,
    check_answered_stimuli,
    compared_with,
    stimulus_digests,
)
from explainee.collect.stimuli import StimuliDescription
from explainee.config.study import Study
from explainee.files.arrays import Shards
from explainee.jobs.job import Job
from explainee.notes import Exclusion, Notes
from explainee.report.provenance import provenance, write_provenance


def main(job: Job) -> None:
    notes = Notes.merged(job.inputs["notes"] + job.inputs["responses"])
    study, shown = job.setting("study", Study), job.settings["shown"]
    collection = job.settings["collection"] and Collection(*job.settings["collection"])
    stored = Path(collection.stimuli) if collection and collection.stimuli else None
    directories = {directory.name: directory for directory in job.inputs["maps"]}
    if stored:
        directories |= {
            name: stored / "maps" / name for name in shown
        }  # they say how they were made
    if collection and collection.is_named:
        notes.exclusions += [
            Exclusion(unit="participant", item="", reason=f"not exported: {reason}", count=count)
            for reason, count in collection.exclusion_counts.items()
        ]
    record = provenance(study, notes, list(directories.values()), shown)
    if stored:
        options = StimuliDescription.read(stored).explainers
        record["configuration"]["explainers"] |= {
            name: options[name] for name in shown if options[name]
        }
        record["stored_stimuli"] = {"changed": job.settings["changed_sources"]}

    plan = job.settings["plan"] and Plan(*job.settings["plan"])
    answered_digests = [*notes.stimuli_digests]
    if collection and collection.is_named:
        answered_digests.append(collection.stimuli_digest)
    if plan or answered_digests:
        trials, frames = pd.read_parquet(job.input["trials"]), Shards(job.input["frames"])
        digests = stimulus_digests(
            trials, frames, {name: Shards(directories[name]) for name in shown}
        )
        check_answered_stimuli(digests, answered_digests)
        if plan:
            record["preregistration"] = compared_with(
                plan, study, add_cluster_digest(digests, trials), notes
            )
    write_provenance(record, notes, job.output["provenance"], job.output["exclusions"])
