"""Which device a job computes on."""

import fcntl
import logging
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Literal

import torch

from explainee.errors import InputError
from explainee.jobs.job import Job

SECONDS_BETWEEN_TRIES = 0.2
_held: list[IO[str]] = []  # a slot is ours until the process ends


def job_device(job: Job) -> torch.device:
    torch.set_num_threads(job.threads)
    return claim_device(job.settings["device"], job.given_gpu)


def claim_device(requested: Literal["auto", "cpu", "cuda"], given_gpu: bool) -> torch.device:
    """Return the job's device. `auto` falls back to the CPU, unless a scheduler gave a GPU."""
    if requested == "cpu":
        return torch.device("cpu")
    cause = ""
    if torch.cuda.is_available():  # which only asks the driver for a count
        try:
            return _claim_gpu(given_gpu)
        except torch.OutOfMemoryError:
            raise
        except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
            cause = f" ({str(error).strip().partition('\n')[0]})"
            while _held:
                _held.pop().close()
    problem = f"torch {torch.__version__} can use no GPU here{cause}"
    remedy = (
        "Install a build that suits the GPU and its driver, or set `device: cpu` in the "
        "configuration."
    )
    if requested == "cuda" or given_gpu:
        origin = "given" if given_gpu else "told to use"
        raise InputError(f"This job was {origin} a GPU, but {problem}. {remedy}")
    if cause:
        logging.getLogger("explainee").warning(f"Running on the CPU, because {problem}. {remedy}")
    return torch.device("cpu")


def _claim_gpu(given_gpu: bool) -> torch.device:
    count = torch.cuda.device_count()
    gpus = [str(torch.cuda.get_device_properties(n).uuid) for n in range(count)]
    slots = Path(tempfile.gettempdir(), f"explainee-gpus-{os.getuid()}")
    index = 0 if given_gpu and count == 1 else claim_free(gpus, slots)  # a scheduler has chosen
    torch.cuda.set_device(index)
    device = torch.device("cuda", index)
    run_test_operation(device)
    return device


def run_test_operation(device: torch.device) -> None:
    """Raise a `RuntimeError` if this build of torch or cuDNN has no kernels for the device."""
    values = torch.ones(1, 1, 4, 4, device=device)
    torch.conv2d(values, values).relu().item()


def claim_free(gpus: list[str], slots: Path) -> int:
    """Wait for a GPU that none of this user's jobs holds. Snakemake would give all the first."""
    slots.mkdir(mode=0o700, exist_ok=True)
    files = [(slots / gpu).open("a") for gpu in gpus]
    while True:
        for index, file in enumerate(files):
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _held.append(file)
                return index
        time.sleep(SECONDS_BETWEEN_TRIES)
