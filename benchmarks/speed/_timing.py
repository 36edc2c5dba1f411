"""Timing our code and a peer in turn, on the same cores."""

import os
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import cv2
import torch
from threadpoolctl import threadpool_limits

from sk_egoheight._core.cache import clear_memory_cache
from sk_egoheight.io._video.probe import _file_index


@dataclass
class Comparison:
    """One row of the speed table.

    `theirs` may be a number of seconds, where the peer is a clock such as the video's length.
    `peer_scale` multiplies the peer's time, where it is timed on a stated share of the work.
    """

    work: str
    peer: str
    ours: Callable[[], object]
    theirs: Callable[[], object] | float
    threads: int | None = None
    repeats: int = 3
    peer_scale: float = 1.0
    warm_up: bool = True


@contextmanager
def limited_threads(count: int | None) -> Iterator[None]:
    """Hold BLAS, OpenMP, OpenCV and torch to `count` threads (None: every core)."""
    count = count or os.cpu_count() or 1
    before = cv2.getNumThreads(), torch.get_num_threads()
    cv2.setNumThreads(count)
    torch.set_num_threads(count)
    try:
        with threadpool_limits(count):
            yield
    finally:
        cv2.setNumThreads(before[0])
        torch.set_num_threads(before[1])


def _seconds(work: Callable[[], object] | float, clock: Callable[[], float]) -> float:
    if not callable(work):
        return work
    clear_memory_cache()
    _file_index.cache_clear()
    start = clock()
    work()
    return clock() - start


def measure(case: Comparison, clock: Callable[[], float]) -> tuple[float, float]:
    """Return the median seconds of our side and of the peer, each from an empty cache."""
    with limited_threads(case.threads):
        if case.warm_up:
            _seconds(case.ours, clock)
        pairs = [
            (_seconds(case.ours, clock), _seconds(case.theirs, clock)) for _ in range(case.repeats)
        ]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    return ours, theirs * case.peer_scale


def _processor_time() -> float:
    """Of this process, and of the commands that it has run."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


CLOCKS = {"wall": time.perf_counter, "cpu": _processor_time}
