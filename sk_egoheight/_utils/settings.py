"""Changing a library's process-wide setting for the length of a block."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any


class SharedSetting:
    """A setting that threads may hold at once: the first changes it, and the last restores it."""

    def __init__(self, read: Callable[[], Any], write: Callable[[Any], Any]) -> None:
        self._read, self._write = read, write
        self._lock = Lock()
        self._holders = 0

    @contextmanager
    def changed(self, change: Callable[[Any], Any]) -> Iterator[None]:
        """Replace the value by `change(value)`."""
        with self._lock:
            if self._holders == 0:
                self._before = self._read()
                self._write(change(self._before))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if self._holders == 0:
                    self._write(self._before)
