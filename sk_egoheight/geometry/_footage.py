"""The frames on which a walk is measured: sampled, shrunk, and handed on a window at a time."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from sk_egoheight.geometry._camera import Floats, Images, Integers
from sk_egoheight.io._frames import frames_at_rate, stream_frames
from sk_egoheight.io._probe import probe_video
from sk_egoheight.io._video import Video

RATE = 10.0  # frames a second: three to a running step
SIDE = 480  # pixels along the longer side; more gained nothing on real clips
_MIN_SIDE = 96  # pixels along the shorter side, at that size
_MAX_ENLARGEMENT = 2.0
_HALVING_SLACK = 1.15  # Halving is much the fastest way to shrink, and is worth a smaller frame.
_WINDOW_FRAMES = 600  # This bounds the memory.
_BLANK_DEVIATION = 2.0  # grey levels within a frame
_FROZEN_CHANGE = 0.15  # mean grey levels between thumbnails; a carried camera is never this still
_THUMBNAIL_ZOOM = 4
_BAR_LEVEL = 20  # grey levels, which the ringing of compression stays under
_BAR_SHARE = 0.9  # of a bar's pixels that are that dark; a caption may stand in it
_BAR_SYMMETRY = 4  # pixels by which two bars may differ. A dark scene has no such symmetry.


@dataclass(frozen=True)
class Window:
    """Consecutive frames. The last is also the first of the next window."""

    images: Images
    indices: Integers  # in the video
    times: Floats  # seconds; for a video with no clock, as if its rate were `RATE`
    origin: Floats  # of the picture within the shrunk frame, as (x, y)
    zoom: float  # displayed pixels to each of these

    def displayed(self, pixels: Floats) -> Floats:
        return (pixels + self.origin + 0.5) * self.zoom - 0.5


def read_windows(video: Video) -> Iterator[Window]:
    """Yield the picture inside any black bars, without the blank frames and the frozen ones."""
    info = probe_video(video)
    zoom = max(info.height, info.width) / SIDE
    halvings = 2.0 ** math.ceil(math.log2(zoom))
    zoom = max(halvings if halvings < _HALVING_SLACK * zoom else zoom, 1 / _MAX_ENLARGEMENT)
    size = 2 * round(info.height / zoom / 2), 2 * round(info.width / zoom / 2)
    if min(size) < _MIN_SIDE:
        return
    times, indices = frame_times(video), np.arange(info.n_frames)
    if has_clock(video):
        indices = frames_at_rate(video, info, RATE)
        indices = indices[np.unique(times[indices], return_index=True)[1]]
    frames = _changing(indices, stream_frames(video, indices=indices, size=size))
    length = math.ceil(len(indices) / math.ceil(len(indices) / _WINDOW_FRAMES))
    shared: list[tuple[int, Images]] = []
    while fresh := list(itertools.islice(frames, length)):
        kept, images = zip(*shared, *fresh, strict=True)
        shared, picture = fresh[-1:], _inside_bars(images)
        origin = np.array([picture[1].start, picture[0].start])
        stack = np.stack([image[picture] for image in images])
        del fresh, images
        yield Window(stack, np.array(kept), times[list(kept)], origin, zoom)


def has_clock(video: Video) -> bool:
    return not np.isnan(probe_video(video).times[-1])


def frame_times(video: Video) -> Floats:
    info = probe_video(video)
    return info.times if has_clock(video) else np.arange(info.n_frames) / RATE


def _changing(
    indices: Integers, frames: Iterator[tuple[Images, float]]
) -> Iterator[tuple[int, Images]]:
    """Leave out blank and frozen frames, which then count as a gap in time and not as a stop."""
    previous = None
    for index, (frame, _) in zip(indices.tolist(), frames, strict=True):
        thumbnail = cv2.blur(frame, (_THUMBNAIL_ZOOM,) * 2)[::_THUMBNAIL_ZOOM, ::_THUMBNAIL_ZOOM]
        is_frozen = (
            previous is not None and cv2.absdiff(thumbnail, previous).mean() < _FROZEN_CHANGE
        )
        if not is_frozen and thumbnail.std() > _BLANK_DEVIATION:
            previous = thumbnail
            yield index, frame


def _inside_bars(images: tuple[Images, ...]) -> tuple[slice, slice]:
    """Return the rows and the columns between bars that are black in all these frames."""
    dark = np.max(images[:: math.ceil(len(images) / 30)], axis=0) < _BAR_LEVEL
    bounds = []
    for axis in (1, 0):
        lit = dark.mean(axis) < _BAR_SHARE
        before, after = int(lit.argmax()), int(lit[::-1].argmax())
        bar = max(before, after) if abs(before - after) <= _BAR_SYMMETRY else 0
        bar = bar if len(lit) - 2 * bar >= _MIN_SIDE else 0
        bounds.append(slice(bar, len(lit) - bar))
    return bounds[0], bounds[1]
