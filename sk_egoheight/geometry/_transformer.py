"""The estimator form of `measure_walk`."""

from typing import Any

import numpy as np

from sk_egoheight._core.base import VideoTransformer, orientation
from sk_egoheight.geometry._appearance import N_APPEARANCE_FEATURES
from sk_egoheight.geometry._scale.cues import Stated
from sk_egoheight.geometry._table import COLUMNS, check_columns, to_row
from sk_egoheight.geometry._walk.video import measure_videos


class WalkGeometryTransformer(VideoTransformer):
    """Turn each video into one row of the measures of :func:`measure_walk`.

    What a video does not show is NaN, so one hard video never stops a batch. After the measures
    come their relative errors, codes for the activity (unknown, standing, walking, running) and
    the refusal (none, no travel, no floor, mixed shots, no vertical, stairs, zoom, too short, too
    small), whether the video is portrait, the speed and distance that its `Video` carries, the
    measured field of view, the sidestep and the lift, and last the height in cm from an
    accelerometer and from GPS, each with its error.

    Parameters
    ----------
    fov : float, optional
        Degrees across the longer side, for the videos that carry none. By default it is estimated.
    columns : sequence of str, optional
        The columns to give, by name. By default all.
    appearance : bool, default=False
        Append 240 columns: a coarse HOG with brightness and contrast, averaged over the video.
    n_jobs : int, optional
        Videos measured at once.
    memory : path or joblib.Memory, optional
        A folder that keeps the measures between runs.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import Video, WalkGeometryTransformer
    >>> blank = Video(np.zeros((5, 90, 160), np.uint8), fps=10)
    >>> transformer = WalkGeometryTransformer()
    >>> transformer.fit_transform([blank])[0, :2], transformer.get_feature_names_out()[:2]
    (array([nan, nan]), array(['cadence_hz', 'speed_over_height'], dtype=object))
    """

    _minds_orientation = False

    def __init__(
        self,
        fov: float | None = None,
        *,
        columns: Any = None,
        appearance: bool = False,
        n_jobs: int | None = None,
        memory: Any = None,
    ) -> None:
        self.fov = fov
        self.columns = columns
        self.appearance = appearance
        self.n_jobs = n_jobs
        self.memory = memory

    def transform(self, X: Any) -> np.ndarray:
        """Measure the videos in `X`, and return an array of shape (n_videos, n_features)."""
        videos = self._check(X)
        chosen = [COLUMNS.index(name) for name in check_columns(self.columns)]
        facts = [Stated(video.speed, video.distance) for video in videos]
        for video, stated in zip(videos, facts, strict=True):
            stated.check(video.name)
        fovs = [video.fov or self.fov for video in videos]
        results = measure_videos(videos, fovs, n_jobs=self.n_jobs, memory=self.memory)
        walks, appearance = zip(*results, strict=True)
        portraits = [orientation(video) == "portrait" for video in videos]
        table = np.array(list(map(to_row, walks, facts, portraits)))[:, chosen]
        return np.hstack([table, appearance]) if self.appearance else table

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the name of each column."""
        others = [f"appearance_{i}" for i in range(N_APPEARANCE_FEATURES if self.appearance else 0)]
        return np.array([*check_columns(self.columns), *others], object)
