"""Run one script of the workflow: `python -P launch.py SCRIPT LOG SETTINGS < FILES`.

It sends the script's output to its log, shows progress and faults on the terminal too, and makes
the outputs appear only when the script has finished. With a listening socket's descriptor as its
one argument, it is the warm process from which other launches fork their jobs.
"""

import gc
import importlib.util
import json
import logging
import os
import pkgutil
import resource
import runpy
import socket
import sys
import time
import traceback
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any


def main(arguments: list[str]) -> int:
    _import_own_package()
    from explainee.jobs.warm import delegate, serve

    if len(arguments) == 1:
        with suppress(KeyboardInterrupt):
            serve(socket.socket(fileno=int(arguments[0])), _import_for, _launch)
        return 0
    arguments = [*arguments, sys.stdin.read()]
    address = json.loads(arguments[-1])["warm"]
    is_warm = address and Path(address).exists()
    return delegate(address, arguments) if is_warm else _launch(*arguments)


def _import_for(script: str, _log: str, _settings: str, described: str) -> None:
    with suppress(Exception):  # the job meets the same fault, and has a log for it
        runpy.run_path(script)
        for entry in json.loads(described)["untracked"].get("calls", ()):
            pkgutil.resolve_name(entry)
    sys.stdout.flush()


def _launch(script: str, log: str, settings: str, described: str) -> int:
    from explainee.errors import InputError

    files = json.loads(described)
    logger = _start_log(Path(log), " ".join([Path(script).stem, *files["wildcards"].values()]))
    started = time.monotonic()
    try:
        _run(script, files, settings)
    except InputError as error:
        # It can quote a participant's id, which must stay out of the results and so of the log.
        print(f"The input was refused. The reasons are in {files['fault']}", flush=True)
        Path(files["fault"]).write_text(str(error), encoding="utf-8")
        return 1
    except OSError as error:
        traceback.print_exc()
        fault = f"{error}. Check the disk's free space and permissions, then run again."
    except Exception as error:
        traceback.print_exc()
        fault = f"{type(error).__name__}: {error}\nThe traceback is in {log}."
    else:
        print(f"Done in {time.monotonic() - started:.1f} s, {_usage()}.", flush=True)
        return 0
    sys.stdout.flush()
    logger.error(fault)
    Path(files["fault"]).write_text(fault, encoding="utf-8")
    return 1


def _usage() -> str:
    usage = resource.getrusage(resource.RUSAGE_SELF)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return f"with {usage.ru_utime + usage.ru_stime:.1f} s of processor time and {megabytes:.0f} MB"


def _import_own_package() -> None:
    """Under conda the job's Python lacks explainee, and must not see Snakemake's other packages."""
    spec = importlib.util.spec_from_file_location(
        "explainee", Path(__file__).parents[1] / "__init__.py"
    )
    assert spec and spec.loader
    sys.modules["explainee"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["explainee"])


def _start_log(log: Path, job: str) -> logging.Logger:
    terminal = os.fdopen(os.dup(sys.stderr.fileno()), "w")
    with log.open("w") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    logger = logging.getLogger("explainee")
    logger.setLevel(logging.INFO)
    logger.propagate = False
    on_terminal = logging.StreamHandler(terminal)
    on_terminal.setFormatter(logging.Formatter(f"{job}: %(message)s"))
    on_terminal.addFilter(lambda record: record.levelno < logging.ERROR)  # Snakemake shows those
    logger.handlers = [on_terminal, logging.StreamHandler(sys.stderr)]
    return logger


def _run(script: str, files: dict[str, Any], settings: str) -> None:
    from explainee.files.atomic import remove_partials, whole
    from explainee.jobs.job import Job
    from explainee.jobs.output_records import record_outputs
    from explainee.jobs.runs import join_run
    from explainee.jobs.user_reads import ReadObserver

    with join_run(Path(files["lock"])), ExitStack() as outputs:
        partial = {}
        for name, path in files["output"].items():
            remove_partials(Path(path))
            partial[name] = outputs.enter_context(whole(Path(path)))
        job = Job(
            inputs={name: [Path(path) for path in paths] for name, paths in files["input"].items()},
            output=partial,
            wildcards=files["wildcards"],
            settings=json.loads(settings) | files["untracked"],
            threads=files["threads"],
            given_gpu=files["given_gpu"],
        )
        script_main = runpy.run_path(script)["main"]
        gc.freeze()
        gc.enable()
        observer = ReadObserver(files["read_logs"], Path(script).parent)
        script_main(job)
        observer.save()
        partials = {Path(path): partial[name] for name, path in files["output"].items()}
        inputs = (path for paths in job.inputs.values() for path in paths)
        record_outputs(partials, files["rule"], job.wildcards, settings, inputs)


if __name__ == "__main__":
    # Collecting garbage among the imports, and unloading them, is a third of a short job's time.
    gc.disable()
    try:
        os._exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        os._exit(130)
