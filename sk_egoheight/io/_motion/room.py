"""The body in the room, in metres and with y up, from any file that `pose angles` reads."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from sk_egoheight.io._motion.body import JOINT_COLUMNS, joint_motion, joints_of
from sk_egoheight.io._motion.read import read_motion
from sk_egoheight.io._motion.record import FilePath, Motion, MotionError, units_that_give
from sk_egoheight.pose._capture.up_axis import leg_length
from sk_egoheight.pose._clinical import CLINICAL_ANGLE_NAMES
from sk_egoheight.pose._rotations import dot, frame_from, nearest_axis, out_of_frames, unit
from sk_egoheight.pose._skeleton import ANKLES, HIPS, JOINT_NAMES, NECK
from sk_egoheight.pose._stick_figure import ADULT_ANKLE_HEIGHT_M

_ADULT_LEGS_M = (0.6, 1.1)  # Narrow enough that inches and feet fit no metric unit.
_PICTURE_UP = np.array([0.0, -1, 0])
# A joint that was out of view is a guess, and the angle of the joint before it is then empty.
_SHOWN_BY = {"elbow": "shoulder", "wrist": "elbow", "knee": "hip", "ankle": "knee"}


def whole_body(
    path: FilePath,
    motion: Motion,
    angles: np.ndarray,
    up: str | None,
    given: Mapping[str, str] | None,
) -> Motion:
    """Return what `write_motion` needs, from the file's `motion` and its clinical `angles`."""
    if motion.times is None:
        raise ValueError("its rows have no times; give their frame rate with --rate")
    if not motion.angular:
        joints = joints_of(motion, up, given)
        return joint_motion(motion.times, joints if motion.unit else _in_metres(joints))
    if not set(motion.target_names) >= set(CLINICAL_ANGLE_NAMES):
        return motion
    with suppress(MotionError):
        if set((points := read_motion(path, angular=False)).target_names) >= set(JOINT_COLUMNS):
            named = pd.DataFrame(angles, columns=CLINICAL_ANGLE_NAMES)
            return joint_motion(motion.times, _from_camera(points, named))
    raise ValueError(
        "it has clinical angles and no joints, so it places no body. Convert the file it came from"
    )


def _in_metres(joints: np.ndarray) -> np.ndarray:
    if metres := next(units_that_give(leg_length(joints), _ADULT_LEGS_M), None):
        return joints * metres
    raise ValueError("its positions have no unit; name one in each header, as in knee_x (mm)")


def _from_camera(points: Motion, angles: pd.DataFrame) -> np.ndarray:
    """Level the joints in a table from `pose predict`, which are on the camera's axes.

    Its trunk angles are measured from the vertical, so they give the camera's tilt in each frame.
    """
    columns = pd.DataFrame(points.poses, columns=points.target_names)
    joints = columns[list(JOINT_COLUMNS)].to_numpy(copy=True).reshape(len(columns), -1, 3)
    up = pd.DataFrame(_vertical(joints, angles)).ffill().bfill().to_numpy()
    up = np.where(np.isnan(up), _PICTURE_UP, up)
    right = np.cross([0, 0, 1], nearest_axis(up.mean(axis=0) * (1, 1, 0)))
    joints = joints @ frame_from(up, right)

    root = columns.reindex(columns=[f"position_{axis}" for axis in "xyz"])
    standing = ADULT_ANKLE_HEIGHT_M - joints[:, ANKLES, 1].min(axis=1)
    root["position_y"] = root["position_y"].fillna(pd.Series(standing))
    joints += root.interpolate(limit_direction="both").fillna(0).to_numpy()[:, None]
    for side in ("left", "right"):
        for joint, before in _SHOWN_BY.items():
            unseen = angles[f"{side}_{before}_flexion"].isna().to_numpy()
            joints[unseen, JOINT_NAMES.index(f"{side}_{joint}")] = np.nan
    return joints


def _vertical(joints: np.ndarray, angles: pd.DataFrame) -> np.ndarray:
    """Return the `up` for which `clinical_angles` gives these trunk angles, or NaN."""
    trunk, hips = unit(joints[:, NECK]), unit(joints[:, HIPS[0]] - joints[:, HIPS[1]])
    flexion, lateral = np.radians(angles[["trunk_flexion", "trunk_lateral_flexion"]].to_numpy().T)
    # The trunk and the hips on level axes: left, up and forward.
    left, up = -np.sin(lateral), np.cos(lateral) * np.cos(flexion)
    forward = np.cos(lateral) * np.sin(flexion)
    side = np.copysign(1, up)
    with np.errstate(invalid="ignore"):
        obliquity = np.arcsin(side * dot(trunk, hips) / np.hypot(left, up))
    obliquity -= np.arctan2(side * left, side * up)
    level_hips = np.column_stack([np.cos(obliquity), np.sin(obliquity), 0 * obliquity])
    level = frame_from(np.column_stack([left, up, forward]), level_hips)
    return out_of_frames(frame_from(trunk, hips), level[:, 1])
