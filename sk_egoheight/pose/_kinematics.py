"""From the 30 angles to the parts' orientations and the joints' positions, and back."""

import numpy as np
from numpy.typing import ArrayLike

from sk_egoheight.pose._rotations import euler_to_matrix, frame_from, matrix_to_euler
from sk_egoheight.pose._skeleton import (
    ANGLE_NAMES,
    HIPS,
    JOINT_NAMES,
    NECK,
    PART_DIRECTIONS,
    PART_JOINTS,
    PART_PARENTS,
    PELVIS,
    SHOULDERS,
    Skeleton,
)

_TRUNK_ORDER, _LIMB_ORDER = "YXZ", "XZY"
# These make flexion, abduction and outward twist positive on both sides of the body.
_SIGNS = np.array(
    [(1, 1, 1)] * 2
    + [(-1, 1, 1)] * 2
    + [(-1, -1, -1)] * 2
    + [(-1, 1, 1), (1, 1, 1), (-1, -1, -1), (1, -1, -1)]
)
# From a hanging arm, gimbal lock would lie straight out to the side, where a punch passes. From
# this raised one it lies above the shoulder and inside the chest.
_ARM_REST_DEGREES = 35
_ARM_RESTS = {
    part: euler_to_matrix([0, 0, side * _ARM_REST_DEGREES], "XYZ")
    for part, side in ((2, 1), (4, -1))
}


def angles_to_rotations(angles: ArrayLike) -> np.ndarray:
    """Give each part's orientation in the world.

    Parameters
    ----------
    angles : array-like of shape (..., 30)
        Degrees, in the order of ``ANGLE_NAMES``.

    Returns
    -------
    ndarray of shape (..., 10, 3, 3)
        The columns of each matrix are the part's left, up and forward axes.

    Examples
    --------
    >>> angles_to_rotations([0] * 30).shape
    (10, 3, 3)
    """
    angles = np.asarray(angles, dtype=float)
    if angles.shape[-1:] != (len(ANGLE_NAMES),):
        raise ValueError(f"A pose has {len(ANGLE_NAMES)} angles; got shape {angles.shape}")
    signed = np.moveaxis(angles.reshape(*angles.shape[:-1], 10, 3) * _SIGNS, -2, 0)
    rotations = np.concatenate(
        [euler_to_matrix(signed[:2], _TRUNK_ORDER), euler_to_matrix(signed[2:], _LIMB_ORDER)]
    )
    for part, parent in enumerate(PART_PARENTS[1:], start=1):
        rotations[part] = _rest(rotations[parent], part) @ rotations[part]
    return np.moveaxis(rotations, 0, -3)


def _rest(parent: np.ndarray, part: int) -> np.ndarray:
    """Return the orientation that `part` has when its angles are zero."""
    return parent @ _ARM_RESTS[part] if part in _ARM_RESTS else parent


def rotations_to_angles(rotations: ArrayLike) -> np.ndarray:
    """Give the torso's global and the other parts' relative Euler angles.

    Parameters
    ----------
    rotations : array-like of shape (..., 10, 3, 3)
        Each part's orientation in the world, as from :func:`angles_to_rotations`.

    Returns
    -------
    ndarray of shape (..., 30)
        Degrees.

    Examples
    --------
    >>> rotations_to_angles(angles_to_rotations([5] * 30))[:3].round().tolist()
    [5.0, 5.0, 5.0]
    """
    world = np.asarray(rotations, dtype=float)
    if world.shape[-3:] != (10, 3, 3):
        raise ValueError(f"Expected rotations of shape (..., 10, 3, 3); got {world.shape}")
    world = np.moveaxis(world, -3, 0)
    relative = world.copy()
    for part, parent in enumerate(PART_PARENTS[1:], start=1):
        relative[part] = _rest(world[parent], part).swapaxes(-1, -2) @ world[part]
    signed = np.concatenate(
        [matrix_to_euler(relative[:2], _TRUNK_ORDER), matrix_to_euler(relative[2:], _LIMB_ORDER)]
    )
    return (np.moveaxis(signed, 0, -2) * _SIGNS).reshape(*world.shape[1:-2], len(ANGLE_NAMES))


def forward_kinematics(
    angles: ArrayLike, skeleton: Skeleton | None = None, root: ArrayLike = (0, 0, 0)
) -> np.ndarray:
    """Place the 15 joints.

    Parameters
    ----------
    angles : array-like of shape (..., 30)
        Degrees, in the order of ``ANGLE_NAMES``.
    skeleton : Skeleton, optional
        The person's sizes. By default, those of an average adult.
    root : array-like of shape (..., 3), default=(0, 0, 0)
        The position of the pelvis, in metres.

    Returns
    -------
    ndarray of shape (..., 15, 3)
        Metres, y up, in the order of ``JOINT_NAMES``.

    Examples
    --------
    >>> forward_kinematics([0] * 30)[-1].round(2).tolist()  # the top of the head
    [0.0, 0.78, 0.0]
    """
    skeleton = skeleton or Skeleton()
    rotations = angles_to_rotations(angles)
    joints = np.zeros((*rotations.shape[:-3], len(JOINT_NAMES), 3))
    sockets = rotations[..., 0, :, :] @ skeleton.sockets.T
    joints[..., PART_JOINTS[2::2, 0], :] = sockets.swapaxes(-1, -2)
    bones = rotations[..., 1] * (skeleton.lengths * PART_DIRECTIONS)[:, None]
    for part, (start, end) in enumerate(PART_JOINTS.tolist()):
        joints[..., end, :] = joints[..., start, :] + bones[..., part, :]
    joints += np.asarray(root, dtype=float)[..., None, :]
    return joints


def trunk_frames(joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the orientations of the pelvis and the thorax, from joints (..., 15, 3).

    Joint centres give no pelvic tilt, so the pelvis leans forward with the trunk.
    """
    trunk = joints[..., NECK, :] - joints[..., PELVIS, :]
    shoulders, hips = (
        joints[..., left, :] - joints[..., right, :] for left, right in (SHOULDERS, HIPS)
    )
    return frame_from(np.cross(np.cross(hips, trunk), hips), hips), frame_from(trunk, shoulders)
