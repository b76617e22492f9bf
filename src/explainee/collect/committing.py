"""Many requests' writes in one commit, since waiting for the disk is most of their time."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable
from typing import Any

from starlette.exceptions import HTTPException

from explainee.collect.store import Store


class Committer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: list[tuple[Callable[[], Any], asyncio.Future[Any]]] = []

    async def durably[Result](self, write: Callable[[], Result]) -> Result:
        """Returns what `write` did, once that is on the disk."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._commit)
        done: asyncio.Future[Result] = loop.create_future()
        self._waiting.append((write, done))
        return await done

    def _commit(self) -> None:
        batch, self._waiting = [one for one in self._waiting if not one[1].cancelled()], []
        try:
            with self._store.transaction():
                results = [write() for write, _ in batch]
        except sqlite3.Error as error:
            logging.getLogger("uvicorn.error").error(f"Nothing can be saved: {error}.")
            for _, done in batch:
                done.set_exception(HTTPException(503, "Nothing was saved. Send it again."))
        else:
            for (_, done), result in zip(batch, results, strict=True):
                done.set_result(result)
