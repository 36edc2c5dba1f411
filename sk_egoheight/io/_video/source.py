"""What a row of `X` can be: a video with facts of its own, or one frame of a video."""

import math
import os
from dataclasses import dataclass
from numbers import Integral, Real
from operator import lt
from typing import Any

import numpy as np

from sk_egoheight.io._video.errors import VideoError

_UPPER_BOUNDS = {"fps": math.inf, "fov": 180.0, "speed": math.inf, "distance": math.inf}


@dataclass(frozen=True, eq=False, repr=False)
class Video:
    """A video, with what you know about it.

    Parameters
    ----------
    source : path or array
        A video file, a folder of frames, or frames of shape (time, height, width) or
        (time, height, width, 3 or 4).
    fps : float, optional
        Frames captured per second of real time. Folders and arrays have no other clock.
        For a file it replaces the rate of playback, as slow motion and time-lapse need.
    fov : float, optional
        Field of view across the frame's longer side, in degrees.
    speed : float, optional
        Walking speed in m/s.
    distance : float, optional
        Length of the path walked, in metres.
    imu : path or DataFrame, optional
        A table of time and acceleration from a sensor that moved with the camera. Its clock and
        axes need not be the camera's. A DataFrame is kept as an array of its samples.

    Examples
    --------
    >>> from sk_egoheight import Video
    >>> Video("walk.mp4", fov=64)
    Video('walk.mp4', fov=64)
    """

    source: Any
    fps: float | None = None
    fov: float | None = None
    speed: float | None = None
    distance: float | None = None
    imu: Any = None

    def __post_init__(self) -> None:
        if isinstance(self.source, Video):
            for fact, value in (self.source.facts | self.facts).items():
                object.__setattr__(self, fact, value)
            object.__setattr__(self, "source", self.source.source)
        object.__setattr__(self, "source", _path_or_frames(self.source))
        object.__setattr__(self, "imu", _path_or_samples(self.imu, self.name))
        for fact, bound in _UPPER_BOUNDS.items():
            if (value := getattr(self, fact)) is None:
                continue
            if isinstance(value, float) and math.isnan(value):  # An empty cell of a pandas column.
                object.__setattr__(self, fact, None)
            elif not (isinstance(value, Real) and 0 < float(value) < bound):
                allowed = "a positive number" if bound == math.inf else f"between 0 and {bound:g}"
                raise ValueError(f"{self.name}: {fact} must be {allowed}, not {value!r}")

    @property
    def facts(self) -> dict[str, Any]:
        """The facts that were given, by name."""
        names = (*_UPPER_BOUNDS, "imu")
        return {fact: value for fact in names if (value := getattr(self, fact)) is not None}

    @property
    def name(self) -> str:
        """What messages call this video."""
        return self.source if isinstance(self.source, str) else "frames in memory"

    def __fspath__(self) -> str:
        if not isinstance(self.source, str):
            raise TypeError("frames in memory have no path")
        return self.source

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        facts = "".join(f", {fact}={_shown(value)}" for fact, value in self.facts.items())
        return f"Video({self.name!r}{facts})"


@dataclass(frozen=True, eq=False)
class Frame:
    """One frame of a video, which is read only when it is needed.

    Parameters
    ----------
    video : path, array or Video
        The video that holds the frame.
    index : int
        Its position, from 0.
    box : tuple of float, optional
        The person's window as (left, top, right, bottom), in pixels as displayed.

    Examples
    --------
    >>> from sk_egoheight import Frame
    >>> Frame("boxing.mp4", 12, box=(200, 40, 380, 460)).name
    'boxing.mp4, frame 12'
    """

    video: Any
    index: int
    box: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "video", as_video(self.video))
        if not isinstance(self.index, Integral) or self.index < 0:
            raise ValueError(f"{self.name}: the index must be a whole number from 0")
        if self.box is not None:
            box = tuple(map(float, self.box))
            if not (len(box) == 4 and math.isfinite(sum(box)) and all(map(lt, box, box[2:]))):
                raise ValueError(f"{self.name}: the box {box} is not (left, top, right, bottom)")
            object.__setattr__(self, "box", box)

    @property
    def name(self) -> str:
        """What messages call this frame."""
        return f"{self.video.name}, frame {self.index}"


def as_video(row: Any) -> Video:
    """Wrap a path or frames in a `Video`, unless it is one."""
    return row if isinstance(row, Video) else Video(row)


def file_signature(path: str) -> tuple[str, int, int, int]:
    """What changes when a file does. The change time catches copies that keep the other two."""
    status = os.stat(path)
    return os.path.abspath(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _shown(fact: Any) -> str:
    if isinstance(fact, np.ndarray):
        return f"<{len(fact)} samples>"
    return repr(fact) if isinstance(fact, str) else f"{fact:g}"


def _path_or_samples(imu: Any, name: str) -> str | np.ndarray | None:
    if imu is None or (isinstance(imu, float) and math.isnan(imu)):
        return None
    if isinstance(imu, str | os.PathLike):
        return os.path.expanduser(str(os.fspath(imu))) or None
    if hasattr(imu, "columns"):
        from sk_egoheight.io._telemetry.imu_table import imu_from_frame  # It loads pandas.

        return imu_from_frame(imu, f"the imu table of {name}")
    if isinstance(imu, np.ndarray) and imu.shape[1:] in ((4,), (7,)):  # What a DataFrame became.
        return imu
    raise ValueError(f"{name}: imu must be a path or a DataFrame, not {type(imu).__name__}")


def _path_or_frames(source: Any) -> str | np.ndarray:
    if isinstance(source, str | os.PathLike):
        return os.path.expanduser(str(os.fspath(source)))
    try:
        frames = np.asarray(source)
    except ValueError as error:
        raise VideoError("frames in memory: they are not all of one size") from error
    colour = frames.ndim == 4 and frames.shape[3] in (1, 3, 4)
    if frames.dtype.kind not in "buif" or not (frames.ndim == 3 or colour):
        found = f"an array of shape {frames.shape}" if frames.ndim else repr(source)
        raise VideoError(
            "a video is a path, or frames of shape (time, height, width) or "
            f"(time, height, width, 3), not {found}"
        )
    if frames.size == 0:
        raise VideoError("frames in memory: there are no frames")
    return frames
