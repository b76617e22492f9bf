import fcntl
import shutil

import pytest
from studies import DATA, Study, copy_installation, write_tiny_study


@pytest.fixture(scope="session")
def finished(tmp_path_factory, worker_id):
    """The tiny study after a clean run. All workers share it, and none changes it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "finished"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            write_tiny_study(folder).run()
    return Study(folder)


@pytest.fixture
def study(finished, tmp_path):
    return finished.copy(tmp_path / "study")


@pytest.fixture
def unstarted(finished, tmp_path):
    return finished.copy(tmp_path / "study", "results", ".snakemake")


@pytest.fixture
def awkward(tmp_path):
    return Study(shutil.copytree(DATA / "awkward-study", tmp_path / "study"))


@pytest.fixture
def source(study, tmp_path):
    """Moves the study to a new installation, and returns that package's folder."""
    study.workflow = copy_installation(tmp_path / "installation")
    return study.workflow / "src/explainee"
