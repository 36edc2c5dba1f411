"""The bases of the transformers that learn nothing, and so work on each row only once."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from functools import wraps
from inspect import signature
from itertools import groupby, islice
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from sk_egoheight._core.cache import is_worth_caching, map_cached, map_uncached
from sk_egoheight._core.refusals import keep_refusals
from sk_egoheight._core.rows import (
    batch_key,
    check_images,
    check_videos,
    is_table,
    iter_images,
    load_images,
    ragged,
)
from sk_egoheight._utils.faults import raise_together
from sk_egoheight.io._video.errors import UnsupportedFootageError
from sk_egoheight.io._video.frames import check_size, read_frames, stream_frames
from sk_egoheight.io._video.images import resize, to_uint8, white_level
from sk_egoheight.io._video.probe import probe_video
from sk_egoheight.io._video.source import Frame, Video

# They bound the working arrays of a descriptor, which can be many times its images' size.
_PIXELS_PER_BATCH, _MAX_IMAGES_PER_BATCH = 2**22, 256


class RowTransformer(TransformerMixin, BaseEstimator):
    """A transformer whose result for a row depends on that row and the parameters alone."""

    n_jobs: int | None = None
    memory: Any = None

    def _cache_params(self) -> dict[str, Any]:
        """The parameters on which the result depends."""
        params = self.get_params(deep=False)
        return {k: v for k, v in params.items() if k not in ("n_jobs", "memory", "device")}

    def _result_key(self) -> Any:
        """All but the row that decides a result, or None if a user's code has a part in it.

        No key can follow what such code reads, so its own class has to state a `cache_key`.
        """
        kind = type(self)
        stated = getattr(self, "cache_key", None) if "cache_key" in vars(kind) else None
        if stated is None and not is_built_in(kind):
            return None
        params = self._cache_params()
        if any(map(callable, params.values())):
            return None
        return kind.__module__, kind.__qualname__, params, stated

    def _map(self, function: Any, rows: list[Any], batch_by: Any = None) -> list[Any]:
        params, key = {"transformer": self}, self._result_key()
        options: Any = {"n_jobs": self.n_jobs, "label": type(self).__name__, "batch_by": batch_by}
        if key is None:
            return map_uncached(function, rows, params, **options)
        return map_cached(function, rows, params, memory=self.memory, key=key, **options)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = []
        return tags


class VideoTransformer(RowTransformer):
    """Base of the transformers that read videos. A subclass writes `transform_video`.

    Fitting notes whether the videos are portrait or landscape. A video of the other kind is then
    refused, because every later step would take it for a squeezed one of the first.
    """

    _minds_orientation = True

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if is_built_in(cls) and "transform_video" in vars(cls):
            cls.transform_video = _cached_for_subclasses(cls)  # type: ignore[method-assign]

    def transform_video(self, video: Video) -> Any:
        """Compute the result for one checked video."""
        raise NotImplementedError

    def _min_seconds(self) -> float:
        return 0.0

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the videos in `X`, one a row. Nothing is decoded."""
        videos = check_videos(X, self._min_seconds())
        self.orientations_ = sorted({orientation(video) for video in videos})
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return an object array of shape (n_videos,) with each video's read-only result."""
        return ragged(self._transform(self._check(X)))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the one column that holds each video's result."""
        return _column_names(self, 1)

    def _transform(self, videos: list[Video]) -> list[Any]:
        return self._map(_transform_video, videos)

    def _check(self, X: Any) -> list[Video]:
        videos = check_videos(X, self._min_seconds())
        if self._minds_orientation and hasattr(self, "orientations_"):
            fitted = f"the model was fitted on {' and '.join(self.orientations_)} ones"
            faults = [
                UnsupportedFootageError(f"{video.name}: the video is {found}, but {fitted}")
                for video in videos
                if (found := orientation(video)) not in self.orientations_
            ]
            raise_together(faults)
        return videos

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


