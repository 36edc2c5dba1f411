"""Choosing between readings of the same keypoints, by how well a body fits each."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sk_egoheight.features._keypoints.tracking import KeypointTrack
from sk_egoheight.inference._poses.sides import turned_round
from sk_egoheight.pose._fit.clip import misfits
from sk_egoheight.pose._fit.costs import HEAD, Observations
from sk_egoheight.pose._stick_figure import ADULT_BONES, LIMB_KEYPOINTS, VISIBLE

# Observes a track's rows, each alone, in a picture that is so many times too wide.
Observer = Callable[[KeypointTrack, float], Observations]

# Rows that are compared. Fewer prove nothing, and more would only repeat their poses.
_LEAST_ROWS, _MOST_ROWS = 8, 16
_LEAST_JOINTS = 9  # Of the twelve, in plain view. Part of a body fits many readings.
# A usual pose, rightly read, has less misfit than this, and then no stretch is tried.
_USUAL_MISFIT = 9.0
# The most that a stretch may leave of the median row's cost. Unusual motion that is not stretched
# reaches it in about one clip of a hundred.
_STRETCHED_SHARE = 0.64
_STRETCHES = (4 / 3, 16 / 9), (3 / 4, 9 / 16)  # Between 1:1, 4:3 and 16:9; the milder first.
_TURNED_MISFIT = 1.5  # A body that is back to front has so many times the misfit, as a rule.


def find_stretch(track: KeypointTrack, observer: Observer) -> float:
    """Return how many times too wide the picture is, as after a resize to another shape.

    A stretched body fits badly, and the lifter gives it bones of the wrong lengths.
    """
    rows = np.flatnonzero(_is_whole(track))
    if len(rows) < _LEAST_ROWS:
        return 1.0
    chosen = np.linspace(0, len(rows) - 1, min(len(rows), _MOST_ROWS)).astype(int)
    sample = replace(track.rows(rows[chosen]), world=None)
    plain = observer(sample, 1)
    if np.median(misfit := misfits(plain)) < _USUAL_MISFIT:
        return 1.0
    costs, shares = misfit * _length_errors(plain), {1.0: 1.0}
    for stretches in _STRETCHES:
        for stretch in stretches:
            seen = observer(sample, stretch)
            shares[stretch] = np.median(misfits(seen) * _length_errors(seen) / costs)
            if shares[stretch] > 1:
                break
    best = min(shares, key=shares.__getitem__)
    return best if shares[best] < _STRETCHED_SHARE else 1.0


def support_for_sides(track: KeypointTrack, observer: Observer) -> np.ndarray:
    """Return how much better a body fits each row than the row turned round: 1 as a rule."""
    track = replace(track, world=None)
    turned = turned_round(track, np.arange(len(track.frames)))
    ratios = misfits(observer(turned, 1)) / misfits(observer(track, 1))
    return np.where(_is_whole(track), np.log(ratios) / np.log(_TURNED_MISFIT), 1).clip(-1, 1)


def _is_whole(track: KeypointTrack) -> np.ndarray:
    return (track.keypoints[:, LIMB_KEYPOINTS, 2] > VISIBLE).sum(axis=1) >= _LEAST_JOINTS


def _length_errors(seen: Observations) -> np.ndarray:
    errors = np.abs(np.log(np.linalg.norm(seen.parts[:, :HEAD], axis=-1) / ADULT_BONES))
    return np.average(errors, axis=1, weights=seen.has_bones + 1e-9)
