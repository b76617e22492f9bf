"""One shard of about a minute through the workflow, beside the same maps from Python."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import bench
import torch
import yaml
from bench import header, row, timed

import explainee

MODEL, IMAGES, MASKS = "resnet50.tv_in1k", 4, 300
photos = bench.parser().parse_args().photos


def run(folder, masks):
    study = {"name": "shard", "images": "images", "trials": "trials.csv", "model": {"name": MODEL}}
    explainers = {"teaching": {"method": "bayesian_teaching", "masks": masks}}
    (folder / "study.yaml").write_text(yaml.safe_dump(study | {"explainers": explainers}))
    command = [Path(sys.executable).with_name("explainee"), "run", "maps", "--cores", "1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    (folder / "images").mkdir()
    lines = ["trial,image,truth,foil"]
    for number, file in enumerate(bench.photo_files(photos)[:IMAGES]):
        shutil.copy(file, folder / "images")
        lines.append(f"t{number},{file.name},bee,ant")
    (folder / "trials.csv").write_text(os.linesep.join(lines))
    run(folder, 1)  # everything but the maps
    whole, _ = timed(run, folder, MASKS)
    log = max(folder.glob("results/shard/logs/explain_images/*/*.log"), key=os.path.getmtime)
    job = float(re.search(r"Done in (\S+) s", log.read_text())[1])

torch.set_num_threads(1)
model, images = bench.pretrained(MODEL), bench.photographs(photos, IMAGES)
call, _ = timed(explainee.explain, model, images, [309] * IMAGES, "bayesian_teaching", masks=MASKS)
header("Python call", "The shard's job", "The whole rerun")
row(f"{call:.1f} s", *(f"{one:.1f} s, {one / call - 1:+.0%}" for one in (job, whole)))
