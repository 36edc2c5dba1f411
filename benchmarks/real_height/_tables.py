"""The rows of each table."""

from collections.abc import Iterable, Iterator
from typing import Any

import joblib

from benchmarks.real_height._clips import AXES, CACHE, Clip, path_length, windows
from benchmarks.real_height._scores import (
    SETTINGS,
    Outcome,
    constant_guess,
    estimate,
    move,
    score,
)
from benchmarks.real_height._script import reconstruct, script_height
from benchmarks.real_height._variants import variant

Rows = Iterator[tuple[Any, ...]]
Results = list[tuple[Clip, dict[str, Outcome]]]

METHODS = (*SETTINGS, "constant guess", "pycolmap script")
DISTANCE_TOLERANCE_M = 0.1  # The labels' last digit.


def _check_distance(clip: Clip) -> None:
    """Make sure that the windows' distances are measured as the label's was."""
    length = path_length(clip.track[AXES].to_numpy())
    if abs(length - clip.distance) > DISTANCE_TOLERANCE_M:
        raise ValueError(f"{clip.name}: the path is {length:.2f} m, the label {clip.distance} m")


def run_methods(clips: list[Clip]) -> Results:
    """Run every method on each clip and on its windows."""
    for clip in clips:
        _check_distance(clip)
    mapper = joblib.Memory(CACHE, verbose=0).cache(reconstruct, ignore=["threads"])
    results = []
    for part in [*clips, *(window for clip in clips for window in windows(clip))]:
        outcomes = [estimate(part, setting) for setting in SETTINGS]
        outcomes += [constant_guess(part, clips), Outcome(script_height(part, mapper=mapper))]
        results.append((part, dict(zip(METHODS, outcomes, strict=True))))
    return results


def summary(results: Results) -> Rows:
    groups: dict[str, Results] = {}
    for clip, outcomes in results:
        name = f"windows of {clip.kind}s" if clip.frames else f"whole {clip.kind}s"
        groups.setdefault(name, []).append((clip, outcomes))
    for name, group in groups.items():
        truths = [clip.height_cm for clip, _ in group]
        for method in METHODS:
            yield name, method, *score(truths, [outcomes[method] for _, outcomes in group])


def whole_clips(results: Results) -> Rows:
    for clip, outcomes in results:
        if clip.frames is None:
            yield f"`{clip.name}` ({clip.kind})", f"{clip.height_cm:.0f}", *outcomes.values()


def unlabelled(clips: list[Clip]) -> Rows:
    return ((f"`{clip.name}`", estimate(clip, "nothing")) for clip in clips)


def moves(clips: list[Clip], setting: str, changes: Iterable[str]) -> Rows:
    for clip in clips:
        before = estimate(clip, setting)
        afters = (estimate(variant(clip, change), setting) for change in changes)
        yield f"`{clip.name}`", before, *(move(before, after) for after in afters)
