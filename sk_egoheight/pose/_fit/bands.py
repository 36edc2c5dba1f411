"""Carrying the uncertainty of the bones over to what is computed from them."""

from collections.abc import Callable

import numpy as np

from sk_egoheight.pose._rotations import unit

_ROWS_AT_ONCE = 256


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
