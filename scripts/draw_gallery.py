import pandas as pd

from explainee.files.arrays import Shards
from explainee.files.text import read_json
from explainee.jobs.job import Job
from explainee.origin import get_origin
from explainee.report.gallery import draw_gallery
from explainee.report.style import save


def main(job: Job) -> None:
    provenance = read_json(job.input["provenance"])
    figure = draw_gallery(
        pd.read_parquet(job.input["trials"]),
        Shards(job.input["frames"]),
        {folder.name: Shards(folder) for folder in job.inputs["maps"]},
        Shards(job.input["human_maps"]),
    )
    save(figure, job.output.values(), get_origin(provenance))
