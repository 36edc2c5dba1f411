"""Angles and rotation matrices.

scipy's ``Rotation`` takes over ten times as long at Euler angles and refuses the NaN of a gap,
so the two conversions are written out.
"""

import numpy as np
from numpy.typing import ArrayLike

_GIMBAL_LOCK = 1e-8  # Below this cosine of the middle angle, rounding decides the other two.


def wrap_degrees(angles: ArrayLike) -> np.ndarray:
    """Bring angles into [-180, 180).

    Parameters
    ----------
    angles : array-like
        Degrees, of any shape.

    Returns
    -------
    ndarray
        The same directions, in degrees.

    Examples
    --------
    >>> wrap_degrees([190, -540, 20]).tolist()
    [-170.0, -180.0, 20.0]
    """
    angles = np.asarray(angles, dtype=float)
    wrapped = np.asarray(angles - 360 * np.rint(angles / 360))
    wrapped[wrapped >= 180] -= 360
    return wrapped


def _axes(order: str) -> tuple[int, int, int, float]:
    """Return the three axes of `order`, and 1 if they are in cyclic order, else -1."""
    if sorted(order) != ["X", "Y", "Z"]:
        raise ValueError(f"order must name each of X, Y and Z once, such as 'ZXY'; got {order!r}")
    i, j, k = map("XYZ".index, order)
    return i, j, k, 1.0 if (j - i) % 3 == 1 else -1.0


def euler_to_matrix(angles: ArrayLike, order: str) -> np.ndarray:
    """Turn Euler angles into rotation matrices.

    Parameters
    ----------
    angles : array-like of shape (..., 3)
        Degrees, in the sequence of `order`.
    order : str
        Axes that turn with the body: ``"ZXY"`` means ``Rz @ Rx @ Ry``.

    Returns
    -------
    ndarray of shape (..., 3, 3)

    Examples
    --------
    >>> (euler_to_matrix([90, 0, 0], "YXZ") @ [0, 0, 1]).round().tolist()
    [1.0, 0.0, 0.0]
    """
    i, j, k, parity = _axes(order)
    radians = np.moveaxis(np.asarray(angles, dtype=float), -1, 0) * (parity * np.pi / 180)
    (sin_a, sin_b, sin_c), (cos_a, cos_b, cos_c) = np.sin(radians), np.cos(radians)
    sin_ab, cos_a_sin_b = sin_a * sin_b, cos_a * sin_b
    matrix = np.empty((*radians.shape[1:], 3, 3))
    matrix[..., i, i] = cos_b * cos_c
    matrix[..., i, j] = -cos_b * sin_c
    matrix[..., i, k] = sin_b
    matrix[..., j, i] = cos_a * sin_c + sin_ab * cos_c
    matrix[..., j, j] = cos_a * cos_c - sin_ab * sin_c
    matrix[..., j, k] = -sin_a * cos_b
    matrix[..., k, i] = sin_a * sin_c - cos_a_sin_b * cos_c
    matrix[..., k, j] = sin_a * cos_c + cos_a_sin_b * sin_c
    matrix[..., k, k] = cos_a * cos_b
    return matrix


def matrix_to_euler(matrices: ArrayLike, order: str) -> np.ndarray:
    """Turn rotation matrices into Euler angles.

    Parameters
    ----------
    matrices : array-like of shape (..., 3, 3)
        Rotations.
    order : str
        As in :func:`euler_to_matrix`.

    Returns
    -------
    ndarray of shape (..., 3)
        Degrees. The middle angle lies in [-90, 90]; at either end (gimbal lock) the last is 0.

    Examples
    --------
    >>> matrix_to_euler(euler_to_matrix([10, 20, 30], "XZY"), "XZY").round().tolist()
    [10.0, 20.0, 30.0]
    """
    i, j, k, parity = _axes(order)
    m = np.asarray(matrices, dtype=float)
    cos_b = np.sqrt(m[..., i, i] ** 2 + m[..., i, j] ** 2)
    locked = cos_b < _GIMBAL_LOCK
    first = np.arctan2(
        np.where(locked, m[..., k, j], -m[..., j, k]), np.where(locked, m[..., j, j], m[..., k, k])
    )
    last = np.where(locked, 0.0, np.arctan2(-m[..., i, j], m[..., i, i]))
    radians = np.stack([first, np.arctan2(m[..., i, k], cos_b), last], axis=-1)
    return radians * (parity * 180 / np.pi)


def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the scalar products of vectors on the last axis."""
    return np.einsum("...i,...i->...", first, second)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale vectors on the last axis to length 1; a zero vector becomes NaN."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return vectors / np.sqrt(dot(vectors, vectors))[..., None]


def frame_from(up: np.ndarray, left: np.ndarray) -> np.ndarray:
    """Return the rotations whose y axis is `up` and whose x axis is nearest to `left`."""
    y = unit(up)
    z = unit(np.cross(left, y))
    return np.stack([np.cross(y, z), y, z], axis=-1)


def into_frames(rotations: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Express world `vectors` in the axes of `rotations`."""
    return np.einsum("...ji,...j->...i", rotations, vectors)


def angle_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the degrees between vectors on the last axis."""
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), dot(a, b)))


def smallest_euler(matrices: np.ndarray, order: str) -> np.ndarray:
    """Return the smaller of each rotation's two Euler triples, so the middle angle may pass 90."""
    angles = matrix_to_euler(matrices, order)
    other = wrap_degrees(180 + angles * (1, -1, 1))
    is_smaller = np.abs(other).sum(axis=-1) < np.abs(angles).sum(axis=-1)
    return np.where(is_smaller[..., None], other, angles)


def out_of_frames(rotations: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Express `vectors`, given in the axes of `rotations`, in the world's."""
    return np.einsum("...ij,...j->...i", rotations, vectors)


def swing(vectors: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Rotate `vectors`, normal to `start`, along the shortest arc from unit `start` to `end`."""
    halfway = np.nan_to_num(unit(start + end))
    return vectors - 2 * halfway * dot(vectors, halfway)[..., None]


def nearest_axis(vector: np.ndarray, within: float = 90) -> np.ndarray:
    """Return the signed coordinate axis `within` so many degrees of `vector`, or its direction."""
    direction = unit(vector)
    axis = np.eye(3)[np.abs(direction).argmax()] * np.sign(direction)
    return axis if axis @ direction > np.cos(np.radians(within)) else direction
