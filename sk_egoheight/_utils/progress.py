"""Progress bars, which the command line turns on and the library leaves off."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")
_visible = ContextVar("progress_visible", default=False)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Draw bars on standard error, if it is a terminal, for the length of the block."""
    token = _visible.set(True)
    try:
        yield
    finally:
        _visible.reset(token)


def track(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Iterate over `items`, with a bar once that has taken a second."""
    if not _visible.get():
        return items
    return tqdm(items, label, total, leave=False, delay=1, disable=None)


def above_bars() -> AbstractContextManager[None]:
    """Clear the bars for the length of the block, so that printed lines do not run into them."""
    return tqdm.external_write_mode()


def progress_is_visible() -> bool:
    """Whether bars are on, for a library that draws its own."""
    return _visible.get() and sys.stderr.isatty()