class ImageTransformer(RowTransformer):
    """Base of the transformers that describe images. A subclass writes `transform_images`.

    The base reads and resizes the images, applies the method to each frame of a video and runs
    in parallel. It follows the subclass's parameters `size` (an int or (height, width)), `n_jobs`
    and `memory`, where it has them.

    The decoded frames are cached, and a subclass's results are computed afresh. To cache those
    instead, give the class a `cache_key`: an attribute or property that changes whenever its
    results do for a reason other than its parameters, such as an edit or a new fit.

    A row of `X` is an image (a 2-D array, a path or a `Frame`) or a video (a path, a `Video` or
    an array of shape (time, height, width)). In a 2-D `X`, each row is an image of one line.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import ImageTransformer
    >>> class RowBrightness(ImageTransformer):
    ...     def __init__(self, size=4):
    ...         self.size = size
    ...     def transform_images(self, images):
    ...         return images.mean(axis=2)
    >>> RowBrightness().fit_transform(np.zeros((3, 48, 64), np.uint8)).shape
    (3, 4)
    >>> [row.shape for row in RowBrightness().fit_transform([np.zeros((5, 48, 64), np.uint8)])]
    [(5, 4)]
    """

    size: Any = None
    _keeps_dtype = False  # Whether images in memory arrive as they are, rather than as uint8.

    def transform_images(self, images: np.ndarray) -> Any:
        """Describe uint8 images of shape (n, height, width).

        Return an array with one row an image, or a list with one set of descriptors an image.
        """
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the rows of `X`. Nothing is learned."""
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> np.ndarray:
        """Describe the rows of `X`, as `transform` does."""
        return keep_refusals(X, self._describe(self._fit(X)))

    def transform(self, X: Any) -> np.ndarray:
        """Describe the rows of `X`.

        Returns
        -------
        ndarray
            For images, shape (n_images, n_features). For videos, an object array of shape
            (n_videos,) whose rows have shape (n_frames, n_features). Where an image gives a set
            of descriptors, an object array of sets stands in place of each 2-D array.
        """
        return keep_refusals(X, self._describe(self._check(X, reset=False)))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name each value of an image, or the one column that holds a video's or a set's array."""
        if not hasattr(self, "_image_size"):
            raise NotFittedError(f"{type(self).__name__} knows its columns only after fit")
        if self._image_size is None:
            return _column_names(self, 1)
        [blank] = self._in_batches([self._prepare(np.zeros(self._image_size, np.uint8))])
        return _column_names(self, blank[0].size if blank.ndim > 1 else 1)

    def _fit(self, X: Any) -> list[Any]:
        rows = self._check(X, reset=True)
        self._image_size = _image_size(rows[0])
        return rows

    def _check(self, X: Any, reset: bool) -> list[Any]:
        return check_images(validate_data(self, X, reset=reset) if is_table(X) else X)

    def _describe(self, rows: list[Any]) -> np.ndarray:
        if isinstance(rows[0], Video):
            return ragged(self._map(_describe_video, rows))
        described = self._map(_describe_images, rows, batch_key)
        if len({row.shape for row in described}) > 1:
            raise ValueError(f"the images differ in size: set size= on {type(self).__name__}")
        return np.concatenate(described)

    def _resizing(self) -> dict[str, Any]:
        return {} if self.size is None else {"size": check_size(self.size)}

    def _caches_frames(self, count: int, first: Any) -> bool:
        """Whether to keep a file's frames, for want of a key. A long video streams instead."""
        if not (isinstance(first, Frame) and isinstance(first.video.source, str)):
            return False
        size = self._resizing().get("size") or _image_size(first)
        return self._result_key() is None and is_worth_caching(count * int(np.prod(size)))

    def _decode_once(self, read: Any, rows: list[Any], batch_by: Any = None) -> list[Any]:
        options: dict[str, Any] = {"n_jobs": 1, "memory": self.memory, "batch_by": batch_by}
        return map_cached(read, rows, self._resizing(), **options)

    def _prepare(self, image: np.ndarray) -> np.ndarray:
        if not self._keeps_dtype:
            image = to_uint8(image, white_level(image, "an image in memory"))
        elif image.dtype.kind == "f" and not np.isfinite(image).all():
            raise ValueError("an image in memory: the pixels contain NaN or infinity")
        if self.size is None:
            return image
        resizable = image.dtype in (np.uint8, np.uint16, np.float32)
        return resize(image if resizable else image.astype(float), **self._resizing())

    def _in_batches(self, images: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        for (shape, _), run in groupby(images, lambda image: (image.shape, image.dtype)):
            count = int(np.clip(_PIXELS_PER_BATCH // np.prod(shape), 1, _MAX_IMAGES_PER_BATCH))
            while batch := list(islice(run, count)):
                described = self.transform_images(np.stack(batch))
                yield ragged(described) if isinstance(described, list) else described


def orientation(video: Video) -> str:
    info = probe_video(video)
    return "portrait" if info.height > info.width else "landscape"


def is_built_in(kind: type) -> bool:
    return kind.__module__.startswith("sk_egoheight.")


def _cached_for_subclasses(kind: type[VideoTransformer]) -> Any:
    """Wrap a built-in `transform_video`, so that a user's uncached subclass still decodes once."""
    compute = kind.transform_video

    @wraps(compute)
    def transform_video(self: VideoTransformer, video: Video) -> Any:
        if is_built_in(type(self)) or self._result_key() is not None:
            return compute(self, video)
        params = {name: getattr(self, name) for name in signature(kind).parameters}
        return deepcopy(kind(**params | {"n_jobs": 1})._transform([video])[0])

    return transform_video


def _image_size(row: Any) -> Any:
    if isinstance(row, Frame):
        info = probe_video(row.video)
        return info.height, info.width
    return None if isinstance(row, Video) else row.shape


def _column_names(transformer: RowTransformer, count: int) -> np.ndarray:
    return np.array([f"{type(transformer).__name__.lower()}{n}" for n in range(count)], object)


def _transform_video(video: Video, transformer: VideoTransformer) -> Any:
    return transformer.transform_video(video)


def _read_video(video: Video, **resizing: Any) -> np.ndarray:
    return read_frames(video, **resizing)[0]


def _describe_video(video: Video, transformer: ImageTransformer) -> np.ndarray:
    count = probe_video(video).n_frames
    frames: Iterable[np.ndarray]
    if transformer._keeps_dtype and getattr(video.source, "ndim", 0) == 3:
        frames = map(transformer._prepare, video.source)
    elif transformer._caches_frames(count, Frame(video, 0)):
        [frames] = transformer._decode_once(_read_video, [video])
    else:
        frames = (frame for frame, _ in stream_frames(video, **transformer._resizing()))
    result, done = np.empty(0), 0
    for batch in transformer._in_batches(frames):
        if len(batch) == count:
            return batch
        if done == 0:  # Filling one array needs half the memory of joining the batches.
            result = np.empty((count, *batch.shape[1:]), batch.dtype)
        result[done : done + len(batch)] = batch
        done += len(batch)
    return result


def _describe_images(rows: list[Any], transformer: ImageTransformer) -> list[np.ndarray]:
    """Each row's result as a batch of one, so that joining them serves arrays and sets alike."""
    decoded: Iterable[tuple[int, np.ndarray]]
    if transformer._caches_frames(len(rows), rows[0]):
        decoded = enumerate(transformer._decode_once(load_images, rows, batch_key))
    else:
        decoded = iter_images(rows, **transformer._resizing())
    positions = []

    def images() -> Iterator[np.ndarray]:
        for position, image in decoded:
            positions.append(position)
            yield transformer._prepare(image)

    batches = list(transformer._in_batches(images()))
    described = [batch[i : i + 1] for batch in batches for i in range(len(batch))]
    return [described[i] for i in np.argsort(positions)]
