"""Progress as whole lines: parallel jobs share one terminal, and logs cannot redraw a bar."""

import logging
import time
from collections.abc import Collection, Iterator

from tqdm import tqdm

SECONDS_BETWEEN_LINES = 15


class Progress:
    """It has the methods of tqdm's that pooch calls. A total of 0 means unknown."""

    def __init__(self, what: str, total: int = 0) -> None:
        self._what, self.total = what, total
        self.reset()

    def reset(self) -> None:
        self._done = 0
        self._started = self._last_line = time.monotonic()

    close = reset

    def update(self, more: int) -> None:
        self._done += more
        now = time.monotonic()
        if now - self._last_line < SECONDS_BETWEEN_LINES:
            return
        self._last_line = now
        line = f"{self._done:,} {self._what}"
        if self.total >= self._done > 0:
            left = (now - self._started) / self._done * (self.total - self._done)
            line = (
                f"{self._done:,} of {self.total:,} {self._what}, {tqdm.format_interval(left)} left"
            )
        logging.getLogger(__name__).info(line)


def progress[Item](items: Collection[Item], what: str) -> Iterator[Item]:
    meter = Progress(what, len(items))
    for item in items:
        yield item
        meter.update(1)
