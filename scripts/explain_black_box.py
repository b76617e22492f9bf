import numpy as np
import pandas as pd

from explainee.errors import InputError
from explainee.files.tables import write_csv
from explainee.files.text import read_json
from explainee.jobs.job import Job
from explainee.origin import get_origin
from explainee.report.black_box import draw_explanation
from explainee.report.style import save
from explainee.tabular.explaining import explain_table
from explainee.theory.clusters import get_cluster_indices
from explainee.theory.fitting import posterior
from explainee.theory.trees import change_trees, trial_features


def main(job: Job) -> None:
    trials = pd.read_parquet(job.input["trials"]).sort_values(["image", "trial"]).set_index("trial")
    if "prior" not in trials:
        raise InputError(
            "The target `black_box` explains the change from the control condition, and this study "
            "has none. Add control responses, or run another target."
        )
    lambda_ = pd.read_parquet(job.input["models"]).set_index("model")["lambda"]["full"]
    origin = get_origin(read_json(job.input["provenance"]))

    def theory(features: pd.DataFrame) -> np.ndarray:
        prior = features["prior"].to_numpy()
        return posterior(prior, lambda_ * features["similarity_difference"].to_numpy()) - prior

    change = trials["observed"] - trials["prior"]
    options = {
        "groups": pd.Series(get_cluster_indices(trials), trials.index),
        "model": change_trees(),
        "seed": job.settings["seed"],
    }
    found = explain_table(trial_features(trials), change, **options)
    changes = {"observed_change": change, "theory_change": theory(found.features)}
    tables = {
        "importance": found.importance,
        "curves": found.curves.rename(columns={"row": "trial"}),
        "shap": found.shap.reset_index(),
        "lime": found.lime.reset_index(),
        "rules": found.rules.join(pd.DataFrame(changes).groupby(found.rule_of_row).mean()),
    }
    folder = job.output["folder"]
    folder.mkdir()
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv", origin)
    figure = draw_explanation(found, "Change in fidelity", theory)
    save(figure, [folder / f"black_box.{form}" for form in ("pdf", "png")], origin)
