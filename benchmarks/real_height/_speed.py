"""Timing `estimate_height` and the script in turn, neither from a cache."""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks.real_height._clips import Clip
from benchmarks.real_height._scores import Outcome, estimate
from benchmarks.real_height._script import script_height
from benchmarks.speed._timing import Comparison, measure


def _time(clip: Clip, threads: int) -> tuple[tuple[float, float], list[Outcome]]:
    outcomes = []
    case = Comparison(
        clip.name,
        "pycolmap script",
        lambda: outcomes.append(estimate(clip, "distance and fov")),
        lambda: outcomes.append(Outcome(script_height(clip, threads))),
        threads=threads,
        repeats=1,  # The script takes minutes.
    )
    return measure(case, time.perf_counter), outcomes[-2:]  # The first was the warm-up.


def _cells(ours: float, theirs: float) -> tuple[str, ...]:
    return f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}"


def speed(clips: list[Clip], threads: int) -> Iterator[tuple[object, ...]]:
    """Yield the times with the answers, because giving up early is fast too."""
    totals = np.zeros(2)
    for clip in clips:
        seconds, outcomes = _time(clip, threads)
        totals += seconds
        yield f"`{clip.name}`", *_cells(*seconds), *outcomes
    yield "**all**", *_cells(*totals), "", ""
