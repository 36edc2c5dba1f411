"""Undoing a detector's mix-ups of left and right, by how the body moves from frame to frame."""

from dataclasses import replace

import numpy as np

from sk_egoheight.features._keypoints.tracking import KeypointTrack

# The left keypoints; each one's twin follows it.
_BODY, _GIRDLES = np.arange(1, 17, 2), np.array([5, 11])
_LIMBS = [np.array(group) for group in ([11, 13, 15], [13, 15], [5, 7, 9], [7, 9])]
# What overruling the detector costs a second, where a sudden about-turn costs 4. So a mix-up of
# up to a second is undone, and a pirouette is left alone.
_OVERRULING = 8.0
# A limb's swap must bring a frame this much nearer to the middle of its neighbours.
_GAIN = 0.5
# Further apart than this, frames no longer say where the body was between them.
_LONGEST_SECONDS = 0.2


def unswapped(track: KeypointTrack, times: np.ndarray) -> KeypointTrack:
    """Return `track`, whose rows are at `times`, with each frame's sides as its neighbours have."""
    keypoints = track.keypoints.copy()
    world = np.zeros_like(keypoints) if track.world is None else track.world.copy()

    def across(left: np.ndarray) -> np.ndarray:
        return (keypoints[:, left, :2] - keypoints[:, left + 1, :2]).reshape(len(times), -1)

    def swap(rows: np.ndarray, left: np.ndarray) -> None:
        for values in (keypoints, world):
            values[np.ix_(rows, np.r_[left, left + 1])] = values[
                np.ix_(rows, np.r_[left + 1, left])
            ]

    backwards = _taken_back_to_front(np.nan_to_num(across(_GIRDLES)), times)
    swap(backwards, _BODY)
    world[backwards, :, 2] *= -1
    for left in _LIMBS:
        swap(_swapped_alone(across(left), times), left)
    return replace(track, keypoints=keypoints, world=None if track.world is None else world)


def _taken_back_to_front(across: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the rows to turn round, by Viterbi's algorithm. A real turn passes a profile."""
    intervals = np.diff(times, prepend=-np.inf)
    is_linked = intervals < _LONGEST_SECONDS
    overruling = _OVERRULING * np.fmin(intervals, _LONGEST_SECONDS / 4) * (across**2).sum(axis=1)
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
