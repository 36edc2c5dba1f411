"""What the wearer does in each frame of a shot, and where the camera's height changes."""

import math
from dataclasses import dataclass

import numpy as np

from sk_egoheight.geometry._camera import Floats, Integers
from sk_egoheight.geometry._footage import RATE
from sk_egoheight.geometry._scene.gait import Gait, measure_gait
from sk_egoheight.geometry._signals import runs
from sk_egoheight.geometry._walk.pooling import pool
from sk_egoheight.geometry._walk.segment import MIN_FRAMES, Segment

_MOVING = 0.3  # of the steady speed
_MIN_SPEED = 0.08  # camera heights a second; the hand of someone standing moves less
_MIN_STOP_FRAMES = round(1.5 * RATE)  # A briefer pause is part of the walk.
_CHANGE_FRAMES = round(3 * RATE)  # on each side of a change
_NEW_PACE = math.log(1.5)  # as from a walk to a run
_NEW_HEIGHT = math.log(1.2)  # as from the chest to the head; a hand rises and falls by less
_MIN_COMPARED_SECONDS = 3.0  # of steady travel; less gives no step to compare
_SIGNIFICANCE = 2.0  # deviations by which two heights must differ besides


@dataclass(frozen=True)
class Bout:
    """Frames of one segment with one activity, pace and height."""

    indices: Integers
    activity: str
    heights: Floats  # of the camera, over its median in the segment
    gait: Gait | None = None


def split_by_height(segments: list[Segment]) -> list[list[Segment]]:
    """Group the consecutive segments of a shot that can share one scale."""
    groups: list[list[Segment]] = []
    for segment in segments:
        if not groups or _differs(segment, groups[-1]):
            groups.append([])
        groups[-1].append(segment)
    return groups


def _differs(segment: Segment, group: list[Segment]) -> bool:
    last = group[-1]
    if segment.on_stairs != last.on_stairs or segment.lens.differs_from(last.lens):
        return True
    if min(segment.gait.seconds, sum(s.gait.seconds for s in group)) < _MIN_COMPARED_SECONDS:
        return False
    ours, theirs = segment.measures, pool(group)
    if "step_over_height" not in ours.keys() & theirs.keys():
        return False
    # The step over the cadence stays the same at another pace, and so tells of the height.
    logs = [math.log(m["step_over_height"].value / m["cadence_hz"].value) for m in (ours, theirs)]
    error = math.hypot(ours["step_over_height"].error, theirs["step_over_height"].error)
    return abs(logs[0] - logs[1]) > _NEW_HEIGHT + _SIGNIFICANCE * error


def find_bouts(segment: Segment, clock: Floats) -> list[Bout]:
    """Divide a segment at its stops and changes, given the time of every frame of the video."""
    times, heights = clock[segment.indices], 1 - segment.trajectory.centres[:, 1]
    if segment.on_stairs:
        return [Bout(segment.indices, "stairs", heights, segment.gait)]
    speeds = np.interp(times, (times[1:] + times[:-1]) / 2, segment.travel / np.diff(times))
    moving = speeds > max(_MOVING * segment.gait.speed, _MIN_SPEED)
    for run in runs(moving):
        moving[run] |= len(run) < _MIN_STOP_FRAMES
    bouts = []
    for run in runs(moving):
        if not moving[run[0]]:
            bouts.append(Bout(segment.indices[run], "standing", heights[run]))
            continue
        signals = np.log([speeds[run] + _MIN_SPEED, heights[run]]).T / (_NEW_PACE, _NEW_HEIGHT)
        for part in np.split(run, _change_points(signals)):
            gait = segment.gait
            if MIN_FRAMES <= len(part) < len(times):
                own = measure_gait(segment.trajectory[part], times[part], timed=True)
                gait = gait if own.activity == "unknown" else own
            bouts.append(Bout(segment.indices[part], gait.activity, heights[part], gait))
    return bouts


def is_new_height(before: float, after: float) -> bool:
    return abs(math.log(after / before)) > _NEW_HEIGHT


def _change_points(signals: Floats) -> list[int]:
    """Return where the median of any column steps by more than 1."""
    if len(signals) < 2 * _CHANGE_FRAMES:
        return []
    windows = np.lib.stride_tricks.sliding_window_view(signals, _CHANGE_FRAMES, axis=0)
    medians, means = np.median(windows, axis=-1), windows.mean(-1)
    is_step = np.abs(medians[_CHANGE_FRAMES:] - medians[:-_CHANGE_FRAMES]).max(1) > 1
    sizes = np.abs(means[_CHANGE_FRAMES:] - means[:-_CHANGE_FRAMES]).max(1)
    return [
        _CHANGE_FRAMES + int(run[sizes[run].argmax()]) for run in runs(is_step) if is_step[run[0]]
    ]
