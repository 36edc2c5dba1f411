"""Reading frames from a file, a folder or an array."""

from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from sk_egoheight._utils.pairs import check_pair
from sk_egoheight.io._video.errors import VideoError
from sk_egoheight.io._video.file.decoding import decode_frames
from sk_egoheight.io._video.file.index import FileIndex
from sk_egoheight.io._video.images import read_images, resize, set_channels, to_uint8, white_level
from sk_egoheight.io._video.limits import MAX_BYTES_HELD, check_length
from sk_egoheight.io._video.probe import VideoInfo, check_clock, describe, locate
from sk_egoheight.io._video.source import Video, as_video

# Whatever the rounding, a tick at the very end is left out, and a tie goes to the earlier frame.
_TICK_ROUNDING, _TIE_SECONDS = 1e-6, 1e-9

Size = int | tuple[int, int] | None


def read_frames(
    source: Any,
    *,
    fps: float | None = None,
    color: bool = False,
    step: int = 1,
    size: Size = None,
    max_side: int | None = None,
    indices: Sequence[int] | np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Read a video's frames as a player shows them.

    Parameters
    ----------
    source : path, array or Video
        A video file, a folder of images (in natural order), or frames in memory.
    fps : float, optional
        Take the frame nearest to each tick of this rate. A slower video repeats frames.
    color : bool, default=False
        Give RGB rather than grey.
    step : int, default=1
        Keep every `step`-th of the frames.
    size : int or (height, width), optional
        Resize each frame as it is decoded.
    max_side : int, optional
        Shrink each frame, keeping its shape, until its longer side is at most this.
    indices : sequence of int, optional
        Take these frames, in ascending order, rather than sampling by `fps`.

    Returns
    -------
    frames : ndarray of shape (n, height, width) or (n, height, width, 3), uint8
        The frames.
    times : ndarray of shape (n,)
        Each frame's own time in seconds. NaN where no rate is stored or given.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import Video, read_frames
    >>> video = Video(np.zeros((30, 48, 64), np.uint8), fps=30)
    >>> frames, times = read_frames(video, fps=5, max_side=32)
    >>> frames.shape, times
    ((5, 24, 32), array([0. , 0.2, 0.4, 0.6, 0.8]))
    """
    video = as_video(source)
    images, times, shape = _plan(video, fps, color, step, size, max_side, indices)
    needed = len(times) * int(np.prod(shape))
    if needed > MAX_BYTES_HELD:
        raise VideoError(
            f"{video.name}: these frames would take {needed / 2**30:.0f} GiB, over the limit of "
            f"{MAX_BYTES_HELD // 2**30}. Take fewer or smaller ones, or use stream_frames"
        )
    frames = np.empty((len(times), *shape), np.uint8)
    for number, image in enumerate(images):
        frames[number] = image
    return frames, times


def stream_frames(
    source: Any,
    *,
    fps: float | None = None,
    color: bool = False,
    step: int = 1,
    size: Size = None,
    max_side: int | None = None,
    indices: Sequence[int] | np.ndarray | None = None,
) -> Iterator[tuple[np.ndarray, float]]:
    """Yield `(frame, time)` pairs, holding one frame at a time.

    The parameters, the frames and the times are those of :func:`read_frames`.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import Video, stream_frames
    >>> video = Video(np.zeros((4, 48, 64), np.uint8), fps=2)
    >>> [(frame.shape, time) for frame, time in stream_frames(video, step=2)]
    [((48, 64), 0.0), ((48, 64), 1.0)]
    """
    images, times, _ = _plan(as_video(source), fps, color, step, size, max_side, indices)
    return zip(images, times.tolist(), strict=True)


def check_size(size: Any) -> tuple[int, int]:
    """Turn a `size` parameter into (height, width)."""
    return check_pair((size, size) if isinstance(size, Integral) else size, "size")


def check_step(step: int) -> None:
    """Refuse a `step` that cannot thin out frames."""
    if not isinstance(step, Integral) or step < 1:
        raise ValueError(f"step must be a positive whole number, not {step!r}")


def fitted_size(height: int, width: int, max_side: int | None) -> tuple[int, int]:
    """The size, in the same shape, whose longer side is at most `max_side`."""
    if max_side is None:
        return height, width
    if max_side < 1:
        raise ValueError(f"max_side must be positive, not {max_side!r}")
    scale = min(1.0, max_side / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))


def frames_between(
    video: Video, info: VideoInfo, start: float | None, end: float | None
) -> tuple[int, int]:
    """The first frame from one time on, and the first from another. None is the video's own."""
    check_clock(video, info)
    span = 0 if start is None else start, np.inf if end is None else end
    if not (all(isinstance(time, Real) for time in span) and 0 <= span[0] < span[1]):
        raise ValueError(f"{video.name}: start and end are seconds from 0, in that order")
    first, stop = np.searchsorted(info.times, span).tolist()
    if first == stop:
        raise ValueError(
            f"{video.name}: it lasts {info.duration:.1f} s, with no frame in that span"
        )
    return first, stop


def frames_at_rate(
    video: Video, info: VideoInfo, fps: float, first: int = 0, stop: int | None = None
) -> np.ndarray:
    """The number of the frame nearest to each tick, as if the video were trimmed to these."""
    if not 0 < fps < np.inf:
        raise ValueError(f"fps must be a positive number, not {fps!r}")
    check_clock(video, info)
    times = info.times[first:stop] - info.times[first]
    after = first + len(times)
    end = (info.times[after] if after < info.n_frames else info.duration) - info.times[first]
    count = int((times[-1] + end) / 2 * fps - _TICK_ROUNDING) + 1
    check_length(video.name, count)
    midpoints = (times[:-1] + times[1:]) / 2
    return first + np.searchsorted(midpoints, np.arange(count) / fps - _TIE_SECONDS)


def _plan(
    video: Video,
    fps: float | None,
    color: bool,
    step: int,
    size: Size,
    max_side: int | None,
    indices: Sequence[int] | np.ndarray | None,
) -> tuple[Iterator[np.ndarray], np.ndarray, tuple[int, ...]]:
    """Check the request at once, and return lazy images with their times and shape."""
    content = locate(video)
    info = describe(video, content)
    check_step(step)
    if indices is not None:
        wanted = np.asarray(indices, np.intp)
        if fps is not None or (np.diff(wanted, prepend=0) < 0).any():
            raise ValueError("indices must ascend from 0 or more, and cannot go with fps")
        if len(wanted) and wanted[-1] >= info.n_frames:
            raise VideoError(f"{video.name}: no frame {wanted[-1]} among its {info.n_frames}")
    else:
        wanted = np.arange(info.n_frames) if fps is None else frames_at_rate(video, info, fps)
    wanted = wanted[::step]
    shown = (info.height, info.width)
    target = fitted_size(*(shown if size is None else check_size(size)), max_side)

    if isinstance(content, FileIndex) and len(wanted):
        images = content.display.images(decode_frames(video.name, content, wanted), target, color)
    elif isinstance(content, np.ndarray):
        white = white_level(content)
        images = (
            resize(np.ascontiguousarray(set_channels(to_uint8(content[i], white), color)), target)
            for i in wanted
        )
    else:
        paths = content if isinstance(content, list) else []
        images = (
            resize(_like_first(paths[number], image, shown), target)
            for number, image in zip(wanted, read_images(paths, wanted, color), strict=True)
        )
    return images, info.times[wanted], (*target, 3) if color else target


def _like_first(path: str, image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    if image.shape[:2] != size:
        raise VideoError(
            f"{path}: this frame is {image.shape[1]} x {image.shape[0]}, "
            f"but the folder's first is {size[1]} x {size[0]}"
        )
    return np.ascontiguousarray(image)
