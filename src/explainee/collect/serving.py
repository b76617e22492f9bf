"""`explainee serve`."""

import gc
import ipaddress
import signal
import socket
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import uvicorn

from explainee.collect import directories
from explainee.collect.administration import locate_study
from explainee.collect.key import Key
from explainee.collect.kit_updates import adopt_kit, publish_plan
from explainee.collect.researcher import PASSWORD_FILE, USER, researcher_routes
from explainee.collect.server import HEADERS, Study, application
from explainee.collect.store import Store
from explainee.collect.text import has_unfinished_consent
from explainee.errors import InputError

MAX_CONNECTIONS = 4000


def serve(kit: Path | None, data: Path | None, host: str, port: int) -> None:
    """Serve the copy of the kit that is stored with the answers."""
    kit, data_directory = locate_study(kit, data)
    if not (data_directory / directories.ANSWERS).exists():
        Key.read(kit)  # so that a missing kit leaves no directory behind
    directories.prepare_data_directory(data_directory, kit)
    # Uvicorn raises the signal again after its shutdown. By default that would end the process
    # before the databases close, and leave all answers in their write-ahead logs.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=MAX_CONNECTIONS)
    except (OSError, OverflowError) as error:
        raise InputError(f"{error}. Give another --host or --port.") from None
    with (
        listener,
        directories.hold_server_lock(data_directory),
        closing(Store(data_directory)) as store,
    ):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms
        warnings = _select_kit(kit, data_directory, store)
        stored_kit = directories.list_stored_kits(data_directory)[-1]
        key, site = Key.read(stored_kit), stored_kit / "site"
        is_open = directories.is_pilot(data_directory) or not has_unfinished_consent(site)
        study = Study(key, store, partial(publish_plan, data_directory), is_open)
        app = application(study, site, researcher_routes(key, data_directory))
        bound, port = listener.getsockname()[:2]
        link = f"http://{f'[{bound}]' if ':' in bound else bound}:{port}/"
        warnings += key.warnings
        if not ipaddress.ip_address(bound).is_loopback:
            warnings.append(
                "Others can reach this address without encryption. Put HTTPS in front of it."
            )
        print(
            *(f"Warning: {warning}" for warning in warnings),
            f"Answers go to {data_directory.resolve()}. So far {store.count():,} people have "
            "started.",
            f"  Guessers:    {link}",
            f"  Drawers:     {link}?task={key.drawers_task}",
            f"  You:         {link}{USER} (user {USER}, password in "
            f"{data_directory / PASSWORD_FILE})",
            sep="\n",
            flush=True,
        )
        options = uvicorn.Config(
            app,
            headers=HEADERS,
            access_log=False,  # addresses and links identify people
            log_level="warning",
            server_header=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=5,
            ws="none",
            loop="asyncio",  # uvloop accepts one connection a turn, so a crowd waits to join
        )
        gc.freeze()  # or each full collection holds up every request
        uvicorn.Server(options).run([listener])


def _select_kit(kit: Path, data_directory: Path, store: Store) -> list[str]:
    """Update the stored kit if `kit` fits its participants, and return any warning."""
    if store.is_from_jatos():
        raise InputError(
            f"{data_directory} holds answers from JATOS. Name another directory with --data."
        )
    if not (reason := adopt_kit(kit, data_directory, store)):
        return []
    problem = f"{kit} {reason}, so it does not fit the answers in {data_directory}."
    if directories.is_pilot(data_directory):
        raise InputError(f"{problem} Name another directory with --data, such as pilot2.")
    return [
        f"{problem} The stored kit is served. For the new one, name another directory with --data."
    ]
