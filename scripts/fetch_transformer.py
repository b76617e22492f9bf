import shutil
from importlib.util import find_spec

from explainee.errors import InputError
from explainee.files.digests import file_digest
from explainee.files.hub import FILES, model_folder
from explainee.files.text import read_json
from explainee.jobs.job import Job
from explainee.notes import Notes


def main(job: Job) -> None:
    if not find_spec("transformers"):
        raise InputError("`attention.transformer` needs one more package: pip install transformers")
    name = job.settings["name"]
    folder = model_folder(name)
    whole = all((folder / file).exists() for file in FILES[:2])
    kinds = read_json(folder / FILES[0]).get("architectures") if whole else None
    if kinds != ["DistilBertForSequenceClassification"]:
        raise InputError(f"{name} is no DistilBERT classifier in safetensors. Name one that is.")
    job.output["model"].mkdir()
    for file in filter(lambda path: path.name in FILES, folder.iterdir()):
        shutil.copyfile(file, job.output["model"] / file.name)
    Notes(inputs={name: file_digest(folder / FILES[1])}).write(job.output["notes"])
