"""Which way is up in the picture. Video with no rotation tag may play sideways or upside down."""

from typing import NamedTuple

import numpy as np

from sk_egoheight.features._keypoints.tracking import KeypointTrack
from sk_egoheight.pose._stick_figure import (
    ANKLES,
    HIPS,
    KNEES,
    SHOULDERS,
    body_sizes,
    limb_points,
)

# The upward direction in the image, after each quarter turn.
_UPS = np.array([(0, -1), (1, 0), (0, 1), (-1, 0)])
_STANCE_SECONDS = (0.25, 1.0)  # Over which a foot stays planted: in a walk, and in a slow squat.
# In sizes of the body: a shift that is no detector's noise, about 4 cm.
_CLEAR_SHIFT = 0.08
# A planted ankle shifts by less than this share of what the trunk and the arms do.
_PLANTED_SHARE = 0.4
# So many sightings of a planted foot bear the picture out. To overrule it they must also number
# this share of the frames, since someone on the floor may shift all but a foot for a moment.
_LEAST_VOTES, _OVERRULING_SHARE = 3, 0.1
# Someone who sits with straight legs, or bends over, has half of their trunk and legs upright.
_UPRIGHT_SHARE = 1 / 3


class Upright(NamedTuple):
    """The quarter turn about the line of sight after which the person is upright."""

    axes: np.ndarray  # (3, 3): right, down and away in the turned picture, as columns.
    is_known: bool  # Whether that is the room's up. If not, the person may be lying down.


def find_upright(track: KeypointTrack, times: np.ndarray) -> Upright:
    """Go by the frames in which the person is on their feet, or else by how the picture plays."""
    points = limb_points(track.keypoints)
    legs = [_standing_legs(points, times, track.is_fixed, span) for span in _STANCE_SECONDS]
    votes = _votes(np.vstack(legs))
    is_known = votes.max() >= max(
        _LEAST_VOTES, _OVERRULING_SHARE * len(times) * (votes.argmax() > 0)
    )
    if not is_known:
        shoulders, hips, ankles = (points[:, pair] for pair in (SHOULDERS, HIPS, ANKLES))
        votes = _votes(np.vstack([shoulders - hips, hips - ankles]))
        if is_known := votes[0] >= _UPRIGHT_SHARE * votes.sum():
            votes[1:] = 0
    x, y = _UPS[votes.argmax()]
    return Upright(np.array([[-y, -x, 0], [x, -y, 0], [0, 0, 1]], float), bool(is_known))


def _votes(directions: np.ndarray) -> np.ndarray:
    """Count the `directions` (..., 2) that are nearest to each of the four ways up."""
    known = directions[np.isfinite(directions).all(axis=-1)]
    return np.bincount((known @ _UPS.T).argmax(axis=1), minlength=len(_UPS))


def _standing_legs(
    points: np.ndarray, times: np.ndarray, is_fixed: np.ndarray, seconds: float
) -> np.ndarray:
    """Return the lines from a foot to the trunk, in the frames where only feet can bear the weight.

    What bears weight stays put. In a push-up that includes the hands, and in a sit-up the hips.
    """
    later = np.searchsorted(times, times + seconds).clip(max=len(times) - 1)
    shifts = np.linalg.norm(points[later] - points, axis=-1) / body_sizes(points)[:, None]
    upper = np.fmin.reduce(shifts[:, : KNEES.start], axis=1)
    is_clear = (upper > _CLEAR_SHIFT) & (times[later] - times < 2 * seconds)
    is_planted = shifts[:, ANKLES] < _PLANTED_SHARE * upper[:, None]
    is_planted &= (is_clear & is_fixed & is_fixed[later])[:, None]
    trunk = points[:, np.r_[SHOULDERS, HIPS]].mean(axis=1, keepdims=True)
    return (trunk - points[:, ANKLES])[is_planted]
