"""The person's window, as a step of a pipeline."""

from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.utils import Tags
from sklearn.utils.validation import check_non_negative, validate_data

from sk_egoheight._core.base import RowTransformer
from sk_egoheight._core.cache import map_cached
from sk_egoheight._core.rows import batch_key, check_images, is_table, ragged
from sk_egoheight.io._video.errors import UnsupportedFootageError
from sk_egoheight.io._video.frames import check_size
from sk_egoheight.io._video.probe import probe_video
from sk_egoheight.io._video.source import Frame, Video
from sk_egoheight.preprocessing._person.scene import distinct
from sk_egoheight.preprocessing._person.window import (
    are_stills,
    crop_images,
    crop_video,
    shared_background,
)

WINDOW = (128, 96)


class PersonCropper(RowTransformer):
    """Find the person in each image, and rescale their window without distortion.

    A `Frame` with a box is cut at that box. Otherwise the `detector` finds the person or, with
    none, the background is subtracted, which needs a fixed camera. A frame's background comes
    from its own video, and that of single images from the single images given to `fit`.
    A row's result never depends on the other rows of the batch.

    Where nobody is found the window is black, and :meth:`locate` gives NaN.

    Parameters
    ----------
    size : int or (height, width), default=(128, 96)
        The window's size in pixels.
    isolate : bool, default=False
        Blacken all but the person. This needs the background, so it is left undone with a
        detector, or if a training row has a box.
    detector : str, optional
        The name or folder of a ``transformers`` object detector, such as
        ``"facebook/detr-resnet-50"``. The largest person is taken.
    n_jobs : int, optional
        Videos read at once.
    memory : str or path, optional
        A folder that keeps the windows between runs.

    Attributes
    ----------
    background_ : dict of ndarray, or None
        The scene behind the single images of `fit`, if they show one.
    has_boxes_ : bool
        Whether a training row had a box.
    scenes_ : list of ndarray
        Thumbnails of the training videos' backgrounds, by which another camera is noticed.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import Frame, PersonCropper
    >>> video = np.zeros((8, 60, 90), np.uint8)
    >>> for index in range(7):
    ...     video[index, 10:50, 10 * index : 10 * index + 12] = 200
    >>> frames = [Frame(video, 3), Frame(video, 7)]
    >>> PersonCropper().fit_transform(frames).shape
    (2, 128, 96)
    >>> PersonCropper().locate(frames)
    array([[30., 10., 42., 50.],
           [nan, nan, nan, nan]])
    """

    def __init__(
        self,
        size: int | tuple[int, int] = WINDOW,
        *,
        isolate: bool = False,
        detector: str | None = None,
        n_jobs: int | None = None,
        memory: Any = None,
    ) -> None:
        self.size = size
        self.isolate = isolate
        self.detector = detector
        self.n_jobs = n_jobs
        self.memory = memory

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the rows, and learn what lies behind the person."""
        check_size(self.size)
        rows = self._check(X, reset=True)
        images = [row for row in rows if not isinstance(row, Video)]
        self.has_boxes_ = any(getattr(row, "box", None) for row in images)
        stills = [row for row, still in zip(images, are_stills(images), strict=True) if still]
        needs_background = self.detector is None and any(_lacks_box(row) for row in stills)
        self.background_ = shared_background(stills) if needs_background else None
        self.scenes_: list[np.ndarray] = []
        with suppress(UnsupportedFootageError):  # A moving camera is for `transform` to refuse.
            self.scenes_ = self.find_scenes(images)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return uint8 windows of shape (n_images, height, width).

        Rows that are whole videos give an object array of (n_frames, height, width).
        After ``set_output(transform="pandas")``, each row's result is one cell of a data frame.
        """
        windows = self._crop(X, part=0)
        chosen = getattr(self, "_sklearn_output_config", {}).get("transform")
        is_plain = (chosen or get_config()["transform_output"]) == "default"
        return windows if is_plain else ragged(windows)

    def locate(self, X: Any) -> np.ndarray:
        """Return the person's (left, top, right, bottom) in pixels, or NaN, as (n_images, 4).

        Rows that are whole videos give an object array of (n_frames, 4).
        """
        return self._crop(X, part=1)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the one result of each row, its window."""
        return np.array(["window"], object)

    def _check(self, X: Any, reset: bool) -> list[Any]:
        if is_table(X):
            X = validate_data(self, X, reset=reset)
            check_non_negative(X, type(self).__name__)
        return check_images(X)

    def _crop(self, X: Any, part: int) -> np.ndarray:
        rows = self._check(X, reset=False)
        if not isinstance(rows[0], Video):
            return self._crop_images(rows, part)
        return ragged(
            self._crop_images([Frame(row, i) for i in range(probe_video(row).n_frames)], part)
            for row in rows
        )

    def find_scenes(self, rows: Any) -> list[np.ndarray]:
        """Return the different scenes behind `Frame` rows, or none with boxes or a detector."""
        if self.detector or self.has_boxes_:
            return []
        videos = {id(rows[i].video): rows[i].video for i in np.flatnonzero(~are_stills(rows))}
        return distinct([scene for *_, scene in self._cached(crop_video, list(videos.values()))])

    def _cached(self, crop: Any, rows: list[Any], finder: Any = None, **options: Any) -> list[Any]:
        isolate = self.isolate and not (self.detector or getattr(self, "has_boxes_", False))
        params = {"size": check_size(self.size), "isolate": isolate} | (finder or {})
        options |= {"n_jobs": self.n_jobs, "memory": self.memory, "label": "Finding the person"}
        key = params, self.detector and Path(self.detector)  # With its files.
        return map_cached(crop, rows, params, key=key, **options)

    def _crop_images(self, rows: list[Any], part: int) -> np.ndarray:
        is_followed = np.array([self.detector is None and _lacks_box(row) for row in rows])
        is_followed &= ~are_stills(rows)
        followed, alone = (np.flatnonzero(mask).tolist() for mask in (is_followed, ~is_followed))

        videos = {id(rows[i].video): rows[i].video for i in followed}
        by_video = dict(zip(videos, self._cached(crop_video, list(videos.values())), strict=True))
        results = {i: by_video[id(rows[i].video)][part][rows[i].index] for i in followed}

        finder = {"detector": self.detector, "background": getattr(self, "background_", None)}
        crops = self._cached(crop_images, [rows[i] for i in alone], finder, batch_by=batch_key)
        results |= {i: crop[part] for i, crop in zip(alone, crops, strict=True)}
        return np.array([results[i] for i in range(len(rows))])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


def _lacks_box(row: Any) -> bool:
    return getattr(row, "box", None) is None
