"""Which feet are planted, and the floor that they stand on."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space
from scipy.ndimage import gaussian_filter1d

from sk_egoheight.pose._fit.costs import PELVIS, TO_FEET, Observations, unbroken_runs
from sk_egoheight.pose._fit.normal_equations import cauchy_weights
from sk_egoheight.pose._rotations import unit
from sk_egoheight.pose._stick_figure import ANKLES, VISIBLE

# A planted ankle seems to move by the detector's noise and the roll of the foot; a swinging one
# moves ten times as fast.
_PLANTED_M_S = 0.3
_SPEED_SECONDS = 0.1
# A foot this far above the other is held in the air, or stands on a step.
_RAISED_M = 0.15
# How far the lifter's vertical errs, in radians, and the height of a planted ankle, in metres.
_TILT, _HEIGHT_M = np.radians(3), 0.04
# Errors last, so all the contacts of a clip count as this many independent ones.
_INDEPENDENT_CONTACTS = 4
_UP_SECONDS = 1.0  # Over which a moving camera's tilt is averaged.


class Floor(NamedTuple):
    """The ground in each frame, on the camera's axes."""

    up: np.ndarray  # (n, 3)
    # (n, 3): whether each of `TO_FEET` is at rest. A moving camera can tell that only of the line
    # between the ankles, which rests while both feet do.
    contacts: np.ndarray
    ankle_level: float  # Along `up` from a fixed camera; NaN without one.


def find_floor(state: np.ndarray, seen: Observations) -> Floor:
    up, contacts = seen.up.copy(), np.zeros((len(state), 3), bool)
    if len(state) < 2 or np.isnan(seen.times).any():
        return Floor(up, contacts, np.nan)
    n_rows = _UP_SECONDS / np.median(np.diff(seen.times))
    for run in unbroken_runs(seen.times):
        up[run] = unit(gaussian_filter1d(up[run], n_rows, axis=0))
    if seen.is_fixed.any():
        up[seen.is_fixed] = unit(seen.up[seen.is_fixed].mean(axis=0))
    contacts = _contacts(state, seen, up)
    ankles, level = (TO_FEET[:2] @ state)[contacts[:, :2]], np.nan
    if len(ankles):
        up[seen.is_fixed], level = _plane(ankles, up[seen.is_fixed][0])
    return Floor(up, contacts, level)


def _contacts(state: np.ndarray, seen: Observations, up: np.ndarray) -> np.ndarray:
    times, (left, right) = seen.times, seen.points[:, ANKLES].swapaxes(0, 1)
    before, after = np.clip(times + np.array([[-0.5], [0.5]]) * _SPEED_SECONDS, times[0], times[-1])
    coordinates = np.hstack([left, right, left - right]).T
    shifts = [
        np.interp(after, times, each) - np.interp(before, times, each) for each in coordinates
    ]
    metres = np.linalg.norm(np.transpose(shifts).reshape(-1, 3, 2), axis=-1) * state[:, PELVIS, 2:]
    left_above_right = (TO_FEET[2] @ state * up).sum(axis=1, keepdims=True)
    is_down = (left_above_right * (1, -1) < _RAISED_M) & (seen.confidence[:, ANKLES] > VISIBLE)
    may_rest = np.column_stack(
        [is_down & seen.is_fixed[:, None], is_down.all(axis=1) & ~seen.is_fixed]
    )
    return may_rest & (metres < _PLANTED_M_S * (after - before)[:, None])


def _plane(ankles: np.ndarray, up: np.ndarray) -> tuple[np.ndarray, float]:
    """Fit a plane to planted ankles, tilting from `up` only as far as their spread supports."""
    middle, level_axes = np.median(ankles, axis=0), null_space(up[None])
    design = np.column_stack([(ankles - middle) @ level_axes, np.ones(len(ankles))])
    heights, plane = (ankles - middle) @ up, np.zeros(3)
    prior = np.diag([1, 1, 0]) * (_HEIGHT_M / _TILT) ** 2 * len(ankles) / _INDEPENDENT_CONTACTS
    for _ in range(3):
        weighted = design.T * cauchy_weights((heights - design @ plane) ** 2, _HEIGHT_M)
        plane = np.linalg.solve(weighted @ design + prior, weighted @ heights)
    normal = unit(up - level_axes @ plane[:2])
    return normal, float(normal @ (middle + plane[2] * up))
