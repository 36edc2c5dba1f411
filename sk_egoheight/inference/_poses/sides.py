"""Undoing a detector's mix-up of left and right in single frames."""

from dataclasses import replace

import numpy as np

from sk_egoheight.features._keypoints.tracking import KeypointTrack

# The left keypoints of what is mixed up as one: legs, legs below the hips, arms, and forearms.
_GROUPS = ([11, 13, 15], [13, 15], [5, 7, 9], [7, 9])
# A swap must bring a frame this much nearer to the middle of its neighbours.
_GAIN = 0.5
# Further apart than this, frames no longer say where a limb was between them.
_LONGEST_SECONDS = 0.2


def unswapped(track: KeypointTrack, times: np.ndarray) -> KeypointTrack:
    """Return `track`, whose rows are at `times`, with each frame's sides as its neighbours have."""
    keypoints = track.keypoints.copy()
    world = None if track.world is None else track.world.copy()
    is_close = times[2:] - times[:-2] < _LONGEST_SECONDS
    for group in _GROUPS:
        left, right = np.array(group), np.array(group) + 1
        across = keypoints[:, left, :2] - keypoints[:, right, :2]
        expected = (across[2:] + across[:-2]) / 2
        kept, swapped = (
            np.linalg.norm(sign * across[1:-1] - expected, axis=(1, 2)) for sign in (1, -1)
        )
        rows = 1 + np.flatnonzero(is_close & (swapped < _GAIN * kept))[:, None]
        for values in (keypoints, world) if world is not None else (keypoints,):
            values[rows, np.r_[left, right]] = values[rows, np.r_[right, left]]
    return replace(track, keypoints=keypoints, world=world)
