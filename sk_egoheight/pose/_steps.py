"""The steps of a walk, from the joints."""

from itertools import groupby, pairwise

import numpy as np
import pandas as pd
from scipy.signal import find_peaks

from sk_egoheight.pose._rotations import angle_between, dot, unit
from sk_egoheight.pose._skeleton import ANKLES, HIPS, PELVIS

# In lengths of the leg: a foot lands at least this far ahead of the other, even in a shuffle.
_SHORTEST_STEP = 0.15
# A foot further above the other than a stair is in the air.
_MOST_RISE = 0.25
# Feet further apart sideways are in a stance or a kick. Even a broad gait has half of this.
_WIDEST_STEP = 0.5
# Lunges and a change of stance are slower than this.
_LONGEST_STEP_SECONDS = 1.3
# The lead must fall back by this share of the shortest step, for its peak not to be a tremor.
_PEAK_PROMINENCE = 0.5
_MOST_TURN = 60  # Degrees between the hips' heading and the way ahead; more is a pivot.
# The pelvis advances by about the distance between the ankles, or on a treadmill not at all. These
# are the least share of it over the ground, and the most, in any direction, on a treadmill.
_LEAST_ADVANCE, _MOST_DRIFT = 0.6, 0.35
# A step or two also occur in any stumble, sport or dance, and more so on the spot.
_LEAST_STEPS = {"ground": 3, "treadmill": 5}
_STRIDE_SECONDS = 1.1
# A foot lies flat this long after it lands, and the other did so as long before.
_FLAT_SECONDS = 0.2
_COLUMNS = {"time": float, "side": object, "length_m": float, "duration_s": float}
_UP = (0, 1, 0)


def find_steps(times: np.ndarray, joints: np.ndarray) -> pd.DataFrame:
    """Return a row for each landing of a walk in `joints` (n, 15, 3), y up and NaN in gaps.

    A foot lands when it is furthest ahead of the other, which holds on a treadmill too. A walk is
    a series of steps from one landing to the next, all over the ground or all on a treadmill.
    """
    rows = []
    if np.isfinite(joints[:, HIPS + ANKLES]).all(axis=(1, 2)).any():
        gait = _Gait(times, joints)
        for surface, run in groupby(pairwise(gait.landings()), lambda step: gait.surface(*step)):
            starts, ends = zip(*run, strict=True)
            landings = [starts[0], *ends]
            if surface and (len(ends) >= _LEAST_STEPS[surface] or gait.fills_view(landings)):
                durations = np.diff(times[landings], prepend=np.nan)
                rows += [
                    (times[row], gait.side(row), gait.length(row, surface), duration)
                    for row, duration in zip(landings, durations, strict=True)
                ]
    steps = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
    return steps.drop_duplicates("time", ignore_index=True)


class _Gait:
    """The feet against the way ahead. A landing is named by its row."""

    def __init__(self, times: np.ndarray, joints: np.ndarray) -> None:
        self._times, self._pelvis, self._ankles = times, joints[:, PELVIS], joints[:, ANKLES]
        hips = joints[:, HIPS]
        self._leg = np.nanmax(np.linalg.norm(hips - self._ankles, axis=-1))
        self._heading = np.cross(hips[:, 0] - hips[:, 1], _UP)
        # The pelvis swings with each step, so the way ahead is its heading over a whole stride.
        totals = np.vstack([np.zeros(3), np.nan_to_num(self._heading).cumsum(axis=0)])
        first, stop = np.searchsorted(times, times + np.array([[-0.5], [0.5]]) * _STRIDE_SECONDS)
        self._forward = unit(totals[stop] - totals[first])
        # Of the left ankle from the right, in lengths of the leg.
        apart = (self._ankles[:, 0] - self._ankles[:, 1]) / self._leg
        self._lead, self._rise = dot(apart, self._forward), apart[:, 1]
        self._width = np.cross(apart, self._forward)[:, 1]

    def landings(self) -> list[int]:
        limits = {"height": _SHORTEST_STEP, "prominence": _PEAK_PROMINENCE * _SHORTEST_STEP}
        peaks = [row for sign in (1, -1) for row in find_peaks(sign * self._lead, **limits)[0]]
        return sorted(row for row in peaks if abs(self._rise[row]) < _MOST_RISE)

    def side(self, landing: int) -> str:
        return "left" if self._lead[landing] > 0 else "right"

    def surface(self, start: int, end: int) -> str | None:
        """Return what a step between two landings is taken on, or None if it is not a walk's."""
        rows = slice(start, end + 1)
        forward = self._forward[(start + end) // 2]
        if (
            self.side(start) == self.side(end)
            or self._times[end] - self._times[start] > _LONGEST_STEP_SECONDS
            or np.nanmax(np.abs(self._width[rows])) > _WIDEST_STEP
            or np.nanmax(angle_between(self._heading[rows], forward)) > _MOST_TURN
        ):
            return None
        reach = np.abs(self._lead[[start, end]]).mean() * self._leg
        travel = (self._pelvis[end] - self._pelvis[start]) / reach
        if travel @ forward > _LEAST_ADVANCE:
            return "ground"
        return "treadmill" if np.linalg.norm(travel) < _MOST_DRIFT else None

    def fills_view(self, landings: list[int]) -> bool:
        """Whether the feet were seen too briefly before and after `landings` to show more."""
        times = self._times[landings]
        margin = 2 * np.diff(times).mean()
        before, after = np.searchsorted(self._times, [times[0] - margin, times[-1] + margin])
        # The video's ends count as gaps.
        lead = np.pad(self._lead, 1, constant_values=np.nan)
        return bool(np.isnan(lead[[before, after + 1]]).all())

    def length(self, landing: int, surface: str) -> float:
        """Return how far ahead of the other foot's print this one's lies."""
        flat = self._times[landing] + np.array([-1, 1]) * _FLAT_SECONDS
        before, after = np.searchsorted(self._times, flat).clip(max=len(self._times) - 1)
        leading = int(self._lead[landing] < 0)
        prints = self._ankles[after, leading] - self._ankles[before, 1 - leading]
        if surface == "ground" and np.isfinite(prints).all():
            return prints @ self._forward[landing]
        # On a treadmill the prints move, and what is left is the ankles' distance at the landing.
        return abs(self._lead[landing]) * self._leg
