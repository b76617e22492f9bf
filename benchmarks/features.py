"""Each feature at the usual size and at ten times it: `python benchmarks/features.py [PHOTOS]`.

Everything gets all cores. The people are simulated, and the network's weights are random.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import chdir
from functools import partial
from pathlib import Path

import bench
import deletion
import fits
import made_up
import numpy as np
import pandas as pd
import peers
import torch
from bench import header, row, timed

import explainee
from explainee.attention.encoders import TextClassifier
from explainee.audits.agreement import pixel_order
from explainee.cli import WORKFLOW
from explainee.theory.trees import trial_features

COMMAND = [Path(sys.executable).with_name("explainee")]
SNAKEMAKE = [Path(sys.executable).with_name("snakemake"), "-s", WORKFLOW / "Snakefile"]
BATCH_SIZES = (8, 16, 32, 64, 128)  # a peer gets its best
RESULTS = Path("results", made_up.NAME)


def command(*arguments):
    started = time.time()
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert not done.returncode, done.stderr[-3000:]
    seconds = time.time() - started
    logs = [log for log in Path("results").rglob("*.log") if log.stat().st_mtime > started]
    jobs = [
        (log.relative_to("results").parts[2].removesuffix(".log"), float(spent), int(megabytes))
        for log in logs
        for spent, megabytes in re.findall(r"Done in (\S+) s.* (\d+) MB", log.read_text())
    ]
    if jobs:
        by_rule = pd.DataFrame(jobs, columns=["rule", "s", "MB"]).groupby("rule")
        slowest = by_rule.agg({"s": "sum", "MB": "max"}).nlargest(4, "s").round(1)
        print(*arguments[1:], f"{seconds:.1f} s", slowest.to_dict("index"), file=sys.stderr)
    return seconds


def target(*arguments, both=False):
    """`explainee run` becomes Snakemake's process, so only a few targets are timed both ways."""
    found = {}
    if both:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(["cp", "-a", ".", folder], check=True)
            with chdir(folder):
                found["Snakemake"] = command(*SNAKEMAKE, *arguments)
    return found | {"Command": command(*COMMAND, "run", *arguments)}


def seconds(work, *arguments, **options):
    return timed(work, *arguments, **options)[0]


def of_maps(*given):
    model, images, classes = given = [one.to(bench.DEVICE) for one in given]
    batch, _ = bench.best_batch(torch.no_grad()(model), images, BATCH_SIZES)

    def beside_captum(count):
        some = model, images[:count], classes[:count]
        theirs = (peers.gradcam(*some, size, made_up.LAYER) for size in BATCH_SIZES)
        return {
            "Python": min(seconds(explainee.explain, *some, "gradcam") for _ in BATCH_SIZES),
            "Peer": min(seconds(list, maps) for maps in theirs),
        }

    yield "Choosing trials", target("plan", both=True)
    yield "Grad-CAM's maps", target("maps", both=True) | beside_captum(len(images))
    yield "Grad-CAM of one image; of ten", beside_captum(len(images) // 89)
    maps = explainee.explain(*given, "gradcam")
    ranks = np.array([-np.argsort(pixel_order(one)) for one in maps], "f4").reshape(maps.shape)
    yield (
        "Deletion and insertion",
        {
            "Python": seconds(explainee.audit, *given, ranks, "deletion", steps=deletion.STEPS),
            "Peer": seconds(deletion.peer, *given, ranks, batch),
        },
    )


def of_analysis():
    yield "`check`", {"Command": command(*COMMAND, "check")}
    report = target(both=True)
    trials, responses, drawers = (
        pd.read_parquet(RESULTS / f"work/{name}.parquet")
        for name in ("fidelity", "responses", "without_each_drawer")
    )
    yield "The report", report | {"Python": seconds(explainee.analyse, trials, responses, drawers)}
    yield (
        "Fits and cross-validation",
        {
            "Python": seconds(fits.ours, trials),
            "Peer": seconds(fits.scipy_per_fold, trials),
        },
    )
    yield "A run with nothing to do", target(both=True)
    change = trials["observed"] - trials["prior"]
    explained = seconds(explainee.explain_table, trial_features(trials), change)
    yield "`black_box`", target("black_box") | {"Python": explained}


def of_targets():
    for name in ("archive", "study_kit", "compare", "embeddings", "layers"):
        yield f"`{name}`", target(name)


def of_training():
    yield "Training a CNN", target("plan", "--configfile", "training.yaml")


def of_texts():
    texts = pd.read_csv("texts.csv").query("split == 'test'")["text"]
    items = [torch.randn(len(text.split()), 300) for text in texts]
    model = TextClassifier("bilstm", torch.randn(8, 300), 2).eval()
    probed = seconds(explainee.probe_attention, model.read, items)
    yield "`attention`", target("attention", "--configfile", "texts.yaml") | {"Python": probed}


def measure(photos, trials, parts, kept):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        maps = partial(of_maps, *made_up.write_study(photos, trials))
        every = {"maps": maps, "analysis": of_analysis, "targets": of_targets}
        for name, part in (every | {"training": of_training, "texts": of_texts}).items():
            for feature, found in part() if name in parts else ():
                print(trials, feature, found, file=sys.stderr, flush=True)
                yield feature, found
        if kept:
            shutil.copytree(folder, kept / str(trials), dirs_exist_ok=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = bench.parser()
    parser.add_argument("--trials", type=int, nargs="+", default=[89, 890])
    parser.add_argument("--parts", default="maps,analysis,targets,training,texts")
    parser.add_argument("--keep", type=Path, help="a folder for the studies, to profile them")
    given = parser.parse_args()
    options = given.parts.split(","), given.keep and given.keep.resolve()
    photos = bench.photo_files(given.photos)
    sizes = [dict(measure(photos, trials, *options)) for trials in given.trials]
    ways = "Snakemake", "Command", "Python", "Peer"
    header("Feature", *ways)
    for feature, first in sizes[0].items():
        cells = (
            "; ".join(f"{one[feature][way]:.3g}" for one in sizes if way in first) for way in ways
        )
        row(feature, *cells)
