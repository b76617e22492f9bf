from explainee.classifiers.loading import fetch_model
from explainee.config.blocks import Model
from explainee.files.digests import file_digest
from explainee.jobs.job import Job
from explainee.notes import Notes


def main(job: Job) -> None:
    model = job.setting("model", Model)
    card = fetch_model(
        model, job.output["weights"], job.settings["encoding"], job.settings["factory_version"]
    )
    job.output["card"].write_text(card.model_dump_json(), encoding="utf-8")
    paths = model.checkpoint, model.labels, *model.list_directory_files()
    inputs = {str(path): file_digest(path) for path in paths if path}
    Notes(inputs=inputs, facts={"model": card.architecture}).write(job.output["notes"])
