"""The scikit-learn transformer."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from sk_egoheight._core.base import RowTransformer
from sk_egoheight._core.cache import map_cached
from sk_egoheight._core.rows import (
    batch_key,
    check_images,
    iter_images,
    list_rows,
    ragged,
    source_key,
)
from sk_egoheight.features._keypoints.networks import Region, borrowed_networks
from sk_egoheight.features._keypoints.search import settle
from sk_egoheight.features._keypoints.tracking import (
    NETWORK_FPS,
    Choice,
    KeypointTrack,
    check_choice,
    track_person,
)
from sk_egoheight.io._video.probe import check_video
from sk_egoheight.io._video.source import Frame, Video
from sk_egoheight.pose._stick_figure import KEYPOINT_NAMES

_LEAST_FPS = 4  # Frames further apart would be taken for a loss of the person.
_COLUMNS = [f"{name}_{value}" for name in KEYPOINT_NAMES for value in ("x", "y", "confidence")]


def cached_tracks(
    videos: Sequence[Video],
    person: Choice,
    fps: float | None,
    *,
    n_jobs: int | None = None,
    memory: Any = None,
) -> list[KeypointTrack]:
    """Return the track of one person in each video."""
    if fps is not None and not (isinstance(fps, Real) and float(fps) >= _LEAST_FPS):
        raise ValueError(f"network_fps must be None or at least {_LEAST_FPS}, not {fps!r}")
    # Of a video's facts, only the clock changes its keypoints.
    rows = [Video(video.source, fps=video.fps) for video in videos]
    params = {"person": person, "fps": fps}
    return map_cached(
        track_person, rows, params, n_jobs=n_jobs, memory=memory, label="Following people"
    )


class KeypointTransformer(RowTransformer):
    """Find one person's 17 COCO keypoints with BlazePose.

    A row of `X` is a `Frame`, an image or a video. The person is followed through the whole of
    each video, once, so that a bystander never takes their place. A `Frame` with a box stands on
    its own, and shows whoever is in the box. The networks' files are downloaded on first use,
    or read from the folder that the environment variable ``EGOHEIGHT_MODELS`` names.

    Parameters
    ----------
    person : int or (x, y), optional
        Whom to follow: a number, counting from 0 at the left, or a pixel that they cover. By
        default, whoever is largest for longest, of those who move.
    network_fps : float or None, default=20
        How many frames a second the network sees; the others are interpolated. None takes all.
    n_jobs : int, optional
        Videos read at once.
    memory : str or path, optional
        A folder that keeps the keypoints between runs.

    Examples
    --------
    >>> from sk_egoheight import KeypointTransformer
    >>> KeypointTransformer().get_feature_names_out()[-3:].tolist()
    ['right_ankle_x', 'right_ankle_y', 'right_ankle_confidence']
    >>> [keypoints] = KeypointTransformer().transform(["squat.mp4"])  # doctest: +SKIP
    >>> keypoints.reshape(-1, 17, 3)  # doctest: +SKIP
    """

    def __init__(
        self,
        *,
        person: int | tuple[float, float] | None = None,
        network_fps: float | None = NETWORK_FPS,
        n_jobs: int | None = None,
        memory: Any = None,
    ) -> None:
        self.person = person
        self.network_fps = network_fps
        self.n_jobs = n_jobs
        self.memory = memory

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the rows of `X`. Nothing is learned."""
        self._takes_videos = isinstance(_check(X)[0], Video)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Give x and y in pixels, and a confidence from 0 to 1, for each keypoint.

        Returns
        -------
        ndarray
            For frames and images, shape (n, 51). For videos, an object array whose rows have
            shape (n_frames, 51). Where the person is not seen, x and y are NaN and the
            confidence is 0. A keypoint outside the frame has a position, and a confidence of 0.
        """
        rows = _check(X)
        if isinstance(rows[0], Video):
            return ragged(self._follow(rows))
        result = np.empty((len(rows), len(_COLUMNS)))
        boxed = [at for at, row in enumerate(rows) if row.box is not None]
        if boxed:
            result[boxed] = map_cached(
                _in_boxes,
                [rows[at] for at in boxed],
                n_jobs=self.n_jobs,
                memory=self.memory,
                label="Finding keypoints",
                batch_by=batch_key,
            )
        by_video: dict[Any, list[int]] = {}
        for at, row in enumerate(rows):
            if row.box is None:
                by_video.setdefault(source_key(row.video), []).append(at)
        videos = [check_video(rows[group[0]].video) for group in by_video.values()]
        for group, keypoints in zip(by_video.values(), self._follow(videos), strict=True):
            result[group] = keypoints[[rows[at].index for at in group]]
        return result

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the 51 values of a frame, or the one column that holds a video's array."""
        return np.array(
            ["keypoints"] if getattr(self, "_takes_videos", False) else _COLUMNS, object
        )

    def _follow(self, videos: list[Video]) -> list[np.ndarray]:
        person = check_choice(self.person)
        tracks = cached_tracks(
            videos, person, self.network_fps, n_jobs=self.n_jobs, memory=self.memory
        )
        return [_in_every_frame(track) for track in tracks]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


def _check(X: Any) -> list[Any]:
    """Return the rows as videos, or as frames."""
    return [
        Frame(row[None], 0) if isinstance(row, np.ndarray) else row
        for row in check_images(ragged(list_rows(X)))
    ]


def _in_every_frame(track: KeypointTrack) -> np.ndarray:
    frames = np.arange(track.frames[-1] + 1)
    columns = track.keypoints.reshape(len(track.frames), -1).T
    return _rows(np.column_stack([np.interp(frames, track.frames, each) for each in columns]))


def _rows(keypoints: np.ndarray) -> np.ndarray:
    rows = keypoints.reshape(len(keypoints), -1)
    rows[:, 2::3] = np.nan_to_num(rows[:, 2::3])
    return rows


def _in_boxes(frames: list[Frame]) -> list[np.ndarray]:
    keypoints = np.full((len(frames), len(KEYPOINT_NAMES), 3), np.nan)
    with borrowed_networks() as networks:
        for at, image in iter_images(frames, color=True):
            corners = np.array(frames[at].box).reshape(2, 2)
            region = Region(corners.mean(axis=0), np.array([0, -np.ptp(corners, axis=0).max() / 2]))
            if (body := settle(networks, image, region)) is not None:
                keypoints[at] = body.keypoints
    return list(_rows(keypoints))
