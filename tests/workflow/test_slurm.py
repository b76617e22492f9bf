"""The shipped profile on a real Slurm, whose network namespace reaches nothing outside."""

import re
import shutil

from studies import NETWORK_RULES, ROOT

IMPATIENT = ["--slurm-init-seconds-before-status-checks=1", "--seconds-between-status-checks=1"]
THEN_LIST_JOBS = ["sh", "-c", '"$@"; status=$?; scontrol -o show job; exit $status', "sh"]


def submit(study, slurm, *arguments, also=(), fails=False):
    profile = ["--profile", ROOT / "profiles/slurm", *IMPATIENT]
    run = study.run(
        *study.tables, *also, *profile, *arguments, prefix=[slurm, *THEN_LIST_JOBS], fails=fails
    )
    lines = re.findall(r"^JobId=.*", run.output, re.MULTILINE)
    return run, [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines]


def test_only_the_network_is_submitted_and_the_tables_equal_a_local_runs(
    unstarted, finished, slurm
):
    unstarted.configure(embeddings={"methods": ["pca"]})
    _, jobs = submit(unstarted, slurm, also=["embeddings"])
    unstarted.assert_equals(finished)
    assert len(jobs) == 7
    rules = {re.search(r"rule_(\w+)", job["StdOut"])[1] for job in jobs}
    assert rules == NETWORK_RULES | {"make_section"}
    for job in jobs:
        assert (job["Partition"], job["TresPerJob"]) == ("gpu", "gres:gpu:1")


def test_an_unusable_gpu_fails_clearly_and_a_retry_asks_for_more(study, slurm):
    study.configure(device="auto")
    next(study.results.glob("work/shards/maps/cam/*.npz")).unlink()
    shutil.rmtree(study.results / "maps/cam")
    run, jobs = submit(study, slurm, "--retries=1", fails=True)
    assert "This job was given a GPU, but torch" in run.output
    assert [job["TimeLimit"] for job in jobs] == ["00:06:00", "00:11:00"]
    first, second = (int(job["MinMemoryNode"].removesuffix("M")) for job in jobs)
    assert second in (2 * first - 1, 2 * first)
