"""Sharing work between as many threads as torch is allowed."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from itertools import chain, pairwise
from threading import Event
from typing import Any, NamedTuple, TypeVar

import torch

T = TypeVar("T")


class _Pool(NamedTuple):
    executor: ThreadPoolExecutor
    size: int
    closed: Event


_pool: ContextVar[_Pool | None] = ContextVar("pool", default=None)


@contextmanager
def torch_thread_pool() -> Iterator[_Pool]:
    """Give torch's threads to our kernels for the length of the block.

    Torch's idle workers spin, which would take the cores from ours, and its layers here are too
    small to gain from them. On one thread its sums also keep one order whatever the machine.
    """
    if pool := _pool.get():
        yield pool
        return
    count = torch.get_num_threads()
    with ThreadPoolExecutor(max(count - 1, 1)) as executor:
        pool = _Pool(executor, count, Event())
        token = _pool.set(pool)
        torch.set_num_threads(1)
        try:
            yield pool
        finally:
            pool.closed.set()  # After Ctrl-C, the other threads stop at their next batch.
            torch.set_num_threads(count)
            _pool.reset(token)


def in_slices(work: Callable[[slice], T], length: int) -> list[T]:
    """Call `work` on slices that cover ``range(length)``, one for each thread.

    Threads that are left over are shared out among the calls that `work` makes in its turn.
    """
    with torch_thread_pool() as pool:
        if pool.closed.is_set():
            raise CancelledError
        count = max(min(pool.size, length), 1)

        def run(part: slice) -> T:
            _pool.set(pool._replace(size=pool.size // count))
            return work(part)

        edges = [length * i // count for i in range(count + 1)]
        first, *rest = (slice(*ends) for ends in pairwise(edges))
        futures = [pool.executor.submit(copy_context().run, run, part) for part in rest]
        return [copy_context().run(run, first), *(future.result() for future in futures)]


def map_in_threads(function: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
    """Return `function(item)` for each item, with a run of them for each thread."""
    return [*chain(*in_slices(lambda part: [*map(function, items[part])], len(items)))]
