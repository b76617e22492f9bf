import pandas as pd

from explainee.config.blocks import SimulatedResponses
from explainee.config.sources import Exclude, ResponseExport
from explainee.files.tables import write_csv
from explainee.jobs.job import Job
from explainee.responses.preparing import read_responses
from explainee.simulation.responses import simulate_responses


def main(job: Job) -> None:
    trials = pd.read_parquet(job.input["trials"]).query("condition == 'explanation'")
    guessers = job.setting("responses", SimulatedResponses).simulate
    write_csv(simulate_responses(trials, guessers, job.settings["seed"]), job.output["table"])
    export = ResponseExport(file=job.output["table"])
    responses, everyone, notes, _ = read_responses([export], trials, None, Exclude())
    responses.to_parquet(job.output["responses"])
    everyone.to_parquet(job.output["everyone"])
    notes.inputs = {}  # the seed and the settings say it all
    notes.write(job.output["notes"])
