"""Which way is up in a capture that does not say.

A body that lies along z in a y-up world looks like one that stands in a z-up world. So each of the
six axes is scored by how likely the body's posture would be if it were the vertical, and by whether
the body then rests on its zero, where capture systems put the floor. A near tie is refused.

Lengths are in leg lengths, and the last dimension of an array is the six axes.
"""

import numpy as np

from sk_egoheight.pose._rotations import frame_from, unit
from sk_egoheight.pose._skeleton import (
    ANKLES,
    KNEES,
    NECK,
    PELVIS,
    SHOULDERS,
    Skeleton,
    bone_vectors,
)

_NAMES = ("y", "z", "-y", "-z", "x", "-x")
_AXES = np.array([[0.0, 1, 0], [0, 0, 1], [0, -1, 0], [0, 0, -1], [1, 0, 0], [-1, 0, 0]])
_WRISTS = [4, 7]
_MOST_FRAMES = 2048  # An even sample of this many shows all that the person does.

# Scores are like log odds: only their gaps matter. They are set so that these tie: standing on the
# floor with lying on another floor, and standing on no floor with lying on a bed.
_STANDS, _STANDS_ON_FLOOR, _ERECT_TRUNK = 3, 8, 2
_LIES, _LIES_ON_BED, _LIES_ON_MAT, _LIES_ON_FLOOR = 2, 6, 6.5, 8
_TOUCHES_FLOOR = 4  # in any other posture
_REST_POSE = 1.5  # for its axis, and again for standing on the floor along it
_LIES_ACROSS_REST = 2.5  # taken off: few files have another vertical than their rest pose's
_LEAD = 1.25  # by which the best axis must beat the next
# Capture systems have y or z up, and a floor. Cameras have y down, and none.
_CONVENTION = np.array([0, 0, 0, -1.6, -1.6, -1.6])
_MAY_HAVE_FLOOR, _MAY_LIE = np.not_equal(_NAMES, "-y"), np.isin(_NAMES, ("y", "z"))

# The height of the lowest joint. The foot or the flesh lifts it, and noise may sink it.
_NEAR_FLOOR, _FLAT_ON_FLOOR, _ON_BED = (-0.05, 0.22), (0.025, 0.1), (-0.15, 1.3)
_AT_ORIGIN = 0.06  # Where the pelvis comes this near to the origin, that is on no floor.
_MASS_UP_TRUNK = 0.4  # The centre of mass moves as a point this far from the pelvis to the neck.
# Between these angles from the vertical, a line goes from leaning too far to upright.
_UPRIGHT_COSINES = np.cos(np.radians([45, 12]))
_HEAD_DOWN_SINE = -np.sin(np.radians(30))
_CONTACT = 0.25  # On its side, a body has its pelvis this far above the lowest joint.
_MOST_SLIDING = 0.15  # A pelvis that bears weight stays within about a hand's width of one place.


def to_y_up(up: str) -> np.ndarray:
    """Return the quarter turns that make the axis named `up` the y axis."""
    if up not in _NAMES:
        raise ValueError(f"up must be one of {', '.join(sorted(_NAMES))}, not {up!r}")
    y = _AXES[_NAMES.index(up)]
    return frame_from(y, np.array([0.0, 0, 1] if y[0] else [1.0, 0, 0])).T


