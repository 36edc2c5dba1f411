"""A person's pose through a video, with no training: keypoints, the lifter, and the fit."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from sk_egoheight.features._keypoints.tracking import NETWORK_FPS, KeypointTrack, check_choice
from sk_egoheight.features._keypoints.transformer import cached_tracks
from sk_egoheight.inference._lifter import lifter_of, shipped_lifter
from sk_egoheight.inference._poses.assembly import FittedClip, assemble, nobody
from sk_egoheight.inference._poses.cuts import clock_with_pauses
from sk_egoheight.inference._poses.keypoint_input import given_track
from sk_egoheight.inference._poses.observations import observe
from sk_egoheight.inference._poses.resampling import Resampler
from sk_egoheight.inference._poses.result import PoseEstimate
from sk_egoheight.inference._poses.selection import find_stretch, support_for_sides
from sk_egoheight.inference._poses.sides import unswapped
from sk_egoheight.inference._poses.upright import find_upright
from sk_egoheight.io._video.probe import VideoInfo, check_video, probe_video
from sk_egoheight.io._video.source import Video
from sk_egoheight.pose._fit.clip import fit_clip
from sk_egoheight.pose._fit.costs import Observations
from sk_egoheight.pose._stick_figure import has_a_pose

# Degrees across the longer side. Phones' main cameras have 63 to 73.
_USUAL_FOV = 68.0
_STATURES_CM = (50, 260)
_SAME_TIME_SECONDS = 1e-3  # Some files repeat a timestamp.
_MOST_REPROJECTION_M = 0.06  # A person's keypoints lie 1 to 3 cm from the fitted body.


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
        A video, a folder of frames, or an image file.
    fov : float, optional
        Degrees across the picture's longer side, black bars aside. By default the `Video`'s, or
        else a phone's 68. Angles hardly depend on it, but the distance from the camera does.
    stature : float, optional
        The person's height in cm, which scales every length. By default, 170.
    person : int or (x, y), optional
        Whom to follow: a number, counting from 0 at the left, or a pixel that they cover. By
        default, whoever is largest for longest, of those who move.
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
    if isinstance(video, np.ndarray) and (video.ndim == 2 or video.shape[2:] in ((3,), (4,))):
        raise ValueError(
            f"an array of shape {video.shape} may be one image. If so, pass image[None]"
        )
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
    track = track.rows(has_a_pose(track.keypoints))
    is_repeat = np.diff(info.times[track.frames], prepend=-np.inf) < _SAME_TIME_SECONDS
    clip = _fit_body(track.rows(~is_repeat), info, video.fov or _USUAL_FOV, lifter)
    return assemble(video, info.times, clip, stature) if clip else nobody(video, info.times)


def _fit_body(
    track: KeypointTrack, info: VideoInfo, fov: float, lifter: Pipeline, retry: bool = True
) -> FittedClip | None:
    """Fit `track`, then again without rows that no body matches."""
    if not len(track.frames):
        return None
    clock = clock_with_pauses(info.times, track)
    row_times = clock[track.frames]
    upright = find_upright(track, row_times)

    def alone(rows: KeypointTrack, stretch: float) -> Observations:
        no_clock = np.full(len(rows.frames), np.nan)
        return observe(
            rows, no_clock, _intrinsics(info, rows.bars, fov, stretch), upright.axes, lifter
        )

    track = unswapped(track, row_times, lambda rows: support_for_sides(rows, alone))
    matrix = _intrinsics(info, track.bars, fov, find_stretch(track, alone))
    seen = observe(track, row_times, matrix, upright.axes, lifter)
    fit = fit_clip(seen)
    matches = fit.errors < _MOST_REPROJECTION_M
    if matches.mean() < 1 / 2:  # The others then match by chance.
        return None
    if retry and not matches.all():
        return _fit_body(track.rows(matches), info, fov, lifter, retry=False)
    return FittedClip(track, Resampler(clock, track.frames), matrix, upright, seen, fit)


def check_stature(stature: Any) -> None:
    least, most = _STATURES_CM
    if stature is not None and not (isinstance(stature, Real) and least <= float(stature) <= most):
        raise ValueError(f"stature is in cm, from {least} to {most}, and cannot be {stature!r}")


def _intrinsics(info: VideoInfo, bars: np.ndarray, fov: float, stretch: float) -> np.ndarray:
    width, height = (info.width, info.height) - 2 * bars
    focal = max(height, width / stretch) / 2 / np.tan(np.radians(fov / 2))
    return np.array([[focal * stretch, 0, info.width / 2], [0, focal, info.height / 2], [0, 0, 1]])
