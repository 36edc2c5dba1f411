"""Histograms of oriented optical flow."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sk_egoheight._core.base import VideoTransformer
from sk_egoheight._utils.jit import kernel
from sk_egoheight._utils.pairs import check_pair
from sk_egoheight.features._angles import F, cast_vote, polar
from sk_egoheight.features._base import call_with_params
from sk_egoheight.features._checks import check_count, check_finite
from sk_egoheight.io._video.probe import probe_video
from sk_egoheight.io._video.source import Video
from sk_egoheight.preprocessing._flow import stream_flow

_LEAST_GRID = 32  # flow vectors along each side, rounded up to fill whole cells


def hof(
    flow: ArrayLike,
    *,
    orientations: int = 8,
    cells: tuple[int, int] = (4, 4),
    normalize: bool = True,
) -> np.ndarray:
    """Compute the histogram of oriented flow of each flow field in a batch.

    Each vector shares its length between the two nearest directions, in its own cell.

    Parameters
    ----------
    flow : array-like of shape (n_fields, height, width, 2)
        Motion to the right and downwards, both in one unit.
    orientations : int, default=8
        Directions over 360 degrees. The first points right, and the next turn downwards.
    cells : (int, int), default=(4, 4)
        Rows and columns of the grid.
    normalize : bool, default=True
        Scale each field's values to sum to 1, which leaves out the speed. Otherwise a cell's
        values sum to its mean speed.

    Returns
    -------
    ndarray of shape (n_fields, rows * columns * orientations), float32
        Ordered by row, column and direction. A field without motion gives zeros.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import hof
    >>> downwards = np.full((1, 8, 8, 2), [0.0, 3.0])
    >>> hof(downwards, orientations=4, cells=(1, 1), normalize=False)
    array([[0., 3., 0., 0.]], dtype=float32)
    """
    fields = np.asarray(flow)
    n_bins, (rows, columns) = check_count(orientations, "orientations"), check_pair(cells, "cells")
    if fields.ndim != 4 or fields.shape[3] != 2 or fields.dtype.kind not in "uif":
        raise ValueError(f"flow must have shape (n_fields, height, width, 2); got {fields.shape}.")
    check_finite(fields, "flow")
    n_fields, height, width, _ = fields.shape
    if height < rows or width < columns:
        raise ValueError(
            f"Flow of {height} x {width} vectors cannot fill {rows} x {columns} cells."
        )
    cell_of = np.add.outer(
        np.arange(height) * rows // height * columns, np.arange(width) * columns // width
    ).ravel()
    histograms = np.zeros((n_fields, rows * columns * n_bins), F)
    vectors = np.ascontiguousarray(fields, F).reshape(n_fields, height * width * 2)
    _sum_votes(vectors, cell_of * n_bins, n_bins, histograms)
    histograms /= np.repeat(np.bincount(cell_of), n_bins)
    if normalize:
        histograms /= np.maximum(histograms.sum(axis=1, keepdims=True), 1e-30)
    return histograms


@kernel()
def _sum_votes(vectors: np.ndarray, firsts: np.ndarray, n_bins: int, out: np.ndarray) -> None:
    lengths, angles = np.empty(len(firsts), F), np.empty(len(firsts), F)
    for field in range(len(vectors)):
        for k in range(len(firsts)):
            lengths[k], angles[k] = polar(vectors[field, 2 * k], vectors[field, 2 * k + 1])
        votes = out[field]
        for k in range(len(firsts)):
            cast_vote(votes, firsts[k], n_bins, lengths[k], angles[k])


class HOFTransformer(VideoTransformer):
    """Describe the motion in each video by histograms of oriented optical flow.

    It takes whole videos, not the frames of a :class:`FrameSampler`. Each row of the result has
    shape (n_steps, rows * columns * orientations), with `fps` steps a second. The values do not
    depend on the file's resolution or rate.

    Parameters
    ----------
    orientations : int, default=8
        Directions over 360 degrees.
    cells : (int, int), default=(4, 4)
        Rows and columns of the grid.
    normalize : bool, default=True
        Scale each step's values to sum to 1. Otherwise a cell's values sum to its mean speed,
        in lengths of the frame's longer side a second.
    fps : float, default=15
        Steps a second.
    n_jobs : int, optional
        Videos to read at once.
    memory : str or path, optional
        A folder that keeps the results between runs.

    See Also
    --------
    hof : The function underneath.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import HOFTransformer, Video
    >>> walk = Video(np.zeros((10, 48, 64), np.uint8), fps=15)
    >>> HOFTransformer().fit_transform([walk])[0].shape
    (10, 128)
    """

    def __init__(
        self,
        *,
        orientations: int = 8,
        cells: tuple[int, int] = (4, 4),
        normalize: bool = True,
        fps: float = 15.0,
        n_jobs: int | None = None,
        memory: Any = None,
    ) -> None:
        self.orientations = orientations
        self.cells = cells
        self.normalize = normalize
        self.fps = fps
        self.n_jobs = n_jobs
        self.memory = memory

    def _min_seconds(self) -> float:
        return 2 / self.fps if self.fps > 0 else 0.0

    def transform_video(self, video: Video) -> np.ndarray:
        """Return one video's histograms, of shape (n_steps, n_features)."""
        rows, columns = (n * math.ceil(_LEAST_GRID / n) for n in check_pair(self.cells, "cells"))
        flow = np.stack([field for _, field in stream_flow(video, self.fps, (rows, columns))])
        info = probe_video(video)
        # The grid's cells are not square, so directions are true only in a common unit.
        pixels_per_cell = np.array([info.width / columns, info.height / rows])
        flow *= (pixels_per_cell * self.fps / max(info.height, info.width)).astype(F)
        return call_with_params(hof, flow, self)
