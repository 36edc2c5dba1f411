"""The size and the clock of a video, whatever holds it."""

import os
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from sk_egoheight.io._video.errors import VideoError
from sk_egoheight.io._video.file.clock import is_retimed
from sk_egoheight.io._video.file.index import FileIndex, index_file
from sk_egoheight.io._video.images import is_image_path, list_images, read_image
from sk_egoheight.io._video.limits import check_frame_size, check_length
from sk_egoheight.io._video.source import Video, as_video, file_signature

_USUAL_GAP = 0.4  # Gaps within this share of the median are jitter, not a dropped frame.
_ROUNDING_SECONDS = 0.03  # A clip that is short by under a frame at 30 Hz is long enough.


@dataclass(frozen=True)
class VideoInfo:
    """What `probe_video` finds.

    Attributes
    ----------
    height, width : int
        Size in pixels, as displayed.
    times : ndarray of shape (n_frames,)
        Seconds since the first frame. NaN where no rate is stored or given.
    capture_fps : float or None
        The rate at which the camera says that it recorded.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import VideoInfo
    >>> VideoInfo(480, 270, np.arange(8) / 4).duration
    2.0
    """

    height: int
    width: int
    times: np.ndarray
    capture_fps: float | None = None

    @property
    def n_frames(self) -> int:
        """The number of frames."""
        return len(self.times)

    @cached_property
    def fps(self) -> float:
        """The usual frame rate, which pauses and repeated timestamps do not move."""
        gaps = np.diff(self.times)
        gaps = gaps[gaps > 0]
        if not len(gaps):
            return float("nan")
        middle = np.partition(gaps, len(gaps) // 2)[len(gaps) // 2]
        return float(1 / gaps[np.abs(gaps - middle) < _USUAL_GAP * middle].mean())

    @property
    def duration(self) -> float:
        """Seconds from the first frame to the end of the last."""
        return float(self.times[-1] + np.nan_to_num(1 / self.fps))


def probe_video(source: Any) -> VideoInfo:
    """Check a video, and find its size and its frames' times. Most files are not decoded.

    Parameters
    ----------
    source : path, array or Video
        The video.

    Returns
    -------
    VideoInfo
        Its displayed size, and times in seconds.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import Video, probe_video
    >>> info = probe_video(Video(np.zeros((8, 48, 27), np.uint8), fps=4))
    >>> info.height, info.width, info.duration
    (48, 27, 2.0)
    """
    video = as_video(source)
    return describe(video, locate(video))


def check_video(row: Any, min_seconds: float = 0.0) -> Video:
    """Check one video. Tagged slow motion and time-lapse get their rate in real time."""
    video = as_video(row)
    info = probe_video(video)
    if info.capture_fps and is_retimed(info.capture_fps, info.fps):
        video = replace(video, fps=info.capture_fps)
        info = probe_video(video)
    if min_seconds:
        check_clock(video, info)
        if info.duration < min_seconds - _ROUNDING_SECONDS:
            raise VideoError(
                f"{video.name}: too short: it lasts {info.duration:.2f} s, "
                f"and {min_seconds:g} s are needed"
            )
    return video


def check_clock(video: Video, info: VideoInfo) -> None:
    if np.isnan(info.times[-1]):
        raise VideoError(
            f"{video.name}: the frame rate is needed but not known. "
            "Give Video(source, fps=...), --fps, or an fps column in the table"
        )


def describe(video: Video, content: FileIndex | list[str] | np.ndarray) -> VideoInfo:
    if isinstance(content, FileIndex):
        count, (height, width) = len(content.times), content.display.size
        info = VideoInfo(height, width, content.times, content.capture_fps)
        if video.fps is None:
            return info
        if np.isfinite(info.fps):
            return VideoInfo(height, width, content.times * (info.fps / video.fps))
    elif isinstance(content, list):
        count, (height, width) = len(content), _image_size(file_signature(content[0]), content[0])
    else:
        count, height, width = content.shape[:3]
    check_frame_size(video.name, height, width)
    check_length(video.name, count)
    return VideoInfo(height, width, np.arange(count) / (video.fps or np.nan))


def locate(video: Video) -> FileIndex | list[str] | np.ndarray:
    """Find the frames: a file's index, the paths of images, or the array itself."""
    path = video.source
    if not isinstance(path, str):
        return path
    if os.path.isdir(path):
        return list_images(path)
    if os.path.isfile(path):
        return [path] if is_image_path(path) else _file_index(file_signature(path), path)
    if "://" in path:
        raise VideoError(f"{path}: a video must be a local file, not an address")
    if os.path.exists(path):
        raise VideoError(f"{path}: not a regular file")
    raise FileNotFoundError(f"{path}: no such file or folder")


@lru_cache(maxsize=4096)
def _file_index(signature: tuple, path: str) -> FileIndex:
    return index_file(path)


@lru_cache(maxsize=4096)
def _image_size(signature: tuple, path: str) -> tuple[int, ...]:
    return read_image(path).shape
