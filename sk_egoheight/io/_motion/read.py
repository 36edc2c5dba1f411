"""Choosing a motion capture reader by the file's suffix."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from sk_egoheight.io._motion.acclaim import USUAL_RATE, read_amc
from sk_egoheight.io._motion.body import as_angles, points_of
from sk_egoheight.io._motion.bvh.read import read_bvh
from sk_egoheight.io._motion.c3d import read_c3d
from sk_egoheight.io._motion.mot import read_mot
from sk_egoheight.io._motion.record import FilePath, Motion, MotionError, reading
from sk_egoheight.io._motion.trc import read_trc
from sk_egoheight.io._tables.names import TABLE_SUFFIXES
from sk_egoheight.pose._capture.centres import find_centres, has_rigid_thighs


def read_motion(
    path: FilePath,
    *,
    rate: float | None = None,
    joints: Mapping[str, str] | None = None,
    angular: bool | None = None,
    up: str | None = None,
) -> Motion:
    """Read BVH, AMC, C3D, TRC, OpenSim MOT or STO, or a table, by the file's suffix.

    Parameters
    ----------
    path : path-like
        The file. An AMC file needs its ASF skeleton in the same folder.
    rate : float, optional
        Frames per second of an AMC file (120 by default). The other formats record their own.
    joints : dict, optional
        The file's names for joints that are not recognised, as in :func:`read_bvh`.
    angular : bool, optional
        True turns joint centres (see :func:`joint_angles`) into the 30 angles. It also says what
        a table holds, as in :func:`read_pose_table`.
    up : {"x", "y", "z", "-x", "-y", "-z"}, optional
        The vertical axis of a skeleton or of joint centres, where they become the 30 angles.

    Returns
    -------
    Motion
        Angles from BVH, AMC, MOT and STO, and by default positions from C3D and TRC.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "poses.csv")
    ...     _ = path.write_text("time,knee_flexion\\n0,12\\n")
    ...     read_motion(path).angular
    True
    """
    match Path(path).suffix.lower():
        case ".bvh":
            motion = read_bvh(path, joints=joints, up=up)
        case ".amc":
            motion = read_amc(path, rate=USUAL_RATE if rate is None else rate, joints=joints, up=up)
        case ".c3d":
            motion = read_c3d(path)
        case ".trc":
            motion = read_trc(path)
        case ".mot" | ".sto":
            motion = read_mot(path)
        case suffix if suffix in TABLE_SUFFIXES:
            motion = _read_table(path, joints, angular)
        case _:
            raise MotionError(
                f"{path}: motion must be .bvh, .amc, .c3d, .trc, .mot, .sto, .csv, .tsv or .xlsx"
            )
    if angular and not motion.angular:
        with reading(path, "motion"):
            return as_angles(motion, up, joints)
    if angular not in (None, motion.angular):
        raise MotionError(f"{path}: it holds angles only")
    return motion


def _read_table(path: FilePath, joints: Mapping[str, str] | None, angular: bool | None) -> Motion:
    """For angles, a table may also give bare x, y and z that are plainly joint centres."""
    from sk_egoheight.io._tables.poses import read_pose_table  # pandas is slow to import.

    if angular:
        with suppress(ValueError):
            motion = read_pose_table(path)
            if motion.unit == "m":
                with suppress(ValueError):  # Nexus may export its own angles after the markers.
                    return read_pose_table(path, angular=True)
            if motion.unit or has_rigid_thighs(find_centres(*points_of(motion), joints)):
                return motion
    return read_pose_table(path, angular=angular)
