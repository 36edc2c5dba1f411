"""A person's pose through a video, with no training: keypoints, the lifter, and the fit."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from sk_egoheight._core.models import steps_of
from sk_egoheight.features._keypoints.tracking import NETWORK_FPS, KeypointTrack, check_choice
from sk_egoheight.features._keypoints.transformer import cached_tracks
from sk_egoheight.inference._lifter import shipped_lifter
from sk_egoheight.inference._poses.keypoint_input import given_track
from sk_egoheight.inference._poses.observations import observe
from sk_egoheight.inference._poses.resampling import Resampler
from sk_egoheight.inference._poses.result import PoseEstimate
from sk_egoheight.inference._poses.sides import unswapped
from sk_egoheight.io._video.probe import VideoInfo, check_video, probe_video
from sk_egoheight.io._video.source import Video
from sk_egoheight.pose._clinical import CLINICAL_ANGLE_NAMES, clinical_angles
from sk_egoheight.pose._fit.bands import spread_of
from sk_egoheight.pose._fit.clip import ClipFit, fit_clip
from sk_egoheight.pose._fit.costs import HEAD, PELVIS, Observations
from sk_egoheight.pose._rotations import frame_from, unit
from sk_egoheight.pose._skeleton import JOINT_NAMES
from sk_egoheight.pose._steps import find_steps
from sk_egoheight.pose._stick_figure import (
    ADULT_STATURE_M,
    ANKLES,
    LIMB_JOINTS,
    has_a_pose,
    whole_body,
)

# Degrees across the longer side. Phones' main cameras have 63 to 73.
_USUAL_FOV = 68.0
_STATURES_CM = (50, 260)
# The relative error of every length: from the build alone, and with the stature unknown too.
_BUILD_ERROR, _STATURE_ERROR = 0.03, 0.055
# What remains where the fit is sure: a detector's joints are not quite the anatomical ones.
_JOINT_FLOOR_M, _ANGLE_FLOOR = 0.012, 2.0
# Without feet that stay put in the image, the angles err by this much more.
_MOVING_CAMERA_WIDENING = 1.25
# The lifter guesses a hidden joint from the poses that it knows, and real people have more.
_UNSEEN_WIDENING = 1.35
_ANKLE_HEIGHT = 0.043  # Of the stature.


def estimate_pose(
    video: Any,
    fov: float | None = None,
    stature: float | None = None,
    *,
    person: int | tuple[float, float] | None = None,
    keypoints: Any = None,
    model: Any = None,
    network_fps: float | None = NETWORK_FPS,
    memory: Any = None,
) -> PoseEstimate:
    """Estimate one person's 3-D pose in each frame of an ordinary video.

    BlazePose finds the keypoints, a Gaussian process lifts each frame's to 3-D, and one body is
    fitted to the whole clip. The camera may move.

    Parameters
    ----------
    video : path, array or Video
        A video, a folder of frames, or one image.
    fov : float, optional
        Degrees across the frame's longer side. By default the `Video`'s, or else a phone's 68.
        Angles hardly depend on it, but the distance from the camera does.
    stature : float, optional
        The person's height in cm, which scales every length. By default, 170.
    person : int or (x, y), optional
        Whom to follow: a number, counting from 0 at the left, or a pixel that they cover. By
        default, whoever is largest for longest.
    keypoints : array, DataFrame or path, optional
        Another detector's COCO-17 keypoints in pixels, in place of BlazePose's: an array of shape
        (n_frames, 17, 2 or 3), or a table with columns such as ``left_knee_x``.
    model : estimator, optional
        A fitted ``make_pose_pipeline("keypoints")``, whose lifter replaces the one shipped.
    network_fps : float or None, default=20
        How many frames a second BlazePose sees. For sprints and strikes, None takes them all.
    memory : str or path, optional
        A folder that keeps the keypoints between runs.

    Returns
    -------
    PoseEstimate
        A row for each frame, all NaN if the video shows nobody.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import estimate_pose
    >>> standing = np.full((1, 17, 2), np.nan)
    >>> heights = np.repeat([100, 157, 207, 200, 282, 363], 2)
    >>> standing[0, 5:] = np.c_[150 + np.outer([34, 42, 44, 20, 20, 20], [1, -1]).ravel(), heights]
    >>> pose = estimate_pose(np.zeros((1, 480, 300), np.uint8), keypoints=standing)
    >>> pose.joints.shape, bool(pose.angles.loc[0, "left_knee_flexion"] < 25)
    ((1, 15, 3), True)
    """
    video = check_video(Video(video, fov=fov))
    check_stature(stature)
    if keypoints is not None and person is not None:
        raise ValueError("person chooses whom BlazePose follows, so it cannot go with keypoints")
    lifter = shipped_lifter() if model is None else lifter_of(model)
    if lifter is None:
        raise ValueError("model must be a fitted make_pose_pipeline('keypoints')")
    info = probe_video(video)
    if keypoints is None:
        [track] = cached_tracks([video], check_choice(person), network_fps, memory=memory)
    else:
        track = given_track(keypoints, video, info)
    track = _usable(track, info.times)
    if not len(track.frames):
        return _nobody(video, info.times)
    track = unswapped(track, info.times[track.frames])
    matrix = _intrinsics(info, video.fov or _USUAL_FOV)
    seen = observe(track, info.times[track.frames], matrix, lifter)
    return _estimate(video, info.times, track, seen, fit_clip(seen), matrix, stature)


def check_stature(stature: Any) -> None:
    least, most = _STATURES_CM
    if stature is not None and not (isinstance(stature, Real) and least <= float(stature) <= most):
        raise ValueError(f"stature is in cm, from {least} to {most}, and cannot be {stature!r}")


def lifter_of(model: Any) -> Pipeline | None:
    return getattr(steps_of(model)[-1], "lifter_", None)


def _usable(track: KeypointTrack, times: np.ndarray) -> KeypointTrack:
    """Keep the rows that have a pose, and one of those that share a time."""
    rows = np.flatnonzero(has_a_pose(track.keypoints))
    rows = rows[~(np.diff(times[track.frames[rows]], prepend=-np.inf) < 1e-3)]
    return replace(
        track,
        frames=track.frames[rows],
        keypoints=track.keypoints[rows],
        world=None if track.world is None else track.world[rows],
        is_fixed=track.is_fixed[rows],
    )


def _intrinsics(info: VideoInfo, fov: float) -> np.ndarray:
    focal = max(info.height, info.width) / 2 / np.tan(np.radians(fov / 2))
    return np.array([[focal, 0, info.width / 2], [0, focal, info.height / 2], [0, 0, 1]])


def _joints(parts: np.ndarray) -> np.ndarray:
    return whole_body(parts[..., :HEAD, :], parts[..., HEAD, :])


def _angle_table(values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(values, columns=list(CLINICAL_ANGLE_NAMES))


def _nobody(video: Video, times: np.ndarray) -> PoseEstimate:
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
    )


def _estimate(
    video: Video,
    times: np.ndarray,
    track: KeypointTrack,
    seen: Observations,
    fit: ClipFit,
    matrix: np.ndarray,
    stature: float | None,
) -> PoseEstimate:
    resample, scale = (
        Resampler(times, track.frames),
        (stature or 100 * ADULT_STATURE_M) / 100 / ADULT_STATURE_M,
    )
    state = resample(fit.state, degree=3)
    joints = _joints(unit(state[:, :PELVIS]) * fit.lengths[:, None]) * scale
    pelvis = state[:, PELVIS] * scale
    up = unit(resample(fit.floor.up))
    in_view = joints.copy()
    unseen = resample.is_long_unseen(seen.confidence > 0)
    in_view[:, [*LIMB_JOINTS, -1]] += np.where(unseen, np.nan, 0)[..., None]
    angles = clinical_angles(in_view, up)

    parts, covariance = fit.state[:, :PELVIS], fit.covariance
    size_error = np.hypot(_BUILD_ERROR, 0 if stature else _STATURE_ERROR)
    joints_std = resample(spread_of(lambda moved, _: _joints(moved), parts, covariance)) * scale
    joints_std = np.sqrt(joints_std**2 + (size_error * joints) ** 2 + _JOINT_FLOOR_M**2)
    joints_std[np.isnan(in_view)] *= _UNSEEN_WIDENING
    joints_std[:, 0] *= 0  # The pelvis is the origin.
    angles_std = spread_of(
        lambda moved, rows: clinical_angles(_joints(moved), fit.floor.up[rows]), parts, covariance
    )
    angles_std *= np.where(seen.is_fixed, 1, _MOVING_CAMERA_WIDENING)[:, None]
    angles_std = np.hypot(resample(angles_std), _ANGLE_FLOOR) + 0 * angles

    # The room's axes, as columns on the camera's.
    room = frame_from(up, np.array([1.0, 0, 0]))
    ankle_height = _ANKLE_HEIGHT * ADULT_STATURE_M * scale
    position = np.full_like(pelvis, np.nan)
    if np.isfinite(fit.floor.ankle_level):
        fixed = resample(seen.is_fixed.astype(float)) > 0.5
        position[fixed] = (pelvis[:, None] @ room)[fixed, 0]
        position[:, 1] += ankle_height - fit.floor.ankle_level * scale
    lowest = (joints[:, LIMB_JOINTS][:, ANKLES] @ room)[..., 1].min(axis=1)
    room_joints = in_view @ room + _root(position, ankle_height - lowest)[:, None]
    projected = (joints + pelvis[:, None]) @ matrix.T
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
        pixels=projected[..., :2] / projected[..., 2:],
        n_people=track.n_people,
    )


def _root(position: np.ndarray, standing_height: np.ndarray) -> np.ndarray:
    """Return the pelvis: its `position`, or else on its feet where it last had one."""
    rows, known = np.arange(len(position)), np.isfinite(position[:, 0])
    x, _, z = (
        np.interp(rows, rows[known], each[known]) if known.any() else 0.0 * rows
        for each in position.T
    )
    return np.column_stack([x, np.where(known, position[:, 1], standing_height), z])
