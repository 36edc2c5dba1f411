"""Measuring a whole video: each window of frames in turn, and then what they agree on."""

from typing import Any

from sk_egoheight._core.cache import map_cached
from sk_egoheight.geometry._appearance import MeanAppearance
from sk_egoheight.geometry._camera import Floats
from sk_egoheight.geometry._footage import sample, split_evenly
from sk_egoheight.geometry._measurement import WalkMeasurement
from sk_egoheight.geometry._scale.telemetry import add_sensors, check_imu
from sk_egoheight.geometry._walk.combination import combine_windows
from sk_egoheight.geometry._walk.window import measure_window
from sk_egoheight.io._video.probe import check_video
from sk_egoheight.io._video.source import Video

_FOVS = (15.0, 175.0)  # degrees


def measure_walk(
    video: Any,
    fov: float | None = None,
    *,
    start: float | None = None,
    end: float | None = None,
    memory: Any = None,
) -> WalkMeasurement:
    """Measure a walk in units of the camera's height, with no training and no assumed size.

    Gait comes from the stretches of steady travel. Stops, turns and passers-by are passed over.
    Footage that shows no walk gives NaN measures and a `refusal`, not an error.

    Parameters
    ----------
    video : path, array or Video
        The walk. Frames with no rate give only the measures that need no clock.
    fov : float, optional
        Degrees across the frame's longer side. By default the `Video`'s, or else estimated.
    start, end : float, optional
        Seconds into the video, to measure only what lies between.
    memory : path or joblib.Memory, optional
        A folder that keeps the measures between runs.

    Returns
    -------
    WalkMeasurement
        The measures, each with its error and quality.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import Video, measure_walk
    >>> measure_walk(Video(np.zeros((5, 90, 160), np.uint8), fps=10)).refusal
    'no travel: ...'
    """
    return measure_videos([check_video(video)], [fov], start=start, end=end, memory=memory)[0][0]


def measure_videos(
    videos: list[Video],
    fovs: list[float | None],
    *,
    start: float | None = None,
    end: float | None = None,
    n_jobs: int | None = None,
    memory: Any = None,
) -> list[tuple[WalkMeasurement, Floats]]:
    """Return each checked video's measures and mean appearance, from one pass over its frames."""
    rows = [as_measured(video, fov) for video, fov in zip(videos, fovs, strict=True)]
    for video in videos:  # A fault in a table should not wait for the pictures to be measured.
        check_imu(video)
    work = {"n_jobs": n_jobs, "memory": memory, "label": "Measuring walks"}
    results = map_cached(_measure_one, rows, {"start": start, "end": end}, **work)
    return [
        (add_sensors(walk, video), appearance)
        for video, (walk, appearance) in zip(videos, results, strict=True)
    ]


def as_measured(video: Video, fov: float | None) -> Video:
    """Return a checked video with just the facts on which the measures of its picture depend."""
    video = Video(video.source, fps=video.fps, fov=video.fov if fov is None else fov)
    if video.fov is not None and not _FOVS[0] <= video.fov <= _FOVS[1]:
        raise ValueError(
            f"{video.name}: fov must be {_FOVS[0]:g} to {_FOVS[1]:g} degrees, not {video.fov:g}"
        )
    return video


def _measure_one(
    video: Video, start: float | None, end: float | None
) -> tuple[WalkMeasurement, Floats]:
    indices = sample(video, start, end)
    windows = list(filter(None, (measure_window(video, part) for part in split_evenly(indices))))
    appearance = MeanAppearance.pooled([window.appearance for window in windows])
    return combine_windows(windows, video, (indices[0], indices[-1])), appearance
