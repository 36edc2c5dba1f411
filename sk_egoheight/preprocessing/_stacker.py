"""Clips of grey and flow for the two-stream network."""

import math
from numbers import Integral
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.utils import check_scalar

from sk_egoheight.io._video.errors import Refusal, UnsupportedFootageError
from sk_egoheight.io._video.frames import frames_at_rate
from sk_egoheight.io._video.probe import probe_video
from sk_egoheight.io._video.source import Video
from sk_egoheight.preprocessing._blank import ALL_BLACK, is_black, without_black_ends
from sk_egoheight.preprocessing._familiarity.base import PlaceAwareTransformer
from sk_egoheight.preprocessing._flow import stream_flow
from sk_egoheight.preprocessing._steps import NO_STEPS, lacks_steps

# Median flow, in frame sides a second. A real fixed camera gave 0.003, and a real walk 0.06.
_LEAST_MOTION = 0.005
# A scene cut changes the picture this many times as much as any step near it, and by at least this
# share of white on average.
_CUT_FACTOR, _LEAST_CUT = 2.5, 0.03


class OpticalFlowStacker(PlaceAwareTransformer):
    """Turn each video into overlapping clips of grey and optical flow on a coarse grid.

    Each row of the result is float32 of shape (n_clips, 3, n_steps, grid, grid). Channel 0 is
    grey from 0 to 1. Channels 1 and 2 are flow to the right and downwards, in grid cells per
    step. A black lead-in or fade-out is left out, and the jump at a scene cut is not taken for
    motion.

    Parameters
    ----------
    clip_seconds : float, default=4
        The length of a clip. A shorter video is an error.
    hop_seconds : float, default=2
        The time from the start of one clip to the start of the next.
    fps : float, default=15
        Steps a second.
    grid : int, default=32
        Cells along each side of the frame.
    check_scene : bool, default=True
        Once fitted, mark the rows of videos that show no steps, or another place or stated lens.
        The last step predicts NaN for them, and its ``refusals`` says why. They keep their values.
    n_jobs : int, optional
        Videos to read at once.
    memory : path, optional
        A folder in which results are kept between runs. The clips then stay there, not in memory.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import OpticalFlowStacker, Video
    >>> frames = np.random.default_rng(0).integers(0, 255, (90, 48, 27), dtype=np.uint8)
    >>> OpticalFlowStacker().fit_transform([Video(frames, fps=15)])[0].shape
    (2, 3, 60, 32, 32)
    """

    def __init__(
        self,
        *,
        clip_seconds: float = 4.0,
        hop_seconds: float = 2.0,
        fps: float = 15.0,
        grid: int = 32,
        check_scene: bool = True,
        n_jobs: int | None = None,
        memory: Any = None,
    ) -> None:
        self.clip_seconds = clip_seconds
        self.hop_seconds = hop_seconds
        self.fps = fps
        self.grid = grid
        self.check_scene = check_scene
        self.n_jobs = n_jobs
        self.memory = memory

    def _min_seconds(self) -> float:
        return self.clip_seconds

    def _cache_params(self) -> dict[str, Any]:
        # Clips are views of one cached array, so their length and overlap cost nothing to vary.
        params = super()._cache_params() | {"fps": float(self.fps)}
        return {k: v for k, v in params.items() if k not in ("clip_seconds", "hop_seconds")}

    def _grey_frames(self, row: np.ndarray) -> np.ndarray:
        if hasattr(self, "appearance_"):  # It was fitted on one a second of each clip.
            return 255 * np.concatenate(row[:, 0, :: math.ceil(self.fps)])
        sampled = row[:, 0, :: math.ceil(self.fps / 2)]  # two a second
        unshared = sampled[:-1, : math.ceil(2 * self.hop_seconds)]
        return 255 * np.concatenate([*unshared, sampled[-1]])

    def _refusal(self, result: np.ndarray) -> str | None:
        if all(is_black(grey, white=1.0) for clip in result for grey in clip[0]):
            return ALL_BLACK
        speeds = (np.median(np.hypot(*clip[1:])) * self.fps / self.grid for clip in result)
        if not any(speed > _LEAST_MOTION for speed in speeds):
            return "the camera stays still"
        return NO_STEPS if lacks_steps(result, self.fps) else None

    def transform_video(self, video: Video) -> np.ndarray:
        """Return one video's grey and flow, of shape (3, n_steps, grid, grid)."""
        count = len(frames_at_rate(video, probe_video(video), self.fps))
        steps = np.empty((3, count, self.grid, self.grid), np.float32)
        for number, (grey, flow) in enumerate(stream_flow(video, self.fps, self.grid)):
            steps[0, number] = grey
            steps[1:, number] = flow.transpose(2, 0, 1)
        steps[0] /= 255
        _bridge_cuts(steps)
        return steps[:, without_black_ends(steps[0], white=1.0)]

    def _rows(self, videos: list[Video]) -> list[Any]:
        length, hop = round(self.clip_seconds * self.fps), round(self.hop_seconds * self.fps)
        if min(length, hop) < 1:
            raise ValueError("clip_seconds and hop_seconds must span a step")
        check_scalar(self.grid, "grid", Integral, min_val=1)
        clips = []
        for video, steps in zip(videos, self._transform(videos), strict=True):
            if steps.shape[1] == length - 1:  # A slow video's last frame can miss the last tick.
                steps = np.concatenate([steps, steps[:, -1:]], axis=1)
            if steps.shape[1] < length:
                reason = (
                    f"{video.name}: too short: {steps.shape[1] / self.fps:.2f} s are not black, "
                    f"and {self.clip_seconds:g} s are needed"
                )
                advice = "Film at least five seconds of walking."
                raise UnsupportedFootageError(Refusal(reason, advice))
            clips.append(
                sliding_window_view(steps, length, axis=1)[:, ::hop].transpose(1, 0, 4, 2, 3)
            )
        return clips


def _bridge_cuts(steps: np.ndarray) -> None:
    """Where the picture changes far more than just before and after, repeat the flow before."""
    change = np.abs(np.diff(steps[0], axis=0)).mean(axis=(1, 2))
    nearby = np.maximum.reduce([np.roll(change, lag) for lag in (-3, -2, -1, 1, 2, 3)])
    for cut in np.flatnonzero(change > np.maximum(_CUT_FACTOR * nearby, _LEAST_CUT)):
        steps[1:, cut] = steps[1:, cut - 1 if cut else 1]
