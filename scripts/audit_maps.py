import pandas as pd

from explainee.audits.listing import AUDITS
from explainee.audits.pictures import packed
from explainee.audits.running import audit_each
from explainee.audits.subject import Case, Classifier, Subject
from explainee.classifiers.card import Architecture
from explainee.explainers.kinds import NetworkMethod
from explainee.explainers.running import computed_method
from explainee.jobs.job import Job
from explainee.jobs.network_job import NetworkJob
from explainee.jobs.stored_maps import StoredMaps
from explainee.progress import progress


def main(job: Job) -> None:
    work = NetworkJob(job)
    manifest, device = work.manifest, work.device
    architecture = Architecture(**manifest["architecture"])
    model = work.model()
    classifier = Classifier(
        model,
        work.frame.size,
        device,
        architecture.mean,
        architecture.std,
        architecture.get_output_options(),
    )
    name, options = manifest["audit"]
    stored, rows = StoredMaps.planned(job.inputs["sources"], manifest), []
    for explainer, given in manifest["methods"].items():
        method = computed_method(given) if given else None
        method = work.with_background(method) if isinstance(method, NetworkMethod) else method
        subject = Subject(classifier, method, stored.precision(explainer), manifest["seed"])
        cases = (
            Case(
                work.as_input(stored.frames[trial["image"]]).to(device),
                trial["outputs"],
                trial["rival"],
                stored.of(explainer, trial),
            )
            for trial in progress(manifest["trials"], f"maps of {explainer}")
        )
        found = audit_each(subject, cases, AUDITS[name].model_validate(options))
        for trial, row in zip(manifest["trials"], found, strict=True):
            rows.append({"explainer": explainer, "trial": trial["trial"]} | packed(row))
    table = pd.DataFrame(rows).rename(columns={"note": f"{name}_note"})
    table.attrs["about"] = work.setting()
    table.to_parquet(job.output["table"])
