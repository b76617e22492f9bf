import os
import site
import subprocess
import sys
from pathlib import Path

from studies import ROOT, Study


def test_a_wheel_runs_outside_the_checkout(tmp_path):
    def call(*command, folder=tmp_path, fails=False):
        environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert bool(done.returncode) == fails, done.stderr[-4000:]
        return done.stdout + done.stderr

    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", ROOT)
    call(sys.executable, "-m", "venv", "--without-pip", "new")
    (wheel,) = tmp_path.glob("dist/*.whl")
    call(sys.executable, "-m", "pip", "--python", "new/bin/python", "install", "--no-deps", wheel)
    # The dependencies are borrowed, because torch alone is gigabytes. The checkout is not.
    (packages,) = tmp_path.glob("new/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    explainee = tmp_path / "new/bin/explainee"

    demo = call(explainee, "run", "--dry-run")
    assert "results/demo/report.html" in demo
    assert str(ROOT / "Snakefile") not in demo

    call(explainee, "init", "mine")
    assert "would be overwritten" in call(explainee, "init", "mine", fails=True)
    call(explainee, "init", "--slurm")
    assert "would be overwritten" in call(explainee, "init", "--slurm", fails=True)
    profiles = tmp_path / "slurm", tmp_path / "mine/slurm", ROOT / "profiles/slurm"
    assert len({(folder / "config.yaml").read_text() for folder in profiles}) == 1
    call(explainee, "run", "--directory", "mine")
    study = Study(Path(tmp_path, "mine"))
    assert len(study.table("trials")) == 20
    assert study.table("hypotheses").set_index("hypothesis")["p_value"].notna()["map_content"]
    assert study.provenance()["simulated"] == ["responses", "drawings"]
