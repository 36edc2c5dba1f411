"""The body in a motion, whether it is held as points, as the 30 angles or as OpenSim's."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from sk_egoheight.io._motion.record import Motion, point_names
from sk_egoheight.pose._capture.centres import check_positions, find_centres
from sk_egoheight.pose._capture.inverse import joints_to_rotations
from sk_egoheight.pose._capture.up_axis import find_up, to_y_up
from sk_egoheight.pose._kinematics import (
    angles_to_rotations,
    forward_kinematics,
    rotations_to_angles,
)
from sk_egoheight.pose._opensim import from_coordinates
from sk_egoheight.pose._skeleton import ANGLE_NAMES, HIPS, JOINT_NAMES, PART_JOINTS, Skeleton
from sk_egoheight.pose._stick_figure import ADULT_ANKLE_HEIGHT_M

JOINT_COLUMNS = tuple(f"{joint}_{axis}" for joint in JOINT_NAMES for axis in "xyz")


def joint_motion(times: ArrayLike, joints: ArrayLike) -> Motion:
    """Wrap the 15 joints' positions as a motion, for :func:`write_motion`.

    Parameters
    ----------
    times : array-like of shape (n_frames,)
        Seconds.
    joints : array-like of shape (n_frames, 15, 3)
        Metres on right-handed axes with y up, in the order of ``JOINT_NAMES``; NaN in a gap.

    Returns
    -------
    Motion

    Examples
    --------
    >>> joint_motion([0, 0.1], forward_kinematics(np.zeros((2, 30)))).target_names[:4]
    ('pelvis_x', 'pelvis_y', 'pelvis_z', 'neck_x')
    """
    times, joints = np.asarray(times, dtype=float), np.asarray(joints, dtype=float)
    if times.ndim != 1 or joints.shape != (len(times), len(JOINT_NAMES), 3):
        raise ValueError(
            f"Expected times (n,) and joints (n, 15, 3); got {times.shape} and {joints.shape}"
        )
    return Motion(times, joints.reshape(-1, len(JOINT_COLUMNS)), JOINT_COLUMNS, "m")


def points_of(motion: Motion) -> tuple[np.ndarray, list[str]]:
    """Return the positions (n, n_points, 3) in `motion`, and their names."""
    if not (names := point_names(motion.target_names)):
        raise ValueError("positions need the three columns _x, _y and _z for each point")
    column = {name: index for index, name in enumerate(motion.target_names)}
    return motion.poses[:, [[column[f"{name}_{axis}"] for axis in "xyz"] for name in names]], names


def joints_of(
    motion: Motion, up: str | None = None, given: Mapping[str, str] | None = None
) -> np.ndarray:
    """Return the joints (n, 15, 3) of any motion, with y up. `up` and `given` are for points."""
    if motion.angular:
        return body_of(motion)[0]
    points, names = points_of(motion)
    is_body = motion.target_names == JOINT_COLUMNS and not given
    joints = points if is_body else find_centres(points, names, given)
    if not motion.unit:
        check_positions(joints)
    return joints @ to_y_up(up or find_up(joints)).T


def body_of(motion: Motion) -> tuple[np.ndarray, np.ndarray]:
    """Return the joints (n, 15, 3) and the parts' orientations (n, 10, 3, 3), with y up.

    Angles with no root are given a pelvis that stays at its standing height.
    """
    if not motion.angular:
        joints = joints_of(motion, "y" if motion.target_names == JOINT_COLUMNS else None)
        return joints, joints_to_rotations(joints)
    skeleton = motion.skeleton or Skeleton()
    columns = dict(zip(motion.target_names, motion.poses.T, strict=True))
    if set(columns) >= set(ANGLE_NAMES):
        angles = np.column_stack([columns[name] for name in ANGLE_NAMES])
        joints = forward_kinematics(
            angles, skeleton, (0, 0, 0) if motion.root is None else motion.root
        )
        rotations = angles_to_rotations(angles)
    elif "pelvis_tilt" in columns:
        joints, rotations = from_coordinates(columns, motion.root)
    else:
        raise ValueError(
            f"its angles ({', '.join(motion.target_names[:3])}) place no body: "
            "that takes the 30 of ANGLE_NAMES, or an OpenSim model's"
        )
    joints[np.isnan(joints[:, HIPS[0]]).any(axis=1)] = np.nan
    if motion.root is None:
        joints[..., 1] += (1 + ADULT_ANKLE_HEIGHT_M / Skeleton().leg_length) * skeleton.leg_length
    return joints, rotations


def as_angles(motion: Motion, up: str | None, given: Mapping[str, str] | None) -> Motion:
    """Turn joint centres into the 30 angles, with a skeleton and root if they are in metres."""
    joints = joints_of(motion, up, given)
    rotations = joints_to_rotations(joints)
    angles = rotations_to_angles(rotations)
    if np.isnan(angles).all():
        raise ValueError("the body's angles need the centres of both shoulders and both hips")
    motion_in_degrees = replace(motion, poses=angles, target_names=ANGLE_NAMES, unit="deg")
    if motion.unit != "m":
        return motion_in_degrees
    # A part that was never seen takes an average adult's length.
    adult = forward_kinematics(np.nan_to_num(angles))
    for parent, joint in PART_JOINTS[1:]:
        if np.isnan(joints[:, joint]).all():
            joints[:, joint] = joints[:, parent] + adult[:, joint] - adult[:, parent]
    skeleton = Skeleton.from_joints(joints, rotations[:, 0])
    return replace(motion_in_degrees, skeleton=skeleton, root=joints[:, 0])
