"""Start local jobs by forking a process that has their imports, which are most of a short job.

Snakemake still starts each job as a command. That command hands its work over, and waits.
"""

import json
import os
import select
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

KILLED = 137
POOLS = ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")


class WarmProcess:
    """It lives as long as this object. Where it is not started, each job runs by itself."""

    def __init__(self) -> None:
        # Not in TMPDIR, because a socket's path must be short.
        self.address = Path("/tmp", f"explainee-{os.urandom(16).hex()}", "jobs")

    def start(self, launcher: Sequence[str | Path]) -> None:
        # A fork keeps no pool of threads, and cannot use CUDA once that has started. Only torch
        # uses several threads, and its jobs ask for their own.
        environment = os.environ | {f"{pool}_NUM_THREADS": "1" for pool in POOLS}
        environment["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
        try:
            self.address.parent.mkdir(0o700)
        except OSError:
            return
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(self.address))
            listener.listen(socket.SOMAXCONN)
            given = listener.fileno()
            self._process = subprocess.Popen(
                [*launcher, str(given)], stdin=subprocess.PIPE, pass_fds=[given], env=environment
            )


def delegate(address: str, arguments: list[str]) -> int:
    """Returns the job's exit status."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        socket.send_fds(connection, [b"."], [sys.stderr.fileno()])
        connection.sendall(json.dumps([arguments, dict(os.environ)]).encode() + b"\n")
        status = connection.recv(1)
    return status[0] if status else KILLED


def serve(listener: socket.socket, prepare: Callable[..., None], run: Callable[..., int]) -> None:
    """Until standard input closes, as it does when Snakemake ends or is killed."""
    address = Path(listener.getsockname())
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            with listener.accept()[0] as connection, suppress(ValueError, ConnectionError):
                (terminal,) = socket.recv_fds(connection, 1, 1)[1]
                with connection.makefile("rb") as request:
                    arguments, environment = json.loads(request.readline())
                prepare(*arguments)
                if not os.fork():
                    listener.close()
                    _become_job(connection, terminal, environment, lambda: run(*arguments))  # noqa: B023
                os.close(terminal)
    finally:
        address.unlink()
        address.parent.rmdir()


def _become_job(
    connection: socket.socket, terminal: int, environment: dict[str, str], job: Callable[[], int]
) -> None:
    def end_with_the_command() -> None:
        with suppress(OSError):
            connection.recv(1)
        os._exit(KILLED)

    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        threading.Thread(target=end_with_the_command, daemon=True).start()
        os.dup2(terminal, sys.stderr.fileno())
        os.environ.update(environment)
        connection.send(bytes([job()]))
    finally:
        os._exit(0)
