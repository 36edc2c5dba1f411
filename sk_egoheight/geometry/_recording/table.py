"""The camera's height through a long recording, as a table of segments."""

import itertools
import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.ndimage import median_filter

from sk_egoheight._core.cache import map_cached
from sk_egoheight.geometry._camera import Floats, Integers
from sk_egoheight.geometry._footage import RATE, sample, split_evenly
from sk_egoheight.geometry._height import HeightEstimate, estimate_from
from sk_egoheight.geometry._measurement import NO_FLOOR, NO_TRAVEL
from sk_egoheight.geometry._recording.activity import (
    Bout,
    find_bouts,
    is_new_height,
    split_by_height,
)
from sk_egoheight.geometry._recording.shots import MIN_SECONDS, Shot, find_shots
from sk_egoheight.geometry._scale.cues import Stated
from sk_egoheight.geometry._scale.priors import Priors, check_priors
from sk_egoheight.geometry._scale.refusals import find_refusal
from sk_egoheight.geometry._scale.telemetry import add_sensors, check_imu
from sk_egoheight.geometry._walk.combination import combine_windows
from sk_egoheight.geometry._walk.timeline import Timeline
from sk_egoheight.geometry._walk.video import as_measured
from sk_egoheight.geometry._walk.window import WindowMeasurement, measure_window
from sk_egoheight.io._video.probe import check_clock, check_video, probe_video
from sk_egoheight.io._video.source import Video

if TYPE_CHECKING:
    import pandas as pd

_NO_PICTURE = "no travel: the picture is blank or missing"
_STANDING_PARALLAX = 10.0  # pixels a second; turning on the spot leaves less
_MAX_BRIDGE = 5.0  # seconds without a floor that one walk may hold, as at a corner


@dataclass
class _Row:
    """Frames with one activity. It lasts until the next row starts."""

    start: float
    activity: str
    scale: HeightEstimate | str  # shared with its neighbours, or why there is none
    bouts: list[Bout] = field(default_factory=list)

    @property
    def relative_height(self) -> float:
        return float(np.median(np.concatenate([bout.heights for bout in self.bouts])))


def track_height(
    video: Any,
    fov: float | None = None,
    speed: float | None = None,
    *,
    step_length: float | None = None,
    ceiling: float | None = None,
    path_width: float | None = None,
    mount: str | None = None,
    priors: Priors | None = None,
    insist: bool = False,
    start: float | None = None,
    end: float | None = None,
    n_jobs: int | None = -1,
    memory: Any = None,
) -> "pd.DataFrame":
    """Cover a recording with segments, and give the camera's height in each.

    A new segment starts at a cut, at a change of activity, and at a change of height. Those between
    which the camera keeps its place share one scale. A minute of frames is held at a time by each
    job, however long the recording.

    Parameters
    ----------
    video : path, array or Video
        The recording, which needs a clock.
    fov, speed, step_length, ceiling, path_width, mount, priors, insist
        As for :func:`estimate_height`. Each holds for the whole recording.
    start, end : float, optional
        Seconds into the video, to cover only what lies between.
    n_jobs : int, default=-1
        Parts of the recording that are measured at once. By default, one for each core.
    memory : path or joblib.Memory, optional
        A folder that keeps each part's measures, from which an interrupted run resumes.

    Returns
    -------
    DataFrame
        One row a segment: `start` and `end` in seconds; `activity` (walking, running, standing,
        stairs or unknown); `height_cm` with its 90 % interval `low_cm` and `high_cm`; `speed` in
        m/s; `cadence_hz`; the number of `steps`; and, where there is no height, why it is
        `refused`.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import Video, track_height
    >>> table = track_height(Video(np.zeros((50, 90, 160), np.uint8), fps=10))
    >>> table[["start", "end", "activity", "refused"]].to_numpy().tolist()
    [[0.0, 5.0, 'unknown', 'no travel: the picture is blank or missing']]
    """
    import pandas as pd

    video, priors = check_video(video), check_priors(priors)
    check_clock(video, info := probe_video(video))
    speed = video.speed if speed is None else speed
    stated = Stated(speed, None, step_length, ceiling, path_width, mount, insist)
    stated.check(video.name)
    check_imu(video)
    footage, work = as_measured(video, fov), {"n_jobs": n_jobs, "memory": memory}
    shots = find_shots(footage, sample(footage, start, end), info.times, **work)
    pieces = [split_evenly(shot.indices) * (shot.kind == "changing") for shot in shots]
    jobs = [(footage, indices) for parts in pieces for indices in parts]
    measured = iter(map_cached(_measure_job, jobs, label="Measuring", **work))
    rows: list[_Row] = []
    stop = min(info.duration, math.inf if end is None else end)
    ends = [*(info.times[shot.indices[0]] for shot in shots[1:]), stop]
    for shot, parts, shot_end in zip(shots, pieces, ends, strict=True):
        windows = list(filter(None, itertools.islice(measured, len(parts))))
        # A shot of one frame has no step to describe.
        found = _rows_of(shot, windows, video, footage, stated, priors) or [
            _Row(info.times[shot.indices[0]], "unknown", NO_TRAVEL)
        ]
        last = float(info.times[shot.indices[-1]])
        if shot_end - last > MIN_SECONDS:
            found.append(_Row(last, "unknown", _NO_PICTURE))
        rows += _merge(found, shot_end)
    rows = _merge(rows, stop, across_cuts=True)
    rows[0].start = start or 0.0
    ends = [*(row.start for row in rows[1:]), stop]
    table = pd.DataFrame([_record(row, end) for row, end in zip(rows, ends, strict=True)])
    return table.astype({"speed": float, "steps": "Int64"})


