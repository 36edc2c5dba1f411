"""Choosing frames from each video."""

from typing import Any

import numpy as np

from sk_egoheight.io._video.frames import Size, read_frames
from sk_egoheight.io._video.source import Video
from sk_egoheight.preprocessing._blank import ALL_BLACK, is_black, without_black_ends
from sk_egoheight.preprocessing._familiarity.base import PlaceAwareTransformer


class FrameSampler(PlaceAwareTransformer):
    """Take every n-th frame of each video, or frames at a given rate.

    Each row of the result is uint8 grey of shape (n_frames, height, width).

    Parameters
    ----------
    step : int, optional
        Take every `step`-th frame. With neither `step` nor `fps`, every 15th is taken.
    fps : float, optional
        Take this many frames a second, by timestamp.
    size : int or (height, width), optional
        Resize the frames as they are decoded.
    max_side : int, optional
        Shrink the frames, keeping their shape, until the longer side is at most this.
    trim_black : bool, default=True
        Leave out a black lead-in or fade-out, unless the whole video is black.
    check_scene : bool, default=True
        Once fitted, mark the rows of videos that are black, or of another place or stated lens. The
        last step predicts NaN for them, and its ``refusals`` says why. The rows keep their values.
    n_jobs : int, optional
        Videos to read at once.
    memory : path, optional
        A folder in which results are kept between runs.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import FrameSampler
    >>> videos = [np.zeros((30, 48, 27), np.uint8), np.zeros((45, 48, 27), np.uint8)]
    >>> [frames.shape for frames in FrameSampler(step=15).fit_transform(videos)]
    [(2, 48, 27), (3, 48, 27)]
    """

    def __init__(
        self,
        step: int | None = None,
        *,
        fps: float | None = None,
        size: Size = None,
        max_side: int | None = None,
        trim_black: bool = True,
        check_scene: bool = True,
        n_jobs: int | None = None,
        memory: Any = None,
    ) -> None:
        self.step = step
        self.fps = fps
        self.size = size
        self.max_side = max_side
        self.trim_black = trim_black
        self.check_scene = check_scene
        self.n_jobs = n_jobs
        self.memory = memory

    def _min_seconds(self) -> float:
        return 0.0 if self.fps is None else 1e-9

    def _grey_frames(self, row: np.ndarray) -> np.ndarray:
        return row

    def _refusal(self, result: np.ndarray) -> str | None:
        return ALL_BLACK if all(map(is_black, result)) else None

    def transform_video(self, video: Video) -> np.ndarray:
        """Read the chosen frames of one video."""
        if self.step is not None and self.fps is not None:
            raise ValueError("give step or fps, not both")
        default_step = 15 if self.fps is None else 1
        step = default_step if self.step is None else self.step
        frames, _ = read_frames(
            video, step=step, fps=self.fps, size=self.size, max_side=self.max_side
        )
        return frames[without_black_ends(frames)] if self.trim_black else frames
