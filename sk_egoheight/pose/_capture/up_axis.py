"""Which way is up in a capture that does not say.

A body that lies along z in a y-up world looks like one that stands in a z-up world. The floor
tells them apart: capture systems put it at zero. Heights here are in leg lengths.
"""

import numpy as np

from sk_egoheight.pose._rotations import frame_from, unit
from sk_egoheight.pose._skeleton import ANKLES, HIPS, NECK, PELVIS, Skeleton, bone_vectors

# In order of preference. Only the first two are usual.
_NAMES = ("y", "z", "-y", "-z", "x", "-x")
_AXES = np.array([[0.0, 1, 0], [0, 0, 1], [0, -1, 0], [0, 0, -1], [1, 0, 0], [-1, 0, 0]])
_Y, _Z = 0, 1
# The line from the ankles to the neck leans less than this in someone who stands or walks.
_UPRIGHT_COSINE = np.cos(np.radians(30))
# The lowest joint of a body on the floor: noise puts it below zero, and the foot above.
_ON_FLOOR = (-0.15, 0.3)
# The same for someone who stands on a step or a treadmill, or who lies on a bed or a table.
_ON_STEP, _ON_BED = (-0.35, 0.7), (-0.15, 1.3)
# The same for someone who lies on the floor: as it may be, and where nothing else is likely.
_LYING_ON_FLOOR, _FLAT_ON_FLOOR = (-0.06, 0.24), (-0.15, 0.15)
_LOWEST_PELVIS = 0.06  # A lower one is the origin itself, and says nothing of a floor.
_FLOOR_QUANTILE = 0.05  # of the lowest joint over time, so that jumps and stairs do not count
# Someone who lies on their side has the pelvis half their shoulders' width above the lowest joint,
# and on a bed it stays within about a hand's width of one place.
_HIGHEST_RESTING_PELVIS, _MOST_RESTING_TRAVEL = 0.25, 0.15


def to_y_up(up: str) -> np.ndarray:
    """Return the rotation that makes y of the axis named `up`."""
    if up not in _NAMES:
        raise ValueError(f"up must be one of {', '.join(sorted(_NAMES, key=len))}, not {up!r}")
    y = _AXES[_NAMES.index(up)]
    return frame_from(y, np.array([0.0, 0, 1] if y[0] else [1.0, 0, 0])).T


def up_of_rig(joints: np.ndarray, usual: str) -> tuple[str, str | None]:
    """Name the vertical of whole bodies (n, 15, 3), and any other axis that would fit them too.

    `usual` is the rest pose's, which holds unless the motion rules it out.
    """
    body = unit(joints[:, NECK] - joints[:, ANKLES].mean(axis=1)) @ _AXES.T
    trunk = unit(joints[:, NECK] - joints[:, PELVIS]) @ _AXES.T
    upright, mean_cosine = np.nanmax(body, axis=0) > _UPRIGHT_COSINE, np.nanmean(body, axis=0)
    heights = _heights(joints)
    lowest = np.quantile(heights.min(axis=1), _FLOOR_QUANTILE, axis=0, method="lower")
    grounded, default = _within(lowest, _ON_FLOOR), _NAMES.index(usual)

    standing = [axis for axis in (default, *range(6)) if upright[axis] and grounded[axis]]
    if standing and (standing[0] in (_Y, _Z) or not grounded[default]):
        return _NAMES[standing[0]], None
    is_over_floor = _within(lowest[default], _ON_BED)
    if not upright[default] and not is_over_floor:
        # The usual axis has no floor: the pelvis may be kept at the origin, or y may point down.
        # Then one upright frame is not enough: the body must stand on average, or be on a floor.
        usually = np.flatnonzero(mean_cosine[:3] > _UPRIGHT_COSINE)
        if (best := [*usually, *np.flatnonzero(grounded[:2]), default][0]) != default:
            return _NAMES[best], None

    # A climber with z up has much the same coordinates as someone who lies down with y up.
    other = _Y + _Z - default
    stands = (np.minimum(body, trunk)[:, default] > _UPRIGHT_COSINE).any()
    is_flat = _within(lowest[default], _FLAT_ON_FLOOR) and _keeps_to_floor(heights[..., default])
    lies = mean_cosine[other] > mean_cosine[default] or (
        not is_over_floor and trunk[:, other].mean() > trunk[:, default].mean()
    )
    if stands or is_flat or not lies or lowest[other] < _ON_FLOOR[1]:
        return usual, None
    if _rests_on_bed(heights[..., default], heights[:, PELVIS]):
        return usual, _NAMES[other]
    raise _unknown_vertical(default, other)


