"""From the fit to what the user gets: every frame, the angles, the bands and the room."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sk_egoheight.features._keypoints.tracking import KeypointTrack
from sk_egoheight.inference._poses.resampling import Resampler
from sk_egoheight.inference._poses.result import PoseEstimate
from sk_egoheight.inference._poses.upright import Upright
from sk_egoheight.io._video.source import Video
from sk_egoheight.pose._clinical import CLINICAL_ANGLE_NAMES, clinical_angles
from sk_egoheight.pose._fit.bands import deviations
from sk_egoheight.pose._fit.clip import ClipFit
from sk_egoheight.pose._fit.costs import PELVIS, Observations, joints_of
from sk_egoheight.pose._rotations import frame_from, unit
from sk_egoheight.pose._skeleton import HEAD_TOP, JOINT_NAMES
from sk_egoheight.pose._steps import find_steps
from sk_egoheight.pose._stick_figure import (
    ADULT_ANKLE_HEIGHT_M,
    ADULT_STATURE_M,
    ANKLES,
    HIPS,
    LIMB_JOINTS,
)

# The relative error of every length: from the build alone, and with the stature unknown too.
_BUILD_ERROR, _STATURE_ERROR = 0.03, 0.055
# What remains where the fit is sure: a detector's joints are not quite the anatomical ones.
_JOINT_FLOOR_M, _ANGLE_FLOOR = 0.012, 3.0
# The lifter guesses a hidden joint from the poses that it knows, and real people have more.
_UNSEEN_WIDENING = 1.35
# Where the frame cuts the body, or something hides a leg, all of BlazePose's keypoints suffer.
_PARTIAL_WIDENING = 1.7
_PICTURE_AXES = np.diag([1.0, -1, -1])


def _angle_table(values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(values, columns=list(CLINICAL_ANGLE_NAMES))


class FittedClip(NamedTuple):
    """What `estimate_pose` has worked out for the frames that it fitted."""

    track: KeypointTrack
    resample: Resampler
    matrix: np.ndarray  # The camera's intrinsics.
    upright: Upright
    seen: Observations
    fit: ClipFit


def nobody(video: Video, times: np.ndarray) -> PoseEstimate:
    def blank(*shape: int) -> np.ndarray:
        return np.full((len(times), *shape), np.nan)

    joints, angles = (len(JOINT_NAMES), 3), len(CLINICAL_ANGLE_NAMES)
    return PoseEstimate(
        video,
        times,
        joints=blank(*joints),
        joints_std=blank(*joints),
        angles=_angle_table(blank(angles)),
        angles_std=_angle_table(blank(angles)),
        position=blank(3),
        room_joints=blank(*joints),
        steps=find_steps(times, blank(*joints)),
        pixels=blank(len(JOINT_NAMES), 2),
        n_people=0,
        is_up_known=False,
    )


def assemble(
    video: Video, times: np.ndarray, clip: FittedClip, stature: float | None
) -> PoseEstimate:
    track, resample, matrix, upright, seen, fit = clip
    scale = stature / 100 / ADULT_STATURE_M if stature else 1.0
    state = resample(fit.state, degree=3)
    joints = joints_of(unit(state[:, :PELVIS]) * fit.lengths[:, None]) * scale
    pelvis, up = state[:, PELVIS] * scale, unit(resample(fit.floor.up))
    projected = (joints + pelvis[:, None]) @ matrix.T
    pixels = projected[..., :2] / projected[..., 2:]
    unseen = resample.is_long_unseen(seen.confidence > 0)
    in_view = joints.copy()
    in_view[:, [*LIMB_JOINTS, HEAD_TOP]] += np.where(unseen, np.nan, 0)[..., None]
    angles = clinical_angles(in_view, up if upright.is_known else np.full(3, np.nan))

    size_error = np.hypot(_BUILD_ERROR, 0 if stature else _STATURE_ERROR)
    joints_std, angles_std = map(resample, deviations(fit, seen))
    joints_std = np.sqrt((scale * joints_std) ** 2 + (size_error * joints) ** 2 + _JOINT_FLOOR_M**2)
    joints_std[np.isnan(in_view)] *= _UNSEEN_WIDENING
    joints_std[:, 0] *= 0  # The pelvis is the origin.
    angles_std = np.where(np.isnan(angles), np.nan, np.hypot(angles_std, _ANGLE_FLOOR))
    is_outside = (np.abs(pixels - matrix[:2, 2]) > matrix[:2, 2] - track.bars).any(axis=(1, 2))
    is_partial = is_outside | unseen[:, HIPS.start : ANKLES.stop].any(axis=1)
    angles_std[is_partial] *= _PARTIAL_WIDENING
    joints_std[is_partial] *= _PARTIAL_WIDENING

    # The room's axes, as columns on the camera's. Where they are not known, the picture's stand in.
    room = frame_from(up, upright.axes[:, 0]) if upright.is_known else _PICTURE_AXES
    ankle_height = ADULT_ANKLE_HEIGHT_M * scale
    position = np.full_like(pelvis, np.nan)
    if upright.is_known and np.isfinite(fit.floor.ankle_level):
        fixed = resample(seen.is_fixed.astype(float)) > 0.5
        position[fixed] = (pelvis[:, None] @ room)[fixed, 0]
        position[:, 1] += ankle_height - fit.floor.ankle_level * scale
    lowest = (joints[:, LIMB_JOINTS][:, ANKLES] @ room)[..., 1].min(axis=1)
    return PoseEstimate(
        video,
        times,
        joints=joints,
        joints_std=joints_std,
        angles=_angle_table(angles),
        angles_std=_angle_table(angles_std),
        position=position,
        room_joints=in_view @ room + _root(position, ankle_height - lowest)[:, None],
        steps=find_steps(times, in_view @ room + position[:, None]),
        pixels=pixels,
        n_people=track.n_people,
        is_up_known=upright.is_known,
    )


def _root(position: np.ndarray, standing_height: np.ndarray) -> np.ndarray:
    """Return the pelvis: its `position`, or else on its feet where it last had one."""
    rows, known = np.arange(len(position)), np.isfinite(position[:, 0])
    x, _, z = (
        np.interp(rows, rows[known], each[known]) if known.any() else 0.0 * rows
        for each in position.T
    )
    return np.column_stack([x, np.where(known, position[:, 1], standing_height), z])
