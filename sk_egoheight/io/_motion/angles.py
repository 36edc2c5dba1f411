"""A table of clinical angles from any motion."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sk_egoheight.io._motion.acclaim import load_amc
from sk_egoheight.io._motion.body import joint_motion, joints_of
from sk_egoheight.io._motion.bvh.read import load_bvh
from sk_egoheight.io._motion.read import read_motion
from sk_egoheight.io._motion.record import FilePath, Motion, MotionError, check_positive, reading
from sk_egoheight.io._tables.names import TABLE_SUFFIXES
from sk_egoheight.pose._capture.retargeting import rig_joints
from sk_egoheight.pose._capture.up_axis import find_up, to_y_up
from sk_egoheight.pose._clinical import CLINICAL_ANGLE_NAMES, clinical_angles
from sk_egoheight.pose._skeleton import ANGLE_NAMES, NECK

if TYPE_CHECKING:  # Importing pandas would be most of the time that `pose angles` takes.
    import pandas as pd

RIG_SUFFIXES = (".bvh", ".amc")
# One name from each set of angles that describes a body.
_BODY_ANGLES = {ANGLE_NAMES[0], "trunk_rotation", "pelvis_tilt"}


def joint_angles(
    source: Motion | FilePath | ArrayLike,
    *,
    up: str | None = None,
    joints: Mapping[str, str] | None = None,
) -> "pd.DataFrame":
    """Measure the angles of the hips, knees, shoulders, elbows and trunk in motion capture.

    Parameters
    ----------
    source : Motion, path-like or array-like of shape (n_frames, 15, 3)
        A motion or its file (see :func:`read_motion`), or joints in the order of ``JOINT_NAMES``.
        Points must include joint centres, named as Pose2Sim, OpenCap, Plug-in Gait, Theia or
        COCO name them. Skin markers alone are an error.
    up : {"x", "y", "z", "-x", "-y", "-z"}, optional
        The vertical axis of points or of a BVH or AMC file. By default, the one along which
        the person stands.
    joints : dict, optional
        The file's names for joints that are not recognised, such as ``{"left_knee": "GenouG"}``.

    Returns
    -------
    DataFrame
        Degrees, in the columns ``CLINICAL_ANGLE_NAMES`` (see :func:`clinical_angles`), NaN where
        a joint is missing. The index is the ``time`` in seconds, or else the ``frame``.

    Examples
    --------
    >>> from sk_egoheight import forward_kinematics
    >>> joint_angles(forward_kinematics(np.zeros((2, 30))))["left_knee_flexion"].tolist()
    [0.0, 0.0]
    """
    import pandas as pd

    if isinstance(source, str | os.PathLike):
        motion, angles = measure_file(source, None, up, joints)
    else:
        if not isinstance(source, Motion):
            positions = np.asarray(source, dtype=float)
            source = replace(joint_motion(np.arange(len(positions)), positions), times=None)
        motion, angles = source, _measure(source, up, joints)
    name, keys = row_keys(motion)
    return pd.DataFrame(angles, pd.Index(keys, name=name), list(CLINICAL_ANGLE_NAMES))


def measure_file(
    path: FilePath, rate: float | None, up: str | None, joints: Mapping[str, str] | None
) -> tuple[Motion, np.ndarray]:
    """Return a file's motion and its clinical angles. `rate` also times a table with no times."""
    suffix = Path(path).suffix.lower()
    if suffix in RIG_SUFFIXES:  # Its own joints keep the spine's bend, which the ten parts lose.
        with reading(path, suffix[1:].upper()) as file:
            rig, times, _ = load_bvh(file) if suffix == ".bvh" else load_amc(file, rate)
            body = rig_joints(rig, joints, up)
        return replace(joint_motion(times, body), unit=""), clinical_angles(body)
    motion = _read_table(path) if suffix in TABLE_SUFFIXES else read_motion(path)
    with reading(path, "motion"):
        if motion.times is None and rate is not None:
            motion = replace(motion, times=_frame_numbers(motion) / check_positive(rate, "rate"))
        return motion, _measure(motion, up, joints)


def _read_table(path: FilePath) -> Motion:
    """Of a table with other numbers beside points, take the points."""
    with suppress(MotionError):
        motion = read_motion(path)
        if not motion.angular or _BODY_ANGLES.intersection(motion.target_names):
            return motion
    with suppress(MotionError):
        return read_motion(path, angular=False)
    return read_motion(path)


def _measure(motion: Motion, up: str | None, joints: Mapping[str, str] | None) -> np.ndarray:
    """Return the clinical angles of each row of `motion`. Our own tables hold them already."""
    if motion.angular and set(motion.target_names) >= set(CLINICAL_ANGLE_NAMES):
        angles = motion.poses[:, list(map(motion.target_names.index, CLINICAL_ANGLE_NAMES))]
    else:
        body = joints_of(motion, "y", joints)
        if not motion.angular and np.isfinite(body[:, NECK]).any():  # Knees need no vertical.
            body = body @ to_y_up(up or find_up(body)).T
        angles = clinical_angles(body)
    if np.isnan(angles).all():
        raise ValueError("no frame places enough of the body for any angle")
    if motion.angular and set(motion.target_names) >= set(ANGLE_NAMES):
        # The ten-part body's torso is rigid.
        angles[:, CLINICAL_ANGLE_NAMES.index("trunk_rotation")] = np.nan
    return angles


def row_keys(motion: Motion) -> tuple[str, np.ndarray]:
    """Return what places the rows, "time" or "frame", and its values."""
    if motion.times is not None:
        return "time", motion.times
    return "frame", np.arange(len(motion.poses)) if motion.frames is None else motion.frames


def _frame_numbers(motion: Motion) -> np.ndarray:
    """Return each row's own frame number, or else its place."""
    is_numbered = motion.frames is not None and motion.frames.dtype.kind != "U"
    return np.asarray(motion.frames) if is_numbered else np.arange(len(motion.poses))


def angle_ranges(angles: ArrayLike) -> dict[str, dict[str, float | None]]:
    """Return each clinical angle's least, mean and most, as plain values."""
    known = (column[~np.isnan(column)] for column in np.asarray(angles, dtype=float).T)
    return {
        name: {
            summary: round(float(getattr(values, summary)()), 3) if len(values) else None
            for summary in ("min", "mean", "max")
        }
        for name, values in zip(CLINICAL_ANGLE_NAMES, known, strict=True)
    }