def up_of_points(joints: np.ndarray) -> str:
    """Name the vertical of joint centres (n, 15, 3), which have gaps and no rest pose.

    It is the axis along the body, unless the feet are far from its zero and the body lies on that
    of y or z.
    """
    along = np.nansum(joints[:, HIPS] - joints[:, ANKLES], axis=(0, 1)) / 2
    along += np.nansum(joints[:, NECK] - joints[:, PELVIS], axis=0)
    standing, heights = int((_AXES @ along).argmax()), _heights(joints)
    lowest = [finite_median(axis) for axis in np.fmin.reduce(heights, axis=1).T]
    is_on_feet = _within(lowest[standing], _ON_STEP)
    if is_on_feet and standing in (_Y, _Z):
        return _NAMES[standing]
    across = [
        axis
        for axis in (_Y, _Z)
        if not _AXES[axis] @ _AXES[standing]
        and finite_median(heights[:, PELVIS, axis]) > _LOWEST_PELVIS
    ]
    for axis in across:
        is_flat = _within(lowest[axis], _LYING_ON_FLOOR) and _keeps_to_floor(heights[..., axis])
        if is_flat and not is_on_feet:
            return _NAMES[axis]
    for axis in across:
        if _rests_on_bed(heights[..., axis], heights[:, PELVIS]):
            raise _unknown_vertical(axis, standing)
    return _NAMES[standing]


def _keeps_to_floor(heights: np.ndarray) -> bool:
    """Whether some joint is always near zero. A walker only passes the zero of a level axis."""
    lowest = np.fmin.reduce(heights, axis=1)
    extremes = np.nanquantile(lowest, [_FLOOR_QUANTILE, 1 - _FLOOR_QUANTILE])
    return bool(_within(extremes, _ON_FLOOR).all())


def _rests_on_bed(heights: np.ndarray, pelvis: np.ndarray) -> bool:
    """Whether joints at `heights` (n, 15) lie flat, at most on a bed, and `pelvis` stays put."""
    lowest = np.fmin.reduce(heights, axis=1)
    travel = np.fmax.reduce(pelvis) - np.fmin.reduce(pelvis)
    return bool(
        _within(finite_median(lowest), _ON_BED)
        and finite_median(heights[:, PELVIS] - lowest) < _HIGHEST_RESTING_PELVIS
        and travel.max() < _MOST_RESTING_TRAVEL
    )


def _unknown_vertical(lying: int, upright: int) -> ValueError:
    return ValueError(
        f"cannot tell which way is up: the person lies down if it is {_NAMES[lying]}, and stands "
        f"or climbs if it is {_NAMES[upright]}. Give up={_NAMES[lying]!r} or "
        f"up={_NAMES[upright]!r} (--up)"
    )


def _heights(joints: np.ndarray) -> np.ndarray:
    """Return each joint's height along each of the six axes, of shape (n, 15, 6)."""
    leg = 2 * finite_median(np.linalg.norm(bone_vectors(joints)[:, 6:], axis=-1))
    return joints @ _AXES.T / (leg if leg > 0 else Skeleton().leg_length)


def _within(heights: np.ndarray | float, band: tuple[float, float]) -> np.ndarray:
    return np.logical_and(band[0] < heights, heights < band[1])


def finite_median(values: np.ndarray) -> float:
    """Return NaN, with no warning, if there is no finite value."""
    known = values[np.isfinite(values)]
    return float(np.median(known)) if known.size else np.nan
