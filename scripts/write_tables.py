import pandas as pd

from explainee.files.tables import write_csv
from explainee.files.text import read_json
from explainee.jobs.job import Job
from explainee.origin import get_origin


def main(job: Job) -> None:
    origin = get_origin(read_json(job.input["provenance"]))
    for name, path in job.output.items():
        write_csv(pd.read_parquet(job.input[name]), path, origin)
