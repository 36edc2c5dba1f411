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
    upright, mean_cosine = np.nanmax(body, axis=0) > _UPRIGHT_COSINE, np.nanmean(body, axis=0)
    lowest = _heights(joints).min(axis=1)
    lowest = np.quantile(lowest, _FLOOR_QUANTILE, axis=0, method="lower")
    grounded, default = _within(lowest, _ON_FLOOR), _NAMES.index(usual)

    standing = [axis for axis in (default, *range(6)) if upright[axis] and grounded[axis]]
    if standing and (standing[0] in (_Y, _Z) or not grounded[default]):
        return _NAMES[standing[0]], None
    if upright[default] or _within(lowest[default], _ON_BED):
        best = default
    else:
        # The usual axis has no floor: the pelvis may be kept at the origin, or y may point down.
        # Then one upright frame is not enough: the body must stand on average, or be on a floor.
        usually = np.flatnonzero(mean_cosine[:3] > _UPRIGHT_COSINE)
        best = [*usually, *np.flatnonzero(grounded[:2]), default][0]
    # Lying on a bed with y up, and climbing with z up, give the same coordinates.
    other = _Y + _Z - default
    may_climb = lowest[other] > _ON_FLOOR[1] and mean_cosine[other] > mean_cosine[default]
    is_settled = upright[default] or _within(lowest[default], _FLAT_ON_FLOOR)
    is_unsure = best == default and may_climb and not is_settled
    return _NAMES[best], _NAMES[other] if is_unsure else None


def up_of_points(joints: np.ndarray) -> str:
    """Name the vertical of joint centres (n, 15, 3), which have gaps and no rest pose.

    It is the axis along the body, unless the feet are far from its zero and the body lies on that
    of y or z.
    """
    along = np.nansum(joints[:, HIPS] - joints[:, ANKLES], axis=(0, 1)) / 2
    along += np.nansum(joints[:, NECK] - joints[:, PELVIS], axis=0)
    standing, heights = int((_AXES @ along).argmax()), _heights(joints)
    lowest = [finite_median(axis) for axis in np.fmin.reduce(heights, axis=1).T]
    lying = (
        axis
        for axis in (_Y, _Z)
        if _within(lowest[axis], _LYING_ON_FLOOR)
        and not _AXES[axis] @ _AXES[standing]
        and finite_median(heights[:, PELVIS, axis]) > _LOWEST_PELVIS
    )
    return _NAMES[standing if _within(lowest[standing], _ON_STEP) else next(lying, standing)]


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
