"""The coordinates of OpenSim's full-body model (Rajagopal et al., 2016), and its axes.

OpenSim's x points forward, y up and z to the right. Its ball joints turn about z, x and y in
that order, which on our axes is -x, z and y.
"""

from collections.abc import Mapping

import numpy as np

from sk_egoheight.pose._kinematics import forward_kinematics, rotations_to_angles, trunk_frames
from sk_egoheight.pose._rotations import (
    euler_to_matrix,
    into_frames,
    matrix_to_euler,
    smallest_euler,
)
from sk_egoheight.pose._skeleton import HIPS

TRANSLATIONS = ("pelvis_tx", "pelvis_ty", "pelvis_tz")
_TO_OPENSIM = np.array([[0.0, 0, 1], [0, 1, 0], [-1, 0, 0]])
_ORDER = "XZY"
_SIGNS = {"r": np.array([-1, 1, 1]), "l": np.array([-1, -1, -1])}
# Metres from the middle of the model's hips to its pelvis's origin: left, up and forward.
_PELVIS_ORIGIN = np.array([0, 0.0785, 0.0563])
_PELVIS = ("pelvis_tilt", "pelvis_list", "pelvis_rotation")
_LUMBAR = ("lumbar_extension", "lumbar_bending", "lumbar_rotation")
# Pose2Sim's models bend the spine at each level, under names such as L5_S1_Flex_Ext.
_SPINE_LEVELS = ("_Flex_Ext", "_Lat_Bending", "_axial_rotation")
_LEG = ("hip_flexion", "hip_adduction", "hip_rotation", "knee_angle")
_ARM = ("arm_flex", "arm_add", "arm_rot", "elbow_flex")
# Each limb's coordinates, side, upper part, and the sign of its hinge's rotation about our x.
_LIMBS = [(_LEG, "r", 8, 1), (_LEG, "l", 6, 1), (_ARM, "r", 4, -1), (_ARM, "l", 2, -1)]


def opensim_axes(joints: np.ndarray) -> np.ndarray:
    """Return the quarter turns about y after which joints (n, 15, 3) mostly face along x.

    The model's pelvis turns only 90 degrees each way from there.
    """
    left = np.nansum(joints[:, HIPS[0]] - joints[:, HIPS[1]], axis=0)
    quarters = np.rint(np.arctan2(left[2], left[0]) / (np.pi / 2))
    return _TO_OPENSIM @ euler_to_matrix([90 * quarters, 0, 0], "YXZ").round()


def to_coordinates(joints: np.ndarray, rotations: np.ndarray) -> dict[str, np.ndarray]:
    """Return degrees and metres by name, from joints (n, 15, 3) and parts (n, 10, 3, 3)."""
    axes = opensim_axes(joints)
    pelvis, thorax = trunk_frames(joints)
    angles = matrix_to_euler(_TO_OPENSIM.T @ axes @ pelvis, _ORDER) * _SIGNS["r"]
    known = np.isfinite(angles).all(axis=1)
    angles[known] = np.unwrap(angles[known], period=360, axis=0)
    origin = (joints[:, 0] + pelvis @ _PELVIS_ORIGIN) @ axes.T
    columns = [*angles.T, *origin.T, *_ball(pelvis, thorax, "r")]
    coordinates = dict(zip((*_PELVIS, *TRANSLATIONS, *_LUMBAR), columns, strict=True))
    for names, side, part, sign in _LIMBS:
        upper = rotations[:, part]
        _, along, forward = into_frames(upper, rotations[:, part + 1, :, 1]).T
        hinge = sign * np.degrees(np.arctan2(forward, along))
        columns = [*_ball(pelvis if names is _LEG else thorax, upper, side), hinge]
        coordinates |= zip((f"{name}_{side}" for name in names), columns, strict=True)
    return coordinates


def _ball(parent: np.ndarray, child: np.ndarray, side: str) -> np.ndarray:
    return (smallest_euler(parent.swapaxes(-1, -2) @ child, _ORDER) * _SIGNS[side]).T


def from_coordinates(
    coordinates: Mapping[str, np.ndarray], origin: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return an average adult's joints and parts on OpenSim's axes, NaN where nothing moves them.

    Without the `origin` (n, 3) of the model's pelvis, the middle of the hips is at zero.
    """
    zeros = np.zeros_like(coordinates[_PELVIS[0]])
    coordinates = dict(coordinates)
    for lumbar, suffix in zip(_LUMBAR, _SPINE_LEVELS, strict=True):
        if levels := [values for name, values in coordinates.items() if name.endswith(suffix)]:
            coordinates.setdefault(lumbar, np.sum(levels, axis=0))

    def rotation(names: list[str] | tuple[str, ...], signs: np.ndarray) -> np.ndarray:
        # A planar model has only the first coordinate of each joint.
        angles = [coordinates.get(names[0], zeros + np.nan)]
        angles += [coordinates.get(name, zeros) for name in names[1:]]
        return euler_to_matrix(np.column_stack(angles) * signs, _ORDER)

    pelvis = _TO_OPENSIM @ rotation(_PELVIS, _SIGNS["r"])
    thorax = pelvis @ rotation(_LUMBAR, _SIGNS["r"])
    rotations = np.full((len(zeros), 10, 3, 3), np.nan)
    for names, side, part, sign in _LIMBS:
        *ball, hinge = (f"{name}_{side}" for name in names)
        flexion = coordinates.get(hinge, zeros + np.nan)
        # The older gait models count the knee's flexion as negative.
        flexion = sign * flexion * (-1 if names is _LEG and np.nansum(flexion) < 0 else 1)
        rotations[:, part] = (pelvis if names is _LEG else thorax) @ rotation(ball, _SIGNS[side])
        flexed = euler_to_matrix(np.column_stack([flexion, zeros, zeros]), _ORDER)
        rotations[:, part + 1] = rotations[:, part] @ flexed

    root = np.zeros(3) if origin is None else origin - pelvis @ _PELVIS_ORIGIN
    rotations[:, 0] = pelvis
    lower = forward_kinematics(rotations_to_angles(rotations), root=root)
    rotations[:, 0] = thorax
    joints = forward_kinematics(rotations_to_angles(rotations), root=root)
    joints[:, 8:14] = lower[:, 8:14]
    return joints, rotations
