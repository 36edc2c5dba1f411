"""Pairing a video's frames with samples of motion capture."""

import os
from dataclasses import dataclass

import numpy as np

from sk_egoheight.io._motion.record import LONGEST_BLEND_SECONDS, Motion
from sk_egoheight.io._video.probe import VideoInfo, locate
from sk_egoheight.io._video.source import Video
from sk_egoheight.pose._rotations import wrap_degrees

_NEIGHBOURS = 1.6  # Samples further apart than this many usual steps have lost one between them.
_SAME_MOMENT = 0.45  # of a step; a sample this near to a frame is nearer to no other


@dataclass
class Pairing:
    """For each frame that has a pose, the samples on either side and the later one's share."""

    frames: np.ndarray
    before: np.ndarray
    after: np.ndarray
    share: np.ndarray

    def blend(self, values: np.ndarray, *, angular: bool = False) -> np.ndarray:
        """Interpolate `values` (n_samples, d) to the frames."""
        start = values[self.before]
        change = values[self.after] - start
        if angular:
            return wrap_degrees(start + self.share[:, None] * wrap_degrees(change))
        return start + self.share[:, None] * change


def pair_frames(
    video: Video, info: VideoInfo, motion: Motion, whole: np.ndarray, offset: float
) -> Pairing:
    """Pair by image name, else by time, else by frame number. Only `whole` samples are used."""
    named = motion.frames is not None and motion.frames.dtype.kind == "U"
    if motion.times is not None and not named:
        if not np.isnan(info.times[0]):
            return pair_by_time(info.times + offset, motion.times, whole, 1 / info.fps)
        if motion.frames is None:
            raise ValueError("the frames have no clock to align by; give their fps")
    if offset:
        raise ValueError("an offset needs frames and poses that are paired by time")
    frames = _by_name(video, motion) if named else _by_number(info.n_frames, motion)
    samples = np.flatnonzero(whole)
    samples = samples[np.argsort(frames[samples])]
    return Pairing(frames[samples], samples, samples, np.zeros(len(samples)))


def pair_by_time(
    frame_times: np.ndarray, sample_times: np.ndarray, whole: np.ndarray, frame_period: float
) -> Pairing:
    """Blend neighbouring samples. Beside a gap or an end, take only one at the same moment."""
    times, samples = sample_times[whole], np.flatnonzero(whole)
    steps = np.diff(np.unique(sample_times))
    period = np.quantile(steps, 0.5, method="lower") if len(steps) else LONGEST_BLEND_SECONDS
    position = np.searchsorted(times, frame_times)
    before, after = np.maximum(position - 1, 0), np.minimum(position, len(times) - 1)
    span = times[after] - times[before]
    between = (samples[after] - samples[before] == 1) & (
        span < min(_NEIGHBOURS * period, LONGEST_BLEND_SECONDS)
    )
    since, until = np.abs(frame_times - times[before]), np.abs(times[after] - frame_times)
    coincides = np.minimum(since, until) < _SAME_MOMENT * np.fmin(period, frame_period)
    share = np.divide(since, span, out=(until < since).astype(float), where=between)
    kept = np.flatnonzero(between | coincides)
    return Pairing(kept, samples[before[kept]], samples[after[kept]], share[kept])


def _by_number(n_frames: int, motion: Motion) -> np.ndarray:
    numbers = motion.frames
    if numbers is None:
        if len(motion.poses) != n_frames:
            raise ValueError(
                f"{n_frames} frames but {len(motion.poses)} poses; "
                "add a time or frame column to say which belong together"
            )
        return np.arange(n_frames)
    if numbers.min() > 0 and numbers.max() == n_frames:
        return numbers - 1
    if numbers.max() >= n_frames:
        raise ValueError(f"there is a pose for frame {numbers.max()}, but only {n_frames} frames")
    return numbers


def _by_name(video: Video, motion: Motion) -> np.ndarray:
    paths = locate(video)
    if not isinstance(paths, list) or motion.frames is None:
        raise ValueError("poses that name their images need a folder of frames")
    index = {os.path.basename(path): number for number, path in enumerate(paths)}
    if absent := [name for name in motion.frames if name not in index]:
        raise ValueError(f"the folder has no image {absent[0]}")
    return np.array([index[name] for name in motion.frames])
