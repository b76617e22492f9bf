import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.register_profile("long", deadline=None, max_examples=3000, database=None)
settings.load_profile("seeded")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests themselves run side by side
os.environ.setdefault("NUMBA_DISABLE_JIT", "1")  # compiling UMAP takes a minute

SHARED = Path(__file__).parents[2] / "shared"


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=4, help="how often to kill the workflow")
    parser.addoption("--changes", type=int, default=4, help="steps of the test of random changes")


def pytest_collection_modifyitems(items):
    items.sort(
        key=lambda item: "slurm" not in item.fixturenames
    )  # they mostly wait, so start early


def skip_outside_ci(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared_data():
    if not (SHARED / "data").is_dir():
        skip_outside_ci("needs the third-party data in ../shared/data")
    return SHARED / "data"


@pytest.fixture(scope="session")
def samples(shared_data):
    """Real exports of other people's tools."""
    return shared_data.with_name("formats")


@pytest.fixture
def as_root():
    if os.geteuid():
        skip_outside_ci("needs root")


@pytest.fixture
def slurm(as_root):
    """The command that runs another beside a one-node cluster."""
    if not shutil.which("slurmctld"):
        skip_outside_ci("needs Slurm, which .ci/run installs")
    return Path(__file__).with_name("slurm") / "with-slurm.sh"


@pytest.fixture
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")) or not shutil.which("npm"):
        skip_outside_ci("needs Chromium and npm, which .ci/run installs")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=quiet, chromium_sandbox=os.geteuid() != 0
        )


@pytest.fixture(autouse=True)
def always_tuned(monkeypatch):
    """Or a test's few images would miss the path that real work takes."""
    monkeypatch.setattr("explainee.explainers.running.PASSES_WORTH_TUNING", 0)
    monkeypatch.setattr("explainee.explainers.running.WORTH_TESTING", 0)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path
