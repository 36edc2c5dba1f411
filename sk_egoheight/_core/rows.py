"""The gates through which `X` enters: one for videos, one for images, one for sequences."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from sk_egoheight._utils.faults import raise_together
from sk_egoheight.io._video.errors import VideoError
from sk_egoheight.io._video.frames import stream_frames
from sk_egoheight.io._video.images import is_image_path, read_image
from sk_egoheight.io._video.probe import check_video, probe_video
from sk_egoheight.io._video.source import Frame, Video

ImageRow = np.ndarray | Frame | Video
_ROW_TYPES = (str, os.PathLike, Frame)
_IMAGES_PER_JOB = 64  # enough to outweigh the cost of starting a job


def ragged(rows: Iterable[Any]) -> np.ndarray:
    """A 1-D object array of the rows, which survives scikit-learn's indexing."""
    return np.fromiter(rows, object)


def is_table(X: Any) -> bool:
    """Whether `X` is scikit-learn's ordinary input: at most two levels deep, with no path in it."""
    if _has_fact_columns(X):
        return False
    first, depth = _as_column(X) if hasattr(X, "__array__") else X, 0
    while isinstance(first, list | tuple | np.ndarray):
        if isinstance(first, np.ndarray) and (first.dtype.kind not in "OU" or not first.ndim):
            return depth + first.ndim <= 2
        first, depth = next(iter(first), None), depth + 1
    return depth <= 2 and not isinstance(first, _ROW_TYPES)


def list_rows(X: Any) -> list[Any]:
    """The rows of a list, an array, a pandas column, or a frame of videos and their facts."""
    if _has_fact_columns(X):
        return _videos_with_facts(X)
    if isinstance(X, _ROW_TYPES) or not (isinstance(X, Sequence) or hasattr(X, "__array__")):
        raise ValueError(f"X must hold one row per video or image, as in [{X!r}]")
    if not (rows := list(X if isinstance(X, list | tuple) else _as_column(X))):
        raise ValueError("X has no rows")
    return rows


def check_videos(X: Any, min_seconds: float = 0.0) -> list[Video]:
    """Check every row as a video, and report all their faults together."""
    return _check_each(list_rows(X), lambda row: check_video(row, min_seconds))


def check_images(X: Any) -> list[ImageRow]:
    """Check rows that are images or videos.

    An image comes back as a 2-D array or a `Frame`, and a video as a `Video`.
    A table holds one image of a single line in each row.
    """
    if is_table(X):
        return list(check_array(X, dtype="numeric")[:, None, :])
    lengths: dict[Any, int] = {}

    def check(row: Any) -> ImageRow:
        if isinstance(row, str | os.PathLike) and not isinstance(row, Video):
            path = str(os.fspath(row))
            if is_image_path(path):
                if not os.path.isfile(os.path.expanduser(path)):
                    raise FileNotFoundError(f"{path}: no such file")
                return Frame(path, 0)
        if isinstance(row, Frame):
            source = source_key(row.video)
            if source not in lengths:
                lengths[source] = np.iinfo(int).max  # So that a bad file is reported once.
                lengths[source] = probe_video(row.video).n_frames
            if row.index >= lengths[source]:
                raise VideoError(f"{row.name}: the video has only {lengths[source]} frames")
            return row
        if not isinstance(row, _ROW_TYPES):
            row = np.asarray(row)
            if row.ndim == 2 and row.size and row.dtype.kind in "buif":
                return row
            if row.ndim == 3 and row.shape[2] in (3, 4):
                raise ValueError(
                    f"a row of shape {row.shape} could be a colour image or a video. Pass a grey "
                    "image, Frame(image[None], 0) for a colour one, or Video(frames)"
                )
        return check_video(row)

    rows = _check_each(list_rows(X), check)
    if len({isinstance(row, Video) for row in rows}) > 1:
        raise ValueError("X mixes images and videos")
    return rows