def find_up(joints: np.ndarray, rest_up: str | None = None) -> str:
    """Name the vertical of joints (n, 15, 3), which may have gaps. `rest_up` is a rest pose's."""
    is_known = np.isfinite(joints[..., 0])
    joints = joints[is_known[:, PELVIS] & (is_known[:, NECK] | is_known[:, ANKLES].all(axis=1))]
    if not len(joints):
        return "y"  # No angle depends on it.
    joints = joints[:: len(joints) // _MOST_FRAMES + 1]
    leg = leg_length(joints)
    joints = joints / (leg if leg > 0 else Skeleton().leg_length)
    is_rest = np.equal(_NAMES, rest_up or "")
    scores = _posture_scores(joints, is_rest).mean(axis=0)
    scores += _CONVENTION + _REST_POSE * is_rest
    best, second = np.argsort(-scores, kind="stable")[:2]
    if scores[best] - scores[second] < _LEAD:
        first, other = (_NAMES[axis] for axis in sorted([best, second]))
        raise ValueError(
            f"cannot tell which way is up: the person may stand, lie or climb with {first} up or "
            f"with {other} up. Give up={first!r} or up={other!r} (--up)"
        )
    return _NAMES[best]


def _posture_scores(joints: np.ndarray, is_rest: np.ndarray) -> np.ndarray:
    """Score each frame by the likeliest posture that each axis allows."""
    pelvis, heights = joints[:, PELVIS], joints @ _AXES.T
    trunk, legs = joints[:, NECK] - pelvis, pelvis - joints[:, ANKLES].mean(axis=1)
    lean = _cosines(np.where(np.isnan(trunk), legs, trunk))
    balance = _cosines(_MASS_UP_TRUNK * np.nan_to_num(trunk) + np.nan_to_num(legs))
    seated = np.minimum(lean, _cosines((joints[:, KNEES] - joints[:, ANKLES]).mean(axis=1)))
    stands, erect = np.interp([np.maximum(balance, seated), lean], _UPRIGHT_COSINES, (0, 1))

    lowest = np.fmin.reduce(heights, axis=1)
    has_floor = np.linalg.norm(pelvis, axis=-1).min() > _AT_ORIGIN
    has_floor = has_floor & _MAY_HAVE_FLOOR & (heights[:, PELVIS] > _AT_ORIGIN)
    near_floor, flat_on_floor, on_bed = (
        has_floor & (low < lowest) & (lowest < high)
        for low, high in (_NEAR_FLOOR, _FLAT_ON_FLOOR, _ON_BED)
    )
    may_lie = _MAY_LIE & (lean > _HEAD_DOWN_SINE)
    lies = may_lie & _is_lying(pelvis, heights - lowest[:, None])
    beds = [flat_on_floor, near_floor, on_bed]
    across_rest = _LIES_ACROSS_REST * (is_rest.any() & ~is_rest)
    postures = [
        stands * _STANDS + erect * _ERECT_TRUNK,
        stands * near_floor * (_STANDS_ON_FLOOR + _REST_POSE * is_rest),
        lies * np.select(beds, [_LIES_ON_FLOOR, _LIES_ON_MAT, _LIES_ON_BED], _LIES) - across_rest,
        (may_lie & near_floor) * _TOUCHES_FLOOR - across_rest,
    ]
    return np.max(postures, axis=0)


def _is_lying(pelvis: np.ndarray, clearance: np.ndarray) -> np.ndarray:
    """Tell where the pelvis and most other joints rest on one plane, or the hands and feet do."""
    touches, is_clear = clearance < _CONTACT, clearance >= _CONTACT
    rests = touches[:, PELVIS] & (touches.sum(axis=1) >= is_clear.sum(axis=1) - 1)
    travel = [np.ptp(pelvis[rows], axis=0).max() if rows.any() else 0 for rows in rests.T]
    on_hands = touches[:, _WRISTS + ANKLES].all(axis=1) & is_clear[:, SHOULDERS].all(axis=1)
    return (rests & np.less(travel, _MOST_SLIDING)) | on_hands


def _cosines(vectors: np.ndarray) -> np.ndarray:
    return np.nan_to_num(unit(vectors)) @ _AXES.T


def leg_length(joints: np.ndarray) -> float:
    """Return the usual length from hip to knee to ankle in `joints` (..., 15, 3)."""
    lengths = np.linalg.norm(bone_vectors(joints)[..., 6:, :], axis=-1)
    return finite_median(lengths[..., ::2]) + finite_median(lengths[..., 1::2])


def finite_median(values: np.ndarray) -> float:
    """Return the median, with no warning if there is none."""
    values = values[np.isfinite(values)]
    return float(np.median(values)) if values.size else np.nan
