"""Keypoints from another detector, as a track."""

import os
from typing import Any

import numpy as np

from sk_egoheight.features._keypoints.bars import find_bars
from sk_egoheight.features._keypoints.camera_motion import ViewCounter
from sk_egoheight.features._keypoints.tracking import KeypointTrack, clock_of, frames_to_see
from sk_egoheight.io._tables.keypoints import read_keypoint_table
from sk_egoheight.io._video.frames import stream_frames
from sk_egoheight.io._video.probe import VideoInfo
from sk_egoheight.io._video.source import Video
from sk_egoheight.pose._stick_figure import has_a_pose

# Most detectors score a guess below the first, and a joint in plain view above the second.
_GUESS, _SURE = 0.2, 0.7
_VIEW_CHECKS_A_SECOND = 4
_VIEW_SIDE = 640
# Detectors extrapolate a little beyond the frame, but not with most of their points.
_MOST_OUTSIDE = 0.5


def given_track(source: Any, video: Video, info: VideoInfo) -> KeypointTrack:
    """Read an array, a table or a file of COCO-17 keypoints that belongs to `video`."""
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "keypoints"
    keypoints, frames, times = read_keypoint_table(source)
    frames = _frames(name, len(keypoints), frames, times, video, info)
    points, confidence = keypoints[..., :2], keypoints[..., 2]
    inside = np.all((points >= 0) & (points <= (info.width, info.height)), axis=-1)
    if (confidence > 0).any() and inside[confidence > 0].mean() < 1 - _MOST_OUTSIDE:
        raise ValueError(
            f"{name}: most keypoints lie outside the {info.width} x {info.height} pixels of "
            f"{video.name}. Give them in its pixels, as a player shows it"
        )
    keypoints[..., 2] = np.interp(confidence, (_GUESS, _SURE), (0, 1)) * inside

    views, clock = ViewCounter(), clock_of(info)
    checked = frames_to_see(video, info, _VIEW_CHECKS_A_SECOND)
    images = stream_frames(video, color=True, indices=checked, max_side=_VIEW_SIDE)
    for frame, (image, _) in zip(checked, images, strict=True):
        views.see(image, clock[frame], None, force=True)
        if frame == checked[0]:
            bars = find_bars(video, image) * info.height / len(image)
    is_fixed = views.is_fixed(clock[frames], has_a_pose(keypoints))
    return KeypointTrack(frames, keypoints, None, is_fixed, bars)


def _frames(
    name: str,
    count: int,
    frames: np.ndarray | None,
    times: np.ndarray | None,
    video: Video,
    info: VideoInfo,
) -> np.ndarray:
    """Return the frame of each row of keypoints."""
    if frames is not None:
        if frames[0] > 0 and frames[-1] == info.n_frames:  # Counted from 1.
            frames = frames - 1
    elif times is not None and np.isfinite(info.duration):
        edges = np.r_[(info.times[1:] + info.times[:-1]) / 2, info.duration + 0.5 / info.fps]
        frames = np.minimum(np.searchsorted(edges, times), info.n_frames - (times <= edges[-1]))
    elif count == info.n_frames:
        frames = np.arange(count)
    else:
        raise ValueError(
            f"{name}: {count} rows of keypoints, for the {info.n_frames} frames of {video.name}. "
            "Give a row for each frame, or a table with a frame column"
        )
    if frames[-1] >= info.n_frames:
        raise ValueError(f"{name}: it goes on past the {info.n_frames} frames of {video.name}")
    return frames