def _measure_job(job: tuple[Video, Integers]) -> WindowMeasurement | None:
    return measure_window(*job)


def _rows_of(
    shot: Shot,
    windows: list[WindowMeasurement],
    video: Video,
    footage: Video,
    stated: Stated,
    priors: Priors,
) -> list[_Row]:
    """Return a row for each bout of a shot, and for each gap between them."""
    clock, first, last = probe_video(video).times, shot.indices[0], shot.indices[-1]
    if not windows:
        state = ("standing", NO_TRAVEL) if shot.kind == "frozen" else ("unknown", _NO_PICTURE)
        return [_Row(clock[first], *state)]
    timeline = Timeline.join([window.timeline for window in windows])
    groups = split_by_height([segment for window in windows for segment in window.segments])
    if not groups:
        walk = combine_windows(windows, footage, (first, last))
        reason = find_refusal(walk, stated, priors) or NO_FLOOR
        return _unmapped(timeline, clock, walk.activity, reason)
    rows, reached = [], first
    bounds = [first, *(group[0].indices[0] for group in groups[1:]), last]
    for group, span in zip(groups, itertools.pairwise(bounds), strict=True):
        walk = add_sensors(combine_windows(windows, footage, span), video)
        scale = find_refusal(walk, stated, priors) or estimate_from(walk, stated, priors)
        for segment in group:
            rows += _unmapped(timeline.between(reached, segment.indices[0]), clock)
            bouts = find_bouts(segment, clock)
            # A part that is too short to show its own steps is part of the walk around it.
            names = [walk.activity if s.activity == "unknown" else s.activity for s in bouts]
            rows += [
                _Row(clock[s.indices[0]], name, scale, [s])
                for s, name in zip(bouts, names, strict=True)
            ]
            reached = segment.indices[-1]
    return rows + _unmapped(timeline.between(reached, last), clock)


def _unmapped(
    timeline: Timeline, clock: Floats, activity: str = "unknown", reason: str = NO_FLOOR
) -> list[_Row]:
    """Tell standing from the rest, where no floor was found."""
    times = clock[timeline.indices]
    rates = np.nan_to_num(timeline.parallax / np.diff(times), nan=math.inf)
    still = median_filter(rates, round(MIN_SECONDS * RATE), mode="nearest") < _STANDING_PARALLAX
    changes = np.flatnonzero(np.diff(still, prepend=~still[:1]))
    return [
        _Row(times[i], *(("standing", NO_TRAVEL) if still[i] else (activity, reason)))
        for i in changes
    ]


def _merge(rows: list[_Row], end: float, across_cuts: bool = False) -> list[_Row]:
    """Join the rows that are alike, and give the time of each brief one to the row before."""
    rows = _join(rows)
    lengths = np.diff([*(row.start for row in rows), end])
    kept: list[_Row] = []
    for i, (row, length) in enumerate(zip(rows, lengths, strict=True)):
        is_gap = not (across_cuts or row.bouts) and row.activity != "standing"
        is_bridged = is_gap and 0 < i < len(rows) - 1 and _alike(rows[i - 1], rows[i + 1])
        if length >= min(_MAX_BRIDGE if is_bridged else MIN_SECONDS, lengths.max()):
            kept.append(row if kept else replace(row, start=rows[0].start))
    return _join(kept)


def _join(rows: list[_Row]) -> list[_Row]:
    joined = rows[:1]
    for row in rows[1:]:
        if _alike(joined[-1], row):
            joined[-1].bouts += row.bouts
        else:
            joined.append(row)
    return joined


def _alike(one: _Row, other: _Row) -> bool:
    if one.activity != other.activity:
        return False
    if isinstance(one.scale, str) or isinstance(other.scale, str):
        return one.scale == other.scale
    same_scale = one.scale is other.scale
    return same_scale and not is_new_height(one.relative_height, other.relative_height)


def _record(row: _Row, end: float) -> dict[str, Any]:
    heights, unit, scale = np.full(3, np.nan), math.nan, row.scale
    if not isinstance(scale, str):
        heights = row.relative_height * np.array([scale.height_cm, scale.low_cm, scale.high_cm])
        unit = scale.speed / scale.walk.speed_over_height if scale.speed else scale.height_cm / 100
    gaits = [bout.gait for bout in row.bouts if bout.gait for _ in bout.indices]
    cadences = [gait.cadence for gait in gaits if gait.activity != "unknown"]
    cadence = float(np.mean(cadences)) if cadences else math.nan
    is_standing = row.activity == "standing"
    no_speed = 0 if is_standing else math.nan
    return {
        "start": float(row.start),
        "end": float(end),
        "activity": row.activity,
        **dict(zip(("height_cm", "low_cm", "high_cm"), heights, strict=True)),
        "speed": unit * np.mean([gait.speed for gait in gaits]) if gaits else no_speed,
        "cadence_hz": cadence,
        # Counting by the cadence also takes in the steps of the gaps that the row bridges.
        "steps": 0 if is_standing else np.round(cadence * (end - row.start)),
        "refused": scale if isinstance(scale, str) else None,
    }
