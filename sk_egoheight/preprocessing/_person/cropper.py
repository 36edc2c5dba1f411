"""The person's window, as a step of a pipeline."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain, compress
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.utils import Tags
from sklearn.utils.validation import check_non_negative, validate_data

from sk_egoheight._core.base import RowTransformer
from sk_egoheight._core.cache import map_cached
from sk_egoheight._core.rows import batch_key, check_images, is_table, ragged, source_key
from sk_egoheight.io._video.errors import Refusal, UnsupportedFootageError
from sk_egoheight.io._video.frames import check_size
from sk_egoheight.io._video.probe import probe_video
from sk_egoheight.io._video.source import Frame, Video
from sk_egoheight.preprocessing._person.scene import fixed_scenes, is_known, is_plain
from sk_egoheight.preprocessing._person.templates import MOST_TEMPLATES, body_shares, templates_of
from sk_egoheight.preprocessing._person.window import (
    NOBODY,
    SMALLEST,
    TOO_SMALL,
    Crop,
    are_stills,
    crop_images,
    crop_of_frame,
    crop_video,
    keep_top,
    name_of,
    shared_background,
    spread_evenly,
)

WINDOW = (128, 96)
OTHER_CAMERA_ADVICE = "Leave out --model, or fit a model for this camera"
_SIZE_ADVICE = "Leave out --model, or fit a model on people of this size in the picture"
_OTHER_SCENE = (
    "the scene behind the person is not that of the training footage, and this model holds only "
    "for the camera position that it was trained on"
)


class PersonCropper(RowTransformer):
    """Find the person in each image, and rescale their window without distortion.

    A `Frame` with a box is cut at that box. Otherwise the `detector` finds the person or, with
    none, the background is subtracted, which needs a fixed camera. A frame's background comes
    from its own video, and that of single images from the single images given to `fit`.
    Once fitted, the cropper also cuts off what hangs below the feet, such as a sharp shadow, if
    the rest has the shape of a training subject. A row's result never depends on the other rows
    of the batch.

    Where nobody is found the window is black, :meth:`locate` gives NaN, and :meth:`refusals`
    says so.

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
    check_scene : bool, default=False
        Treat a row from a camera that `fit` did not see like one with nobody in it.
        :func:`make_pose_pipeline` turns this on.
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
        Thumbnails of what lies behind the person in training, by which another camera is noticed.
        There are none if a training camera moves.
    least_length_ : float
        The size of the smallest subject in the training videos, in heights of the frame. With
        `check_scene`, a video in which nothing reaches half of it has nobody in it.
    templates_ : ndarray of shape (n_templates, 24, 18), or None
        Coarse silhouettes of the training subjects, if subtraction found them.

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
        check_scene: bool = False,
        n_jobs: int | None = None,
        memory: Any = None,
    ) -> None:
        self.size = size
        self.isolate = isolate
        self.detector = detector
        self.check_scene = check_scene
        self.n_jobs = n_jobs
        self.memory = memory

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the rows, and learn what lies behind the person."""
        check_size(self.size)
        rows = self._check(X, reset=True)
        images = [*chain(*map(_frames_of, rows))] if isinstance(rows[0], Video) else rows
        self.has_boxes_ = any(getattr(row, "box", None) for row in images)
        is_still = are_stills(images)
        stills = list(compress(images, is_still))
        needs_background = self.detector is None and any(_lacks_box(row) for row in stills)
        self.background_ = shared_background(stills) if needs_background else None
        recordings, found = defaultdict(list), []
        with suppress(UnsupportedFootageError):  # Such rows are for `transform` to refuse.
            for row, still, crop in zip(images, is_still, self._find(images), strict=True):
                if crop.scene is not None and not crop.refusal:
                    recordings[still or source_key(row.video)].append(crop.scene)
                    found.append(crop)
        self.scenes_ = fixed_scenes(recordings.values())
        self.least_length_ = float(np.fmin.reduce([np.nan, *(crop.length for crop in found)]))
        positions = _subtracted(found)
        chosen = [found[positions[i]] for i in spread_evenly(len(positions), MOST_TEMPLATES)]
        self.templates_ = templates_of(*_silhouettes(chosen)) if chosen else None
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return uint8 windows of shape (n_images, height, width).

        Rows that are whole videos give an object array of (n_frames, height, width).
        After ``set_output(transform="pandas")``, each row's result is one cell of a data frame.
        """
        windows = self._collect(X, self.check_scene, lambda _, crop: crop.window)
        chosen = getattr(self, "_sklearn_output_config", {}).get("transform")
        is_plain = (chosen or get_config()["transform_output"]) == "default"
        return windows if is_plain else ragged(windows)

    def locate(self, X: Any) -> np.ndarray:
        """Return the person's (left, top, right, bottom) in pixels, or NaN, as (n_images, 4).

        Rows that are whole videos give an object array of (n_frames, 4).
        """
        return self._collect(X, self.check_scene, lambda _, crop: crop.box)

    def refusals(self, X: Any) -> np.ndarray:
        """Return why each image supports no pose, or None where it does.

        Another camera is named even without `check_scene`. Rows that are whole videos give an
        object array of (n_frames,).
        """
        return self._collect(X, True, _explain)

    def knows_scene(self, row: Any) -> bool:
        """Whether a checked image row is surely from a camera that `fit` saw."""
        [crop] = self._crop_images([row])
        return crop.scene is not None and bool(is_known(crop.scene, getattr(self, "scenes_", [])))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the one result of each row, its window."""
        return np.array(["window"], object)

    def _check(self, X: Any, reset: bool) -> list[Any]:
        if is_table(X):
            X = validate_data(self, X, reset=reset)
            check_non_negative(X, type(self).__name__)
        return check_images(X)

    def _collect(self, X: Any, check_scene: bool, part: Callable[[Any, Crop], Any]) -> np.ndarray:
        rows = self._check(X, reset=False)
        if isinstance(rows[0], Video):
            return ragged(self._collect(_frames_of(row), check_scene, part) for row in rows)
        known = getattr(self, "scenes_", []) if check_scene else []
        crops = self._find(rows, known)
        if part is _explain:
            return ragged(map(part, rows, crops))
        return np.array(list(map(part, rows, self._end_at_the_feet(crops))))

    def _find(self, rows: Any, known: Sequence[np.ndarray] = ()) -> list[Crop]:
        """Crop checked image rows. With `known` scenes, those from another camera are blank."""
        crops = self._crop_images(rows)
        verdicts: dict[int, bool | None] = {}  # The frames of a video share one scene.
        for position, (row, crop) in enumerate(zip(rows, crops, strict=True)):
            if crop.scene is None and not known:
                raise UnsupportedFootageError(_explain(row, crop))
            if crop.scene is None or not known or (crop.refusal and is_plain(crop.scene)):
                continue
            if id(crop.scene) not in verdicts:
                verdicts[id(crop.scene)] = is_known(crop.scene, known)
            if verdicts[id(crop.scene)] is False:
                crops[position] = Crop.blank(check_size(self.size), _OTHER_SCENE, crop.scene)
            elif crop.length < SMALLEST * getattr(self, "least_length_", 0):
                crops[position] = Crop.blank(check_size(self.size), TOO_SMALL, crop.scene)
        return crops

    def _end_at_the_feet(self, crops: list[Crop]) -> list[Crop]:
        if (templates := getattr(self, "templates_", None)) is not None:
            positions = _subtracted(crops)
            shares = body_shares(*_silhouettes([crops[i] for i in positions]), templates)
            for position, share in zip(positions, shares, strict=True):
                if share < 1:
                    crops[position] = keep_top(crops[position], share, self._isolates())
        return crops

    def _isolates(self) -> bool:
        return self.isolate and not (self.detector or getattr(self, "has_boxes_", False))

    def _cached(self, crop: Any, rows: list[Any], finder: Any = None, **options: Any) -> list[Any]:
        params = {"size": check_size(self.size), "isolate": self._isolates()} | (finder or {})
        options |= {"n_jobs": self.n_jobs, "memory": self.memory, "label": "Finding the person"}
        key = params, self.detector and Path(self.detector)  # With its files.
        return map_cached(crop, rows, params, key=key, **options)

    def _crop_images(self, rows: list[Any]) -> list[Crop]:
        is_followed = np.array([self.detector is None and _lacks_box(row) for row in rows], bool)
        is_followed &= ~are_stills(rows)
        followed, alone = (np.flatnonzero(mask).tolist() for mask in (is_followed, ~is_followed))

        videos = {id(rows[i].video): rows[i].video for i in followed}
        by_video = dict(zip(videos, self._cached(crop_video, list(videos.values())), strict=True))
        results = {i: crop_of_frame(by_video[id(rows[i].video)], rows[i].index) for i in followed}

        finder = {"detector": self.detector, "background": getattr(self, "background_", None)}
        crops = self._cached(crop_images, [rows[i] for i in alone], finder, batch_by=batch_key)
        results |= zip(alone, crops, strict=True)
        return [results[i] for i in range(len(rows))]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


def _explain(row: Any, crop: Crop) -> Refusal | None:
    """Name the frame, or else the video, with advice, if the reason holds for all of it."""
    if crop.refusal is None:
        return None
    if crop.refusal == TOO_SMALL and isinstance(row, Frame):
        return Refusal(f"{name_of(row.video)}: {crop.refusal}", _SIZE_ADVICE)
    if crop.refusal == NOBODY or not isinstance(row, Frame):
        return Refusal(f"{name_of(row)}: {crop.refusal}")
    return Refusal(f"{name_of(row.video)}: {crop.refusal}", OTHER_CAMERA_ADVICE)


def _frames_of(video: Video) -> list[Frame]:
    return [Frame(video, index) for index in range(probe_video(video).n_frames)]


def _subtracted(crops: list[Crop]) -> list[int]:
    """Return the positions of the crops that subtraction alone gave."""
    return [i for i, crop in enumerate(crops) if crop.silhouette is not None]


def _silhouettes(crops: list[Crop]) -> tuple[list[np.ndarray], list[Any]]:
    return [crop.silhouette for crop in crops], [crop.box for crop in crops]


def _lacks_box(row: Any) -> bool:
    return getattr(row, "box", None) is None