def iter_images(
    rows: Sequence[Any], *, color: bool = False, **resizing: Any
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield `(position, image)` for checked image rows, with one pass over each video."""
    by_video: dict[Any, list[int]] = {}
    for position, row in enumerate(rows):
        if isinstance(row, Frame):
            by_video.setdefault(source_key(row.video), []).append(position)
        else:
            yield position, row
    for source, positions in by_video.items():
        if isinstance(source, str) and is_image_path(source) and not resizing:
            image = read_image(source, color=color)
            yield from ((position, image) for position in positions)
            continue
        positions.sort(key=lambda position: rows[position].index)
        indices = [rows[position].index for position in positions]
        frames = stream_frames(rows[positions[0]].video, indices=indices, color=color, **resizing)
        yield from zip(positions, (frame for frame, _ in frames), strict=True)


def load_images(rows: Sequence[Any], *, color: bool = False, **resizing: Any) -> list[np.ndarray]:
    """The images of checked image rows, in the rows' order."""
    images = dict(iter_images(rows, color=color, **resizing))
    return [images[position] for position in range(len(rows))]


def check_sequences(
    X: Any, estimator: BaseEstimator | None = None, *, reset: bool = False
) -> list[np.ndarray]:
    """Check rows that hold frames or clips along their first axis. A table holds one in each.

    With `estimator`, its `n_features_in_` is set (`reset`) or checked. The values of arrays are
    not read, since they may lie on disk.
    """
    if is_table(X):
        table = check_array(X) if estimator is None else validate_data(estimator, X, reset=reset)
        return list(table[:, None, :])
    rows = list_rows(X)
    if isinstance(rows[0], _ROW_TYPES):
        raise ValueError(
            f"{rows[0]}: this step takes arrays, not videos. "
            "Put FrameSampler or OpticalFlowStacker before it in a Pipeline"
        )
    rows = [np.asarray(row) for row in rows]
    for position, row in enumerate(rows):
        if row.ndim == 0 or len(row) == 0:
            raise ValueError(f"row {position} of X holds no frames")
        if row.shape[1:] != rows[0].shape[1:]:
            raise ValueError(
                f"row {position} of X has frames of shape {row.shape[1:]}, but row 0 has "
                f"{rows[0].shape[1:]}. For videos of mixed sizes, set size= on the transformer"
            )
    if estimator is not None:
        stand_in = np.broadcast_to(0.0, (1, int(np.prod(rows[0].shape[1:]))))
        validate_data(estimator, stand_in, reset=reset, skip_check_array=True)
    return rows


def batch_key(position: int, row: Any) -> Any:
    """Group image rows for `map_cached`: the frames of a video together, the others in runs."""
    if isinstance(row, Frame) and not is_image_path(row.video.name):
        return "video", source_key(row.video)
    return position // _IMAGES_PER_JOB


def _as_column(X: Any) -> np.ndarray:
    """`X` as an array, in which a single column of paths or arrays has one axis."""
    X = np.asarray(X)
    return X[:, 0] if X.ndim == 2 and X.shape[1] == 1 and X.dtype.kind in "OU" else X


def _has_fact_columns(X: Any) -> bool:
    """Whether `X` is a DataFrame with other columns beside one of videos."""
    if not hasattr(X, "iloc") or X.ndim != 2 or X.shape[1] < 2 or not len(X):
        return False
    cells = X.iloc[:1].to_numpy()[0]
    return cells.dtype == object and any(isinstance(c, _ROW_TYPES) or np.ndim(c) > 2 for c in cells)


def _videos_with_facts(X: Any) -> list[Video]:
    facts = [field.name for field in fields(Video)[1:]]
    others = [name for name in X.columns if name not in facts]
    if len(others) != 1 or not X.columns.is_unique:
        raise ValueError(
            f"X has the columns {', '.join(map(str, X.columns))}. Beside one column of videos "
            f"it can have only {', '.join(facts)}, each once"
        )
    return [Video(row.pop(others[0]), **row) for row in X.to_dict("records")]


def source_key(video: Video) -> str | int:
    return video.source if isinstance(video.source, str) else id(video.source)


def _has_path(row: Any) -> bool:
    video = row.video if isinstance(row, Frame) else row
    return isinstance(video.source if isinstance(video, Video) else video, str | os.PathLike)


def _check_each(rows: list[Any], check: Callable[[Any], Any]) -> list[Any]:
    checked = []
    faults: list[Exception] = []
    for position, row in enumerate(rows):
        try:
            checked.append(check(row))
        except (ValueError, OSError) as error:
            faults.append(error if _has_path(row) else type(error)(f"row {position} of X: {error}"))
    raise_together(faults)
    return checked
