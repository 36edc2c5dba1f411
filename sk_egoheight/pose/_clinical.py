"""The joint angles that clinicians name, from joint centres."""

import numpy as np
from numpy.typing import ArrayLike

from sk_egoheight.pose._kinematics import trunk_frames
from sk_egoheight.pose._rotations import angle_between, frame_from, into_frames, unit
from sk_egoheight.pose._skeleton import HIPS, JOINT_NAMES, THIGHS, UPPER_ARMS, bone_vectors

_SIDE_ANGLES = (
    "hip_flexion",
    "hip_abduction",
    "knee_flexion",
    "shoulder_flexion",
    "shoulder_abduction",
    "elbow_flexion",
)
CLINICAL_ANGLE_NAMES = (
    *(f"{side}_{angle}" for side in ("left", "right") for angle in _SIDE_ANGLES),
    "trunk_flexion",
    "trunk_lateral_flexion",
    "trunk_rotation",
)

# Degrees of extension that no hip reaches, so hip flexion can wrap there unseen.
_HIP_WRAP = -120
# The arm counts as overhead near this direction (outward, up, forward). It leans back and inward
# so that an arm which passes the vertical, from the front or the side, stays overhead.
_OVERHEAD = unit(np.array([-0.25, 0.93, -0.25]))
# Degrees from it at which an arm is wholly, and not at all, overhead: 169 and 153 of elevation.
_OVERHEAD_BAND = (30, 45)
# Cosines of a knee's hinge with the hips' line, between which hyperextension turns into flexion.
_BACKWARD_HINGE = (-0.8, -0.3)
_MAX_HYPEREXTENSION = (25, 35)  # degrees. A greater bend that way is a flexed leg, turned out.


def clinical_angles(joints: ArrayLike, up: ArrayLike = (0, 1, 0)) -> np.ndarray:
    """Measure the hips, knees, shoulders, elbows and trunk, in each frame on its own.

    Parameters
    ----------
    joints : array-like of shape (..., 15, 3)
        Joint centres in the order of ``JOINT_NAMES``, in any unit, on any right-handed axes.
    up : array-like of shape (3,) or (..., 3), default=(0, 1, 0)
        The direction against gravity. Only the trunk's flexion and lateral flexion use it.

    Returns
    -------
    ndarray of shape (..., 15)
        Degrees, in the order of ``CLINICAL_ANGLE_NAMES``; zero in the anatomical position, and
        NaN where a joint that the angle needs is NaN.

    Notes
    -----
    The trunk is the line from the pelvis to the neck.

    Knee and elbow flexion
        180 minus the angle between the two bones. A knee that bends backwards is negative. The
        elbow never is, since joint centres do not show how a straight arm is twisted.
    Hip flexion and abduction
        Flexion turns the thigh forward about the line through the hips, and abduction then takes
        it out of the sagittal plane. Joint centres give no pelvic tilt, so flexion is measured
        against the trunk and includes the bend of the lower back.
    Shoulder flexion and abduction
        The upper arm's elevation from the trunk, split into a forward and an outward part. An
        arm raised forwards has only flexion, and one raised sideways only abduction. Both paths
        end overhead, which is 180 of each, so from 153 degrees of elevation the other angle rises
        to meet it.
    Trunk flexion and lateral flexion
        The trunk's inclination from `up`: forward of the hips, and towards the person's right.
    Trunk rotation
        The shoulders' turn against the hips, about the trunk, towards the person's left.

    Examples
    --------
    >>> from sk_egoheight.pose import ANGLE_NAMES, forward_kinematics
    >>> pose = [60 * (name == "left_lower_leg_flexion") for name in ANGLE_NAMES]
    >>> angles = dict(zip(CLINICAL_ANGLE_NAMES, clinical_angles(forward_kinematics(pose))))
    >>> round(angles["left_knee_flexion"])
    60
    """
    joints = np.asarray(joints, dtype=float)
    if joints.shape[-2:] != (len(JOINT_NAMES), 3):
        raise ValueError(f"Expected joints of shape (..., 15, 3); got {joints.shape}")
    bones = np.moveaxis(unit(bone_vectors(joints)), -2, 0)
    trunk, hips = bones[0], unit(joints[..., HIPS[0], :] - joints[..., HIPS[1], :])
    pelvis, thorax = trunk_frames(joints)

    angles: list[np.ndarray] = []
    for leg, upper_arm, mirror in zip(THIGHS, UPPER_ARMS, ((1, 1, 1), (-1, 1, 1)), strict=True):
        (thigh, shank), (arm, forearm) = bones[leg : leg + 2], bones[upper_arm : upper_arm + 2]
        from_hanging = into_frames(pelvis, thigh) * mirror * (1, -1, 1)
        flexion, abduction = _sagittal_then_lateral(from_hanging)
        angles += [(flexion - _HIP_WRAP) % 360 + _HIP_WRAP, abduction, _knee(thigh, shank, hips)]
        angles += [*_shoulder(into_frames(thorax, arm) * mirror), angle_between(arm, forearm)]

    level = frame_from(np.broadcast_to(np.asarray(up, dtype=float), hips.shape), hips)
    angles += _sagittal_then_lateral(into_frames(level, trunk) * (-1, 1, 1))
    left, _, forward = np.moveaxis(into_frames(thorax, hips), -1, 0)
    return np.stack([*angles, _angle(forward, left)], axis=-1)


def _angle(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.degrees(np.arctan2(y, x))


def _knee(thigh: np.ndarray, shank: np.ndarray, hips: np.ndarray) -> np.ndarray:
    bend = angle_between(thigh, shank)
    hinge = np.nan_to_num((unit(np.cross(thigh, shank)) * hips).sum(axis=-1))
    backward = np.interp(hinge, _BACKWARD_HINGE, (1, 0))
    return bend * (1 - 2 * backward * np.interp(bend, _MAX_HYPEREXTENSION, (1, 0)))


def _sagittal_then_lateral(bone: np.ndarray) -> list[np.ndarray]:
    """Return the two Cardan angles of a bone given as (sideways, along its rest, forward)."""
    sideways, along, forward = np.moveaxis(bone, -1, 0)
    return [_angle(forward, along), _angle(sideways, np.hypot(forward, along))]


def _shoulder(arm: np.ndarray) -> list[np.ndarray]:
    """Return the flexion and abduction of a unit upper arm given as (outward, up, forward).

    The swing from a hanging arm is singular overhead, and the angles projected on the sagittal
    and frontal planes are singular at shoulder level, so each serves where the other cannot.
    """
    outward, up, forward = np.moveaxis(arm, -1, 0)
    elevation, plane = _angle(np.hypot(outward, forward), -up), np.arctan2(forward, outward)
    overhead = np.interp(angle_between(arm, _OVERHEAD), _OVERHEAD_BAND, (1, 0))
    return [
        (1 - overhead) * elevation * share + overhead * (180 - _angle(toward, up))
        for share, toward in ((np.sin(plane), forward), (np.cos(plane), outward))
    ]
