"""Read a million responses in each format, and read and rasterize 100,000 lassos.

Each is a fresh process, so its time includes the imports, and its memory is its own.
"""

import json
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # for its writers of each format

TRIALS, PEOPLE, DRAWERS, POINTS = 500, 1000, 100, 100


def trials():
    from readers import trial_table

    rows = [(f"t{n}", f"image{n}.jpg", f"class {n}", f"class {n + 1}") for n in range(TRIALS)]
    return trial_table(rows, (500, 375))


def write_responses(folder, name):
    import exports
    import numpy as np
    import pandas as pd

    people = [(f"{arm}{n:020}", arm) for arm in exports.ARMS for n in range(PEOPLE)]
    table = pd.DataFrame(people, columns=["participant", "condition"]).merge(trials(), "cross")
    table["response"] = table["truth"].mask(
        np.random.default_rng(0).random(len(table)) < 0.3, table["foil"]
    )
    table = exports.with_presentation(
        table[["participant", "condition", "trial", "response"]], trials()
    )
    return getattr(exports, name)(folder, table)


def read_responses(config):
    from readers import responses_of

    exclude = {"fastest_ms": 400, "fewest_answers": 400}
    configs = config if isinstance(config, list) else [config]
    found = responses_of(trials(), *configs, exclude=exclude)
    found.notes.model_dump_json()
    assert len(found.everyone) == 2 * PEOPLE * TRIALS


def write_lassos(folder):
    import numpy as np

    generator, angles = np.random.default_rng(0), np.linspace(0, 2 * np.pi, POINTS)
    with (folder / "drawings.csv").open("w") as file:
        file.write("participant,trial,label,points\n")
        for row in trials().itertuples():
            for label in (row.truth, row.foil):
                radii = generator.uniform(30, 150, (DRAWERS, 1)) + generator.normal(
                    0, 3, (DRAWERS, POINTS)
                )
                rims = radii[..., None] * np.column_stack([np.cos(angles), np.sin(angles)])
                lassos = (rims + generator.uniform(120, 280, (DRAWERS, 1, 2))).round(1).tolist()
                file.writelines(
                    f'd{n},{row.trial},{label},"{json.dumps(one)}"\n'
                    for n, one in enumerate(lassos)
                )
    return folder


def read_and_rasterize(folder):
    """The workflow's two scripts, in turn."""
    import runpy

    from explainee.jobs.job import Job

    def run(script, inputs, outputs, **settings):
        main = runpy.run_path(f"{Path(__file__).parents[1]}/scripts/{script}.py")["main"]
        main(Job(inputs, {name: folder / name for name in outputs}, {}, settings, 1, False))

    trials().to_parquet(folder / "trials")
    settings = {"exports": [{"file": folder / "drawings.csv"}], "exclude": {}, "frame": {}}
    settings |= {"family": {"manifests": folder / "manifests", "code": ""}, "shard_size": 32}
    inputs = {"trials": [folder / "trials"], "card": []}
    run("read_drawings", inputs, ["notes", "drawings", "plan"], **settings)
    for manifest in folder.glob("manifests/*"):
        run("rasterize_drawings", {"manifest": [manifest]}, ["maps"])


def measured(work, argument):
    started = time.perf_counter()
    work(argument)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return f"{time.perf_counter() - started:.0f} s | {peak / 1e3:,.0f} MB"


def apart(work, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(work, arguments)


if __name__ == "__main__":
    formats = "long_csv wide_tsv excel parquet jspsych_csv jatos qualtrics gorilla psychopy lassos"
    print("| Input | Time | Memory |\n| --- | --- | --- |")
    for name in sys.argv[1:] or formats.split():
        with tempfile.TemporaryDirectory() as scratch:
            if name == "lassos":
                work = read_and_rasterize, apart(write_lassos, Path(scratch))
            else:
                work = read_responses, apart(write_responses, Path(scratch), name)
            print(f"| {name} | {apart(measured, *work)} |", flush=True)
