"""The uncertainty of what is computed from the bones."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import gaussian_filter1d

from sk_egoheight.pose._fit.costs import HEAD, Observations
from sk_egoheight.pose._rotations import unit
from sk_egoheight.pose._stick_figure import ADULT_BONES, TO_BONES, UPPER_ARMS

_ROWS_AT_ONCE = 256
# The share of their length by which lifted limbs fall short in usual poses, and how fast the
# angles' errors grow with it. Both were measured on motion left out of a lifter's training.
_USUAL_SHORTFALL, _ERROR_PER_SHORTFALL = 0.025, 15
_SHORTFALL_ROWS = 5  # Over so many, the keypoints' noise averages out.


def novelty_factors(seen: Observations) -> np.ndarray:
    """Return how many times their deviation the angles err by, in a pose that is new to the lifter.

    It then blends the poses that it knows, and the mean of bones that point apart is a short one.
    """
    limbs = slice(UPPER_ARMS.start, HEAD)
    shortfalls = 1 - np.linalg.norm(seen.parts[:, limbs], axis=-1) / ADULT_BONES[limbs]
    # A hidden bone is short too, but has a wide band already.
    is_seen = (seen.confidence[:, :-1] == 0) @ np.abs(TO_BONES[limbs]).T == 0
    mean = (shortfalls * is_seen).sum(axis=1) / is_seen.sum(axis=1).clip(1)
    excess = gaussian_filter1d(mean, _SHORTFALL_ROWS) - _USUAL_SHORTFALL
    return 1 + _ERROR_PER_SHORTFALL * excess.clip(0)


def spread_of(
    function: Callable[[np.ndarray, slice], np.ndarray], parts: np.ndarray, covariance: np.ndarray
) -> np.ndarray:
    """Return the deviation of `function(parts, rows)`, for `parts` (n, k, 3) that err apart.

    Each part is moved by one deviation along each of its principal axes, keeping its length.
    """
    spreads = []
    for first in range(0, len(parts), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        centre, count = parts[rows], parts.shape[1]
        variances, axes = np.linalg.eigh(covariance[rows])
        # The least is along the bone, whose length is known.
        shifts = (axes * np.sqrt(variances.clip(0))[..., None, :])[..., 1:]
        moved = np.tile(centre, (2, count, 1, 1, 1))
        for part in range(count):
            length = np.linalg.norm(centre[:, part], axis=-1, keepdims=True)
            moved[:, part, :, part] = (
                unit(centre[:, part] + np.moveaxis(shifts[:, part], -1, 0)) * length
            )
        changes = function(moved, rows) - function(centre, rows)
        spreads.append(np.sqrt((changes**2).sum(axis=(0, 1))))
    return np.concatenate(spreads)
