"""What `estimate_pose` returns, and its forms as a table and as a motion."""

import json
import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sk_egoheight.inference._poses.outcome import frame_labels, save_poses
from sk_egoheight.io._motion.angles import angle_ranges
from sk_egoheight.io._motion.body import JOINT_COLUMNS, joint_motion
from sk_egoheight.io._motion.record import Motion
from sk_egoheight.io._video.source import Video

_UP_UNKNOWN = (
    "The person lies down, or the video plays sideways, and the footage does not tell which. "
    "So the trunk's lean, the position and the steps are left out."
)


@dataclass(frozen=True, eq=False)
class PoseEstimate:
    """A person's pose in each frame of a video. Frames that do not show them are NaN.

    A 90 % band is the value plus and minus 1.645 deviations.

    Attributes
    ----------
    video : Video
    times : ndarray of shape (n,)
        Seconds; NaN for frames with no clock.
    joints, joints_std : ndarray of shape (n, 15, 3)
        Metres from the pelvis, in the order of ``JOINT_NAMES``, on the camera's axes: x right,
        y down and z away. A joint that is out of view is a guess, with a wide band.
    angles, angles_std : DataFrame
        Degrees, as :func:`clinical_angles` defines them. NaN while a joint that the angle needs
        is out of view.
    position : ndarray of shape (n, 3)
        The pelvis in the room, in metres from the floor below the camera: x right, y up and z
        towards the camera. NaN unless the camera is fixed.
    room_joints : ndarray of shape (n, 15, 3)
        The joints on those axes, without any that are out of view. With a moving camera, the
        pelvis stays above the origin and the lower foot on the floor.
    steps : DataFrame
        For a walk before a fixed camera, each landing's ``time``, ``side``, ``length_m`` and the
        ``duration_s`` since the one before.
    pixels : ndarray of shape (n, 15, 2)
        Where the joints lie in the frame.
    n_people : int
        How many people were seen, of whom this is one.
    is_up_known : bool
        False for someone who lies down, or who may only seem to in video that plays sideways.
        There is then no trunk flexion, lateral flexion, position or step.

    Examples
    --------
    >>> pose = estimate_pose("squat.mp4")  # doctest: +SKIP
    >>> pose.angles["left_knee_flexion"].max()  # doctest: +SKIP
    >>> pose.save("squat.mot")  # doctest: +SKIP
    """

    video: Video
    times: np.ndarray = field(repr=False)
    joints: np.ndarray = field(repr=False)
    joints_std: np.ndarray = field(repr=False)
    angles: pd.DataFrame = field(repr=False)
    angles_std: pd.DataFrame = field(repr=False)
    position: np.ndarray = field(repr=False)
    room_joints: np.ndarray = field(repr=False)
    steps: pd.DataFrame = field(repr=False)
    pixels: np.ndarray = field(repr=False)
    n_people: int
    is_up_known: bool = True

    @cached_property
    def has_person(self) -> np.ndarray:
        """Whether each frame has a pose."""
        return np.isfinite(self.joints[:, 0, 0])

    @property
    def is_camera_fixed(self) -> bool:
        """Whether the person has a position in the room."""
        return bool(np.isfinite(self.position).any())

    def summary(self) -> dict[str, Any]:
        """Return each angle's range and the steps, as ``pose predict --json`` prints them."""
        return {
            "people": self.n_people,
            "fixed_camera": self.is_camera_fixed,
            "note": None if self.is_up_known else _UP_UNKNOWN,
            "ranges": angle_ranges(self.angles),
            "steps": json.loads(self.steps.round(3).to_json(orient="records")),
        }

    def to_frame(self) -> pd.DataFrame:
        """Return a row a frame: the angles, the joints, the position, then the deviations."""
        labels = pd.DataFrame(frame_labels(self.video, self.times, self.has_person))
        position = pd.DataFrame(self.position, columns=[f"position_{axis}_m" for axis in "xyz"])
        values = _with_units(self.angles, self.joints)
        spreads = _with_units(self.angles_std, self.joints_std).add_suffix("_std")
        parts = [labels, values, position if self.is_camera_fixed else None, spreads]
        return pd.concat(parts, axis=1).round(5)

    def to_motion(self) -> Motion:
        """Return `room_joints` as a motion."""
        return joint_motion(self.times, self.room_joints)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write CSV, TSV, XLSX, TRC, OpenSim MOT or BVH, by the suffix of `path`."""
        save_poses([self], path)


def _with_units(angles: pd.DataFrame, joints: np.ndarray) -> pd.DataFrame:
    coordinates = pd.DataFrame(joints.reshape(len(joints), -1), columns=list(JOINT_COLUMNS))
    return angles.add_suffix("_deg").join(coordinates.add_suffix("_m"))
