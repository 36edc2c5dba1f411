"""Writing ordinary H.264 files."""

import os
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction

import av
import cv2
import numpy as np

from sk_egoheight._utils.atomic import atomic_path
from sk_egoheight.io._video.errors import VideoError
from sk_egoheight.io._video.file.container import open_video
from sk_egoheight.io._video.probe import probe_video
from sk_egoheight.io._video.source import Video

_FPS_WITHOUT_CLOCK = 30
_REDRAWN = "Drawn by sk_egoheight"
_TICK = Fraction(1, 90000)  # seconds, as in MPEG


def write_video(
    path: str | os.PathLike[str],
    frames: Iterable[np.ndarray],
    fps: float,
    *,
    times: np.ndarray | None = None,
    crf: int = 23,
    preset: str = "superfast",
    comment: str | None = None,
) -> None:
    """Encode grey or RGB uint8 frames with even sides. The file appears only when it is whole.

    With `times`, in seconds, each frame shows at its own, and `fps` is only the nominal rate.
    """
    with atomic_path(path) as scratch, av.open(str(scratch), "w") as container:
        if comment:
            container.metadata["comment"] = comment
        stream = container.add_stream(
            "libx264",
            Fraction(fps).limit_denominator(1001),
            options={"crf": str(crf), "preset": preset},
        )
        codec = stream.codec_context
        codec.thread_count = 1  # x264's output depends on the number of threads.
        if times is not None:
            codec.time_base = _TICK
            # A repeated timestamp moves on by a tick, since the encoder refuses it.
            order = np.arange(len(times))
            stamps = np.maximum.accumulate(np.round(times / float(_TICK)) - order) + order
        for number, image in enumerate(frames):
            if number == 0:
                codec.height, codec.width = image.shape[:2]
                if codec.height % 2 or codec.width % 2:
                    raise ValueError(f"{path}: H.264 needs even sides, not {image.shape[:2]}")
            rgb = image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
            planes = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420), np.uint8)
            frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
            if times is not None:
                frame.pts, frame.time_base = int(stamps[number]), _TICK
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def write_redrawn(path: str | os.PathLike[str], frames: Iterable[np.ndarray], video: Video) -> None:
    """Encode one image for each frame of `video`, to play at its pace. Odd sides lose a pixel."""
    even = (image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2] for image in frames)
    # The file's own clock comes first, so that slow motion stays slow.
    for info in (probe_video(video.source), probe_video(video)):
        if np.isfinite(info.fps):
            return write_video(path, even, info.fps, times=info.times, comment=_REDRAWN)
    return write_video(path, even, _FPS_WITHOUT_CLOCK, comment=_REDRAWN)


def is_redrawn(path: str) -> bool:
    """Whether a file was written by `write_redrawn`, and so can be made again."""
    with suppress(VideoError), open_video(path) as file:
        return _REDRAWN in file.container.metadata.values()
    return False
