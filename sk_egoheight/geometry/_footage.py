"""The frames on which a walk is measured: sampled, shrunk, and handed on a window at a time."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from sk_egoheight.geometry._camera import Camera, Floats, Images, Integers
from sk_egoheight.geometry._picture import find_picture
from sk_egoheight.io._video.frames import frames_at_rate, frames_between, stream_frames
from sk_egoheight.io._video.probe import probe_video
from sk_egoheight.io._video.source import Video

RATE = 10.0  # frames a second: three to a running step
SIDE = 480  # pixels along the longer side; more gained nothing on real clips
MIN_SIDE = 96  # pixels along the shorter side, at that size
_MAX_ENLARGEMENT = 2.0
_HALVING_SLACK = 1.15  # Halving is much the fastest way to shrink, and is worth a smaller frame.
_WORTH_REREADING = 1.4  # times as large, at which a picture that bars left small is decoded again
_WINDOW_FRAMES = 600  # This bounds the memory.
_BLANK_DEVIATION = 2.0  # grey levels within a frame; less is only noise
# A frame is frozen if its thumbnail changes by under this share of the last change, kept within
# these mean grey levels. A carried camera changes more, and an encoder that refines a still less.
_SUDDEN_STILLNESS, _FROZEN_CHANGES = 0.12, (0.15, 1.0)
_THUMBNAIL_ZOOM = 4


@dataclass(frozen=True)
class Window:
    """Frames that are measured together."""

    images: Images
    indices: Integers  # in the video
    times: Floats  # seconds; for a video with no clock, as if its rate were `RATE`
    origin: Floats  # of the picture within the shrunk frame, as (x, y)
    zoom: float  # displayed pixels to each of these

    def displayed(self, camera: Camera) -> Floats:
        """Return a camera's intrinsics in displayed pixels."""
        centre = (camera.principal_point + self.origin + 0.5) * self.zoom - 0.5
        return np.array([camera.focal * self.zoom, camera.k1, *centre, camera.aspect])


def sample(video: Video, start: float | None = None, end: float | None = None) -> Integers:
    """Return the frames nearest the ticks of `RATE` between two times; with no clock, all."""
    info = probe_video(video)
    if not has_clock(video) and start is None and end is None:
        return np.arange(info.n_frames)
    return sample_between(video, *frames_between(video, info, start, end))


def sample_between(video: Video, first: int, stop: int) -> Integers:
    """Sample from one frame up to another, just as a copy trimmed to them would be."""
    info = probe_video(video)
    indices = frames_at_rate(video, info, RATE, first, stop)
    return indices[np.unique(info.times[indices], return_index=True)[1]]


def working_size(video: Video) -> tuple[tuple[int, int], float]:
    """Return the size at which frames are measured, and the displayed pixels to each of those."""
    info = probe_video(video)
    zoom = max(info.height, info.width) / SIDE
    halvings = 2.0 ** math.ceil(math.log2(zoom))
    zoom = max(halvings if halvings < _HALVING_SLACK * zoom else zoom, 1 / _MAX_ENLARGEMENT)
    return (2 * round(info.height / zoom / 2), 2 * round(info.width / zoom / 2)), zoom


def split_evenly(indices: Integers) -> list[Integers]:
    """Return runs that each fit in a window. Each starts with the last frame of the one before."""
    count = math.ceil(len(indices) / _WINDOW_FRAMES)
    ends = np.linspace(0, len(indices) - 1, count + 1).round().astype(int)
    return [indices[first : last + 1] for first, last in itertools.pairwise(ends)]


def read_window(video: Video, indices: Integers) -> Window | None:
    """Return the picture inside any bars, without the blank frames and the frozen ones."""
    size, zoom = working_size(video)
    if min(size) < MIN_SIDE:
        return None
    shown = [(i, frame) for i, frame, kind in classify(video, indices) if kind == "changing"]
    if not shown:
        return None
    kept, images = np.array([index for index, _ in shown]), [frame for _, frame in shown]
    picture = find_picture(images, MIN_SIDE)
    gain = min(SIDE / max(part.stop - part.start for part in picture), zoom)
    if gain > _WORTH_REREADING:
        zoom, size = zoom / gain, (round(gain * size[0]), round(gain * size[1]))
        picture = _enlarged(picture[0], gain), _enlarged(picture[1], gain)
        frames = stream_frames(video, indices=kept, size=size)
        stack = np.stack([frame[picture].copy() for frame, _ in frames])
    else:
        stack = np.stack([image[picture] for image in images])
    origin = np.array([picture[1].start, picture[0].start])
    return Window(stack, kept, frame_times(video)[kept], origin, zoom)


def _enlarged(part: slice, gain: float) -> slice:
    start = math.ceil(gain * part.start)
    return slice(start, start + (int(gain * part.stop) - start) // 2 * 2)


def has_clock(video: Video) -> bool:
    return not np.isnan(probe_video(video).times[-1])


def frame_times(video: Video) -> Floats:
    info = probe_video(video)
    return info.times if has_clock(video) else np.arange(info.n_frames) / RATE


def classify(video: Video, indices: Integers) -> Iterator[tuple[int, Images, str]]:
    """Yield each frame at the working size, and whether it is "blank", "frozen" or "changing"."""
    frames = stream_frames(video, indices=indices, size=working_size(video)[0])
    previous, tolerance = None, _FROZEN_CHANGES[0]
    for index, (frame, _) in zip(indices.tolist(), frames, strict=True):
        small = thumbnail(frame)
        change = math.inf if previous is None else cv2.absdiff(small, previous).mean()
        if small.std() < _BLANK_DEVIATION:
            yield index, frame, "blank"
        elif change < tolerance:
            yield index, frame, "frozen"
        else:
            if previous is not None:
                tolerance = float(np.clip(_SUDDEN_STILLNESS * change, *_FROZEN_CHANGES))
            previous = small
            yield index, frame, "changing"


def thumbnail(frame: Images) -> Images:
    return cv2.blur(frame, (_THUMBNAIL_ZOOM,) * 2)[::_THUMBNAIL_ZOOM, ::_THUMBNAIL_ZOOM].copy()
