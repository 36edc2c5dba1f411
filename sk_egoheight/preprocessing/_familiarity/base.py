"""The first step of a pipeline that learns from pixels, which marks the rows that it refuses."""

import math
from typing import Any, Self

import numpy as np

from sk_egoheight._core.base import VideoTransformer, is_built_in
from sk_egoheight._core.cache import map_cached
from sk_egoheight._core.novelty import novelty_scores
from sk_egoheight._core.refusals import mark_refused
from sk_egoheight.io._video.errors import Refusal
from sk_egoheight.io._video.source import Video
from sk_egoheight.preprocessing._blank import ALL_BLACK
from sk_egoheight.preprocessing._familiarity.descriptor import (
    describe_as_first_saved,
    describe_frames,
)
from sk_egoheight.preprocessing._familiarity.lens import lens_refusal
from sk_egoheight.preprocessing._familiarity.place import fit_place, place_novelty

_N_FRAMES = 24  # of a video, at most
_N_LENS_VIDEOS = 3  # Measuring each takes about a second.
_FIRST_SAVED_NOVELTY = 1.15  # the limit that goes with `appearance_`
_OTHER_PLACE = Refusal(
    "the footage does not look like the training videos, and this model holds only for their "
    "place and light. Leave out the model, or fit one on walks in this place",
    "Leave out --model, or fit a model on walks in this place. The method auto carries further.",
)


class PlaceAwareTransformer(VideoTransformer):
    """Base of the transformers whose rows hold grey frames, for a model to learn from.

    Fitting notes what the videos look like in `place_`, and their stated fields of view in
    `fovs_`. With none stated, it keeps a few videos for `measured_lens` to measure when asked.
    """

    check_scene = True

    def fit(self, X: Any, y: Any = None) -> Self:
        """Note the place and the lens of the videos in `X`, one a row."""
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> np.ndarray:
        """Fit, and return what `transform` does, with one pass over the videos."""
        if not (self.check_scene and is_built_in(type(self))):  # A subclass may have its own `fit`.
            return super().fit_transform(X, y, **fit_params)
        return self._marked(*self._fit(X))

    def transform(self, X: Any) -> np.ndarray:
        """Return an object array of shape (n_videos,) with each video's read-only result."""
        videos = self._check(X)
        return self._marked(videos, self._rows(videos))

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if videos := state.get("_lens_videos"):  # A pickle must not take footage with it.
            state["_lens_videos"] = [video for video in videos if isinstance(video.source, str)]
        return state

    def _rows(self, videos: list[Video]) -> list[Any]:
        return self._transform(videos)

    def _grey_frames(self, row: np.ndarray) -> np.ndarray:
        """Return frames from all through one row of the result, with white at 255."""
        raise NotImplementedError

    def _refusal(self, row: np.ndarray) -> str | None:
        """Why no height can rest on one row of the result, if none can."""
        raise NotImplementedError

    def _cache_params(self) -> dict[str, Any]:
        return {k: value for k, value in super()._cache_params().items() if k != "check_scene"}

    def _fit(self, X: Any) -> tuple[list[Video], list[Any]]:
        """Return the videos, and their rows if it took those."""
        super().fit(X)
        videos = self._check(X)
        self.fovs_ = sorted({float(video.fov) for video in videos if video.fov})
        few = videos[:: math.ceil(len(videos) / _N_LENS_VIDEOS)]
        self._lens_videos = few if self.check_scene and not self.fovs_ else []
        self.__dict__.pop("appearance_", None)
        self.place_, self._tolerated = None, set[str]()
        if not (self.check_scene and is_built_in(type(self))):  # A subclass's rows may be anything.
            return videos, []
        rows = self._rows(videos)
        faults = list(map(self._refusal, rows))
        # A model trained on footage with no steps, as from a gimbal, has learned to do without.
        self._tolerated = {fault for fault in faults if fault and fault != ALL_BLACK}
        if lit := [row for row, fault in zip(rows, faults, strict=True) if fault != ALL_BLACK]:
            # A search fits on the same videos once for each of its settings.
            [self.place_] = map_cached(fit_place, [self._described(describe_frames, lit)], n_jobs=1)
        return videos, rows

    def _marked(self, videos: list[Video], rows: list[Any]) -> np.ndarray:
        is_checking = self.check_scene and hasattr(self, "orientations_")
        return mark_refused(rows, map(self._reason, videos, rows) if is_checking else None)

    def _reason(self, video: Video, row: Any) -> str | None:
        # Older files hold only some of what `fit` notes.
        fault = self._refusal(row) if is_built_in(type(self)) else None
        if fault and fault not in getattr(self, "_tolerated", ()):
            return fault
        if self._place_novelty(row) > 1:
            return _OTHER_PLACE
        return lens_refusal(getattr(self, "fovs_", []), video.fov)

    def _place_novelty(self, row: np.ndarray) -> float:
        if hasattr(self, "appearance_"):
            features = np.array(self._described(describe_as_first_saved, [row]))
            return novelty_scores(self.appearance_, features)[0] / _FIRST_SAVED_NOVELTY
        place = getattr(self, "place_", None)
        return place_novelty(place, *self._described(describe_frames, [row])) if place else 0.0

    def _described(self, describe: Any, rows: list[np.ndarray]) -> list[np.ndarray]:
        samples = [
            frames[:: math.ceil(len(frames) / _N_FRAMES)] for frames in map(self._grey_frames, rows)
        ]
        return map_cached(describe, samples, n_jobs=1)
