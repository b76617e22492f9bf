"""Regenerate docs/evidence.md from real responses: `python benchmarks/evidence.py DATA_DIRECTORY`.

The directory has labarta2024, lu2024, reviews and published-rankings, which the page describes.
Nothing is tuned to them: the analyses have their default settings.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import jinja2
import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import spearmanr

from explainee import analyse
from explainee.report.findings import p_text
from explainee.report.tables import number
from explainee.statistics.models import labels
from explainee.statistics.readability import ASSUMED_LAMBDA
from explainee.theory.similarity import MEASURES, cosine

ROOT = Path(__file__).parents[1]
# From the responses in tlabarta/helpfulnessofxai at 88575163. The data directory has only the maps
# of these two explainers.
OBSERVED_WITHOUT_RESPONSES = {"integrated_gradients": 0.534, "lrp": 0.588}
LU_REGIONS = {"imdb": "vader", "agnews": "agnews"}


def run_workflow(source, directory, *arguments):
    shutil.copytree(source, directory, copy_function=shutil.copyfile)
    directory.chmod(0o755)
    command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", *arguments]
    subprocess.run(command, cwd=directory, check=True, capture_output=True)
    return directory / "results/study"


def analyse_labarta(source):
    with TemporaryDirectory() as scratch:
        results = run_workflow(source, Path(scratch, "answered"))
        tables = {path.stem: pd.read_csv(path, index_col=0) for path in results.glob("tables/*")}
        # Simulated responses stand in for the missing file; only the similarities are read.
        arguments = [
            "results/study/work/similarities.parquet",
            "--config",
            "responses={simulate: {}}",
        ]
        results = run_workflow(source / "without-responses", Path(scratch, "rest"), *arguments)
        trials = pd.concat(
            [tables["trials"], pd.read_parquet(results / "work/similarities.parquet")]
        )

    difference = (trials["similarity_ai"] - trials["similarity_other"]).fillna(0)
    predicted = expit(tables["models"]["lambda"]["full"] * difference)
    ranking = predicted.groupby(trials["explainer"].to_numpy()).mean().to_frame("predicted")
    observed = tables["held_out_explainers"]["observed_fidelity"].to_dict()
    ranking["observed"] = pd.Series(observed | OBSERVED_WITHOUT_RESPONSES)
    return {
        "effects": tables["effects"],
        "mixed": tables["mixed_model"].loc["map_content"],
        "errors": tables["comparisons"].query("measure == 'mse'").sort_values("error"),
        "ranking": ranking.sort_values("predicted", ascending=False),
        "rho": spearmanr(ranking["predicted"], ranking["observed"]).statistic,
    }


def analyse_lu(source):
    """Predict each explainer's accuracy with an even prior and the default λ."""
    results = {}
    for name, items in pd.read_csv(source / "items.csv").groupby("dataset"):
        cosines = items.filter(like=f"cos_{LU_REGIONS[name]}_").to_numpy()
        likelihoods, rows = np.exp(ASSUMED_LAMBDA * cosines), np.arange(len(items))
        true_cosine = cosines[rows, items["label"]]
        items = items.assign(
            predicted=likelihoods[rows, items["label"]] / likelihoods.sum(axis=1),
            true_cosine=true_cosine,
        )
        means = items.groupby("explainer")[["predicted", "correct", "true_cosine"]].mean()
        results[name] = {
            "rho": spearmanr(means["predicted"], means["correct"]).statistic,
            "simple_rho": spearmanr(means["true_cosine"], means["correct"]).statistic,
            "range": means.agg(["min", "max"]),
            "by_length": items.groupby("k")[["predicted", "correct"]].mean(),
        }
    return results


def analyse_reviews(source):
    """The map is LIME's words for the AI's class, and a human map is an expert's words."""
    tokens = pd.read_csv(source / "tokens.csv").groupby(["task", "question_id"])
    rows = []
    for item in pd.read_csv(source / "items.csv").dropna(subset="control_accuracy").itertuples():
        words, ai_correct = (
            tokens.get_group((item.task, item.question_id)),
            item.truth == item.ai_class,
        )
        shown = (words["lime_class"] == item.ai_class).to_numpy(float)
        row = {"trial": f"{item.task}{item.question_id}", "ai_correct": ai_correct}
        row["ai_confidence"] = item.ai_conf
        for name, accuracy in (
            ("prior", item.control_accuracy),
            ("observed", item.explanation_accuracy),
        ):
            row[name] = accuracy if ai_correct else 1 - accuracy
        for role, label in (("ai", item.ai_class), ("other", 1 - item.ai_class)):
            human = (words["expert_class"] == label).to_numpy(float)
            row |= {
                f"{name}_{role}": float(measure(shown, human)) for name, measure in MEASURES.items()
            }
            row[f"flat_{role}"] = float(cosine(np.ones_like(shown), human))
            row[f"area_{role}"] = human.mean()
        rows.append(row)
    results = analyse(pd.DataFrame(rows))
    return {
        "count": len(rows),
        "test": results.effects.set_index("effect").loc["map_content"],
        "errors": results.comparisons.query("measure == 'mse'").set_index("model"),
    }


def compare_published(source):
    """Rank Colin et al.'s explainers against the ResNet-50 table in docs/coco.md."""
    table = pd.read_csv(source / "published.csv")
    resnet_table = (ROOT / "docs/coco.md").read_text().split("| ResNet-50 |")[1].split("\n\n")[0]
    cells = [line.split("|") for line in resnet_table.splitlines()[2:]]
    predicted = pd.Series({row[1].strip(): float(row[2]) + float(row[3]) for row in cells})
    colin = {}
    for data, rows in table.query("study == 'colin2022' and measure == 'utility'").groupby(
        "data", sort=False
    ):
        shared = rows[rows["method"].isin(predicted.index)]
        colin[data] = spearmanr(predicted[shared["method"]], shared["value"]).statistic
    selvaraju = table.query("study == 'selvaraju2017'").set_index("method")["value"]
    return {"colin": colin, "colin_count": len(shared), "selvaraju": selvaraju}


def format_estimate(row):
    estimate, low, high = (number(row[name], ".2f") for name in ("estimate", "low", "high"))
    return f"{estimate} ({low} to {high}; {p_text(row['p_value'])})"


if __name__ == "__main__":
    data = Path(sys.argv[1])
    context = {
        "labarta": analyse_labarta(data / "labarta2024"),
        "lu": analyse_lu(data / "lu2024"),
        "reviews": analyse_reviews(data / "reviews"),
        "published": compare_published(data / "published-rankings"),
    }
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters.update(number=number, estimate=format_estimate, p_text=p_text)
    template = environment.from_string(Path(__file__).with_name("evidence.md.jinja").read_text())
    (ROOT / "docs/evidence.md").write_text(template.render(context, labels=labels()))
