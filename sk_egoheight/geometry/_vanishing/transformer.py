"""The estimator form of `find_vanishing_point`."""

from collections.abc import Iterable, Iterator
from copy import copy
from itertools import islice
from typing import Any

import numpy as np

from sk_egoheight._core.base import ImageTransformer
from sk_egoheight.geometry._vanishing.lines import LONGEST_SIDE
from sk_egoheight.geometry._vanishing.point import (
    VanishingPoint,
    check_fov,
    describe_frames,
    find_vanishing_point,
)
from sk_egoheight.io._video.source import Frame, Video

_WINDOW = 900  # frames that share a lens; holding them and their lines takes up to 350 MB


class VanishingPointTransformer(ImageTransformer):
    """Describe each image by its vanishing point, horizon, camera angles and corridor edges.

    The ten features are the fields of :class:`VanishingPoint`. A cue that an image does not hold
    is NaN, so follow this step with an imputer or a model that takes missing values.

    The frames of a video row are fitted together. They share one lens, which may be cropped, and
    which way is down is followed from frame to frame. An image or a :class:`Frame` stands alone.

    Parameters
    ----------
    fov : float, optional
        Degrees across the longer side, for rows whose :class:`Video` has no `fov` of its own.
        With neither, it is estimated from each row.
    n_jobs : int, optional
        Rows worked on at once.
    memory : path or joblib.Memory, optional
        Where to keep the results on disk.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import VanishingPointTransformer
    >>> transformer = VanishingPointTransformer()
    >>> transformer.get_feature_names_out()[:5].tolist()
    ['x', 'y', 'horizon', 'pitch', 'roll']
    >>> cues = transformer.fit_transform(np.zeros((2, 48, 64), np.uint8))
    >>> cues.shape, bool(np.isnan(cues).all())
    ((2, 10), True)
    """

    _keeps_dtype = True
    _pools_frames = False

    def __init__(
        self, fov: float | None = None, *, n_jobs: int | None = None, memory: Any = None
    ) -> None:
        self.fov = fov
        self.n_jobs = n_jobs
        self.memory = memory

    def transform_images(self, images: np.ndarray) -> np.ndarray:
        """Return the cues of images of shape (n, height, width), as shape (n, 10)."""
        return np.array([find_vanishing_point(image, self.fov) for image in images])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the ten cues, or of the one column that holds a video's array."""
        if getattr(self, "_image_size", ()) is None:
            return super().get_feature_names_out()
        return np.array(VanishingPoint._fields, dtype=object)

    def _check(self, X: Any, reset: bool) -> list[Any]:
        check_fov(self.fov)
        return super()._check(X, reset)

    def _resizing(self) -> dict[str, Any]:
        return {"max_side": LONGEST_SIDE}

    def _in_batches(self, images: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        if not self._pools_frames:
            yield from super()._in_batches(images)
            return
        frames = iter(images)
        while len(cues := describe_frames(islice(frames, _WINDOW), self.fov)):
            yield cues

    def _describe(self, rows: list[Any]) -> np.ndarray:
        """Describe together the rows that share a field of view."""
        groups: dict[float | None, list[int]] = {}
        for position, row in enumerate(rows):
            own = getattr(row.video if isinstance(row, Frame) else row, "fov", None)
            groups.setdefault(own or self.fov, []).append(position)
        worker = copy(self)
        is_unchanged = type(self).transform_images is VanishingPointTransformer.transform_images
        worker._pools_frames = is_unchanged and isinstance(rows[0], Video)
        described = [
            ImageTransformer._describe(worker.set_params(fov=fov), [rows[i] for i in positions])
            for fov, positions in groups.items()
        ]
        return np.concatenate(described)[np.argsort(np.concatenate(list(groups.values())))]
