"""From the fit to what the user gets: every frame, the angles, the bands and the room."""

import numpy as np
import pandas as pd

from sk_egoheight.features._keypoints.tracking import KeypointTrack
from sk_egoheight.inference._poses.resampling import Resampler
from sk_egoheight.inference._poses.result import PoseEstimate
from sk_egoheight.inference._poses.upright import Upright
from sk_egoheight.io._video.source import Video
from sk_egoheight.pose._clinical import CLINICAL_ANGLE_NAMES, clinical_angles
from sk_egoheight.pose._fit.bands import novelty_factors, spread_of
from sk_egoheight.pose._fit.clip import ClipFit
from sk_egoheight.pose._fit.costs import HEAD, PELVIS, Observations
from sk_egoheight.pose._rotations import frame_from, unit
from sk_egoheight.pose._skeleton import JOINT_NAMES
from sk_egoheight.pose._steps import find_steps
from sk_egoheight.pose._stick_figure import (
    ADULT_ANKLE_HEIGHT_M,
    ADULT_STATURE_M,
    ANKLES,
    HIPS,
    LIMB_JOINTS,
    whole_body,
)

# The relative error of every length: from the build alone, and with the stature unknown too.
_BUILD_ERROR, _STATURE_ERROR = 0.03, 0.055
# What remains where the fit is sure: a detector's joints are not quite the anatomical ones.
_JOINT_FLOOR_M, _ANGLE_FLOOR = 0.012, 2.0
# Without feet that stay put in the image, the angles err by this much more.
_MOVING_CAMERA_WIDENING = 1.25
# The lifter guesses a hidden joint from the poses that it knows, and real people have more.
_UNSEEN_WIDENING = 1.35
# Where the frame cuts the body, or something hides a leg, all of BlazePose's keypoints suffer.
_CUT_WIDENING = 1.7
_PICTURE_AXES = np.diag([1.0, -1, -1])


def _joints(parts: np.ndarray) -> np.ndarray:
    return whole_body(parts[..., :HEAD, :], parts[..., HEAD, :])


def _angle_table(values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(values, columns=list(CLINICAL_ANGLE_NAMES))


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
    video: Video,
    times: np.ndarray,
    clock: np.ndarray,
    track: KeypointTrack,
    seen: Observations,
    fit: ClipFit,
    matrix: np.ndarray,
    upright: Upright,
    stature: float | None,
) -> PoseEstimate:
    resample = Resampler(clock, track.frames)
    scale = stature / 100 / ADULT_STATURE_M if stature else 1.0
    state = resample(fit.state, degree=3)
    joints = _joints(unit(state[:, :PELVIS]) * fit.lengths[:, None]) * scale
    pelvis = state[:, PELVIS] * scale
    projected = (joints + pelvis[:, None]) @ matrix.T
    pixels = projected[..., :2] / projected[..., 2:]
    is_cut = (np.abs(pixels - matrix[:2, 2]) > matrix[:2, 2]).any(axis=(1, 2))
    up = unit(resample(fit.floor.up))
    in_view = joints.copy()
    unseen = resample.is_long_unseen(seen.confidence > 0)
    is_cut |= unseen[:, HIPS.start : ANKLES.stop].any(axis=1)
    in_view[:, [*LIMB_JOINTS, -1]] += np.where(unseen, np.nan, 0)[..., None]
    angles = clinical_angles(in_view, up if upright.is_known else np.full(3, np.nan))

    parts, covariance = fit.state[:, :PELVIS], fit.covariance
    size_error = np.hypot(_BUILD_ERROR, 0 if stature else _STATURE_ERROR)
    joints_std = resample(spread_of(lambda moved, _: _joints(moved), parts, covariance)) * scale
    joints_std = np.sqrt(joints_std**2 + (size_error * joints) ** 2 + _JOINT_FLOOR_M**2)
    joints_std[np.isnan(in_view)] *= _UNSEEN_WIDENING
    joints_std[:, 0] *= 0  # The pelvis is the origin.
    angles_std = spread_of(
        lambda moved, rows: clinical_angles(_joints(moved), fit.floor.up[rows]), parts, covariance
    )
    angles_std *= (novelty_factors(seen) * np.where(seen.is_fixed, 1, _MOVING_CAMERA_WIDENING))[
        :, None
    ]
    angles_std = np.hypot(resample(angles_std), _ANGLE_FLOOR)
    angles_std[is_cut] *= _CUT_WIDENING
    angles_std[np.isnan(angles)] = np.nan

    # The room's axes, as columns on the camera's. Where they are not known, the picture's stand in.
    room = frame_from(up, upright.axes[:, 0]) if upright.is_known else _PICTURE_AXES
    ankle_height = ADULT_ANKLE_HEIGHT_M * scale
    position = np.full_like(pelvis, np.nan)
    if upright.is_known and np.isfinite(fit.floor.ankle_level):
        fixed = resample(seen.is_fixed.astype(float)) > 0.5
        position[fixed] = (pelvis[:, None] @ room)[fixed, 0]
        position[:, 1] += ankle_height - fit.floor.ankle_level * scale
    lowest = (joints[:, LIMB_JOINTS][:, ANKLES] @ room)[..., 1].min(axis=1)
    room_joints = in_view @ room + _root(position, ankle_height - lowest)[:, None]
    return PoseEstimate(
        video,
        times,
        joints=joints,
        joints_std=joints_std,
        angles=_angle_table(angles),
        angles_std=_angle_table(angles_std),
        position=position,
        room_joints=room_joints,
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
