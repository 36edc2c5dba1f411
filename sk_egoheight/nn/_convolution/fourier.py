"""The real matrices that turn a 2-D correlation into independent products.

Frequencies sit half a bin off the usual ones. A correlation that never wraps round is the same
either way, and none of these is its own conjugate, so exactly half of those along x suffice.
Each complex product is three real ones (Gauss), folded into the matrices along y.
"""

from functools import cache

import numpy as np

Matrices = tuple[np.ndarray, np.ndarray]


def _waves(period: int, length: int) -> np.ndarray:
    return np.exp(2j * np.pi * np.outer(np.arange(period) + 0.5, np.arange(length)) / period)


def _matrix(values: np.ndarray, rows: int) -> np.ndarray:
    return np.ascontiguousarray(values.reshape(rows, -1), np.float32)


@cache
def analysis(grid: tuple[int, int], extent: tuple[int, int], conjugate: bool) -> Matrices:
    """Return the transforms of an `extent` image, zero-padded to `grid` (both even).

    Along x: (frequency, re/im) by x. Then along y: (frequency, Gauss term) by (re/im, y).
    """
    along_y, along_x = map(_waves, grid, extent)
    if conjugate:
        along_y, along_x = along_y.conj(), along_x.conj()
    along_x = along_x[: grid[1] // 2]
    parts = np.stack([along_y, 1j * along_y], axis=1)
    return (
        _matrix(np.stack([along_x.real, along_x.imag], axis=1), grid[1]),
        _matrix(np.stack([parts.real, parts.imag, parts.real + parts.imag], axis=1), 3 * grid[0]),
    )


@cache
def synthesis(grid: tuple[int, int], extent: tuple[int, int]) -> Matrices:
    """Return the transforms from products back to the first `extent` outputs.

    Along y: (re/im, y) by (frequency, Gauss term). Then along x: x by (frequency, re/im).
    """
    along_y, along_x = map(_waves, grid, extent)
    terms = along_y.T[:, :, None] * np.array([1 - 1j, -1 - 1j, 1j])
    along_x = along_x[: grid[1] // 2].T * 2 / (grid[0] * grid[1])
    return (
        _matrix(np.stack([terms.real, terms.imag]), 2 * extent[0]),
        _matrix(np.stack([along_x.real, -along_x.imag], axis=2), extent[1]),
    )
