import pandas as pd

from explainee.files.arrays import Shards
from explainee.files.tables import write_csv
from explainee.files.text import read_json
from explainee.jobs.job import Job
from explainee.origin import get_origin
from explainee.regions.measuring import measure_presentations
from explainee.responses.fidelity import join_responses
from explainee.responses.preparing import without_exclusions
from explainee.statistics.results import read_results
from explainee.statistics.sensitivity import sensitivity
from explainee.statistics.summary import summarise
from explainee.theory.fitting import fit_variants


def main(job: Job) -> None:
    seed, resamples = job.settings["seed"], job.settings["resamples"]
    drawings = pd.read_parquet(job.input["drawings"], columns=["trial", "side", "drawer"])
    planned_trials = pd.read_parquet(job.input["planned_trials"])
    presentations, drawers = measure_presentations(
        planned_trials,
        {directory.name: Shards(directory) for directory in job.inputs["maps"]},
        Shards(job.input["human_maps"]),
        drawings.assign(excluded=""),
        seed,
    )
    everyone = without_exclusions(pd.read_parquet(job.input["everyone"]))
    main_arm, all_arms = join_responses(presentations, everyone, planned_trials)
    trials, responses = main_arm.trials, main_arm.individual_responses
    without = summarise(
        trials, fit_variants(trials), responses, drawers, resamples, seed, [], all_arms
    )
    table = sensitivity(read_results(job.input), without)
    table.to_parquet(job.output["table"])
    write_csv(table, job.output["csv"], get_origin(read_json(job.input["provenance"])))
