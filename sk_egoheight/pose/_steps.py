"""The steps of a walk, from the joints."""

import numpy as np
import pandas as pd
from scipy.signal import find_peaks

from sk_egoheight.pose._rotations import unit
from sk_egoheight.pose._skeleton import JOINT_NAMES

_HIPS, _ANKLES = (
    [JOINT_NAMES.index(f"{side}_{joint}") for side in ("left", "right")]
    for joint in ("hip", "ankle")
)
# In lengths of the leg: a foot lands at least this far ahead of the other, even in a shuffle.
_SHORTEST_STEP = 0.15
# A foot further above the other than a stair is in the air.
_MOST_RISE = 0.25
# Lunges and a change of stance are slower than this.
_LONGEST_STEP_SECONDS = 1.3
# The lead must fall back by this share of the shortest step, for its peak not to be a tremor.
_PEAK_PROMINENCE = 0.5
_STRIDE_SECONDS = 1.1
# A foot lies flat this long after it lands, and the other did so as long before.
_FLAT_SECONDS = 0.2
_TRAVELLING_M_S = 0.3
_COLUMNS = {"time": float, "side": object, "length_m": float, "duration_s": float}


def find_steps(times: np.ndarray, joints: np.ndarray) -> pd.DataFrame:
    """Return a row for each step in `joints` (n, 15, 3), which has y up and NaN in gaps.

    A foot lands when it is furthest ahead of the other, which holds on a treadmill too. A landing
    counts only if the other foot lands just before or after it.
    """
    hips, ankles = joints[:, _HIPS], joints[:, _ANKLES]
    # The pelvis swings with each step, so the way ahead is its heading over a whole stride.
    heading = np.nan_to_num(np.cross(hips[:, 0] - hips[:, 1], (0, 1, 0)))
    totals = np.vstack([np.zeros(3), heading.cumsum(axis=0)])
    first, stop = (np.searchsorted(times, times + sign * _STRIDE_SECONDS / 2) for sign in (-1, 1))
    forward = unit(totals[stop] - totals[first])
    lead = ((ankles[:, 0] - ankles[:, 1]) * forward).sum(axis=1)
    landings = []
    if np.isfinite(lead).any():
        leg = np.nanmax(np.linalg.norm(hips - ankles, axis=-1))
        shortest = _SHORTEST_STEP * leg
        for side, sign in (("left", 1), ("right", -1)):
            peaks, _ = find_peaks(
                sign * lead, height=shortest, prominence=_PEAK_PROMINENCE * shortest
            )
            landings += [
                (times[row], side, _length(times, joints, row, sign, forward[row]), np.nan)
                for row in peaks
                if abs(ankles[row, 0, 1] - ankles[row, 1, 1]) < _MOST_RISE * leg
            ]
    steps = pd.DataFrame(sorted(landings), columns=list(_COLUMNS)).astype(_COLUMNS)
    intervals = steps["time"].diff()
    follows = (intervals < _LONGEST_STEP_SECONDS) & (steps["side"] != steps["side"].shift())
    steps["duration_s"] = intervals.where(follows)
    return steps[follows | follows.shift(-1, fill_value=False)].reset_index(drop=True)


def _length(
    times: np.ndarray, joints: np.ndarray, row: int, sign: int, forward: np.ndarray
) -> float:
    """Return how far ahead of the other foot's print this one's lies. `sign` is 1 for the left."""
    before, after = np.searchsorted(times, times[row] + np.array([-1, 1]) * _FLAT_SECONDS)
    rows = [before, row, min(after, len(times) - 1)]
    pelvis, leading, trailing = (joints[rows][:, [0, *_ANKLES[::sign]]] @ forward).T
    speed = (pelvis[-1] - pelvis[0]) / np.ptp(times[rows])
    length = leading[-1] - trailing[0]
    # On a treadmill the prints move, and what is left is the ankles' distance at the landing.
    return length if speed > _TRAVELLING_M_S and np.isfinite(length) else leading[1] - trailing[1]
