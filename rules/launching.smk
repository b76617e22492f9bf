# How a rule runs its script.
#
# Rules use `shell:` and not `script:`, which would redo GPU jobs whenever a checkout or a reinstall
# gave the script a new date.

import json
import os
import shlex
import uuid
from functools import cache

from snakemake.settings.types import DeploymentMethod

from explainee.files.digests import canonical, file_digest
from explainee.jobs.code import PACKAGE
from explainee.jobs.warm import WarmProcess

LAUNCH = "{params.command} {log:q} {params.settings:q} <<< {params.files:q}"
TEMPLATES = [file_digest(path) for path in sorted(PACKAGE.glob("report/templates/*.*"))]
UNDER_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
PYTHON = "python" if UNDER_CONDA else sys.executable
# Otherwise glibc hands each batch's activations back to the kernel, and faults them in again.
KEEP_HEAP = [f"MALLOC_{name}_THRESHOLD_={2**28}" for name in ("MMAP", "TRIM")]
LAUNCHER = ["env", *KEEP_HEAP, PYTHON, "-P", PACKAGE / "jobs/launch.py"]
WARM = WarmProcess() if workflow.is_main_process and not UNDER_CONDA else None


def launch(script, tracked=lambda wildcards: {}, **untracked):
    """The params for LAUNCH. Snakemake reruns a job when `tracked` changes.

    It ignores params that take `input`, so moving the installation reruns nothing. `calls` lists
    each `module:function` that the script finds by name, for the warm process to import.
    """
    command = [*LAUNCHER, ROOT / f"scripts/{script}.py"]

    def get_rule_name(output):
        """Params are not told their rule, and rules that inherit from one another share them."""
        return next(
            candidate.name
            for candidate in workflow.rules
            if candidate.params.get("files") is files and candidate.is_producer(output[0])
        )

    def files(wildcards, input, output, threads, resources):
        return canonical(
            {
                "input": {
                    name: [v] if isinstance(v, str) else list(v) for name, v in input.items()
                },
                "output": {name: str(path) for name, path in output.items()},
                "rule": get_rule_name(output),
                "wildcards": dict(wildcards.items()),
                "threads": threads,
                "given_gpu": bool(resources.get("gpu") or "gpu" in str(resources.get("gres"))),
                "lock": RUNS.lock,
                "warm": WARM and WARM.address,
                "fault": RUNS.faults / uuid.uuid4().hex,
                "read_logs": STAGES.read_logs if STUDY else {},
                "untracked": untracked,
            }
        )

    return {
        "command": lambda wildcards, input: shlex.join(map(str, command)),
        "settings": lambda wildcards: canonical(tracked(wildcards)),
        "files": files,
    }


def staged(stage):
    """A stage's settings are already in its folder's name."""
    return launch(stage.script, **stage.settings)


def tracked(script, entries=lambda wildcards: (), **settings):
    """For outputs with a fixed name: rerun when the settings or the reachable code change."""
    return launch(script, lambda w: {"code": LAYOUT.code(script, *entries(w)), **settings})
