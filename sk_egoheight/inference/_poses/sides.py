"""Undoing a detector's mix-ups of left and right, by how the body moves from frame to frame."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sk_egoheight.features._keypoints.tracking import KeypointTrack

# The left keypoints; each one's twin follows it.
_BODY, _GIRDLES = np.arange(1, 17, 2), np.array([5, 11])
_LIMBS = [np.array(group) for group in ([11, 13, 15], [13, 15], [5, 7, 9], [7, 9])]
# What overruling the detector costs a second, where a sudden about-turn costs 4. So a mix-up of
# up to a second is undone, and a pirouette is left alone.
_OVERRULING = 8.0
_WAVERING_SHARE = 0.1  # Of the rows, in which a detector that cannot tell has the other side.
# A limb's swap must bring a frame this much nearer to the middle of its neighbours.
_GAIN = 0.5
# Further apart than these, frames no longer say where a limb was between them, nor how the body
# turned.
_LONGEST_SECONDS, _LONGEST_TURN_SECONDS = 0.2, 0.3


def unswapped(
    track: KeypointTrack, times: np.ndarray, support: Callable[[KeypointTrack], np.ndarray]
) -> KeypointTrack:
    """Return `track`, whose rows are at `times`, with each frame's sides as its neighbours have.

    A detector tells front from back by the face, which a small, dark or pixelated picture lacks.
    If it wavers, each row counts only as much as its `support`, from -1 to 1.
    """
    girdles = np.nan_to_num(_across(track, _GIRDLES))
    backwards = _taken_back_to_front(girdles, times, np.ones(len(times)))
    if len(backwards) > _WAVERING_SHARE * len(times):
        backwards = _taken_back_to_front(girdles, times, support(track))
    track = turned_round(track, backwards)
    for left in _LIMBS:
        track = _swapped(track, _swapped_alone(_across(track, left), times), left)
    return track


def turned_round(track: KeypointTrack, rows: np.ndarray) -> KeypointTrack:
    track = _swapped(track, rows, _BODY)
    if track.world is not None:
        track.world[rows, :, 2] *= -1
    return track


def _across(track: KeypointTrack, left: np.ndarray) -> np.ndarray:
    points = track.keypoints[..., :2]
    return (points[:, left] - points[:, left + 1]).reshape(len(points), -1)


def _swapped(track: KeypointTrack, rows: np.ndarray, left: np.ndarray) -> KeypointTrack:
    order = np.tile(np.arange(track.keypoints.shape[1]), (len(track.frames), 1))
    order[np.ix_(rows, np.r_[left, left + 1])] = np.r_[left + 1, left]
    at = np.arange(len(order))[:, None], order
    world = None if track.world is None else track.world[at]
    return replace(track, keypoints=track.keypoints[at], world=world)


def _taken_back_to_front(across: np.ndarray, times: np.ndarray, support: np.ndarray) -> np.ndarray:
    """Return the rows to turn round, by Viterbi's algorithm. A real turn passes a profile."""
    intervals = np.diff(times, prepend=-np.inf)
    is_linked = intervals < _LONGEST_TURN_SECONDS
    overruling = _OVERRULING * np.fmin(intervals, _LONGEST_SECONDS / 4) * (across**2).sum(axis=1)
    overruling *= support
    # What a change of state costs more than none: |a + b|² - |a - b|².
    changing = 4 * (across * np.roll(across, 1, axis=0)).sum(axis=1) * is_linked
    kept = turned = 0.0
    changes = []
    for change, overrule in zip(changing.tolist(), overruling.tolist(), strict=True):
        changes.append((turned + change < kept, kept + change < turned))
        kept, turned = min(kept, turned + change), min(turned, kept + change) + overrule
    state, rows = turned < kept, []
    for row in reversed(range(len(times))):
        if state:
            rows.append(row)
        state ^= changes[row][state]
    return np.array(rows, int)


def _swapped_alone(across: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return single rows only, since limbs do pass each other in a moment."""
    expected = (across[2:] + across[:-2]) / 2
    kept, swapped = (np.linalg.norm(sign * across[1:-1] - expected, axis=1) for sign in (1, -1))
    return 1 + np.flatnonzero(
        (times[2:] - times[:-2] < _LONGEST_SECONDS) & (swapped < _GAIN * kept)
    )
