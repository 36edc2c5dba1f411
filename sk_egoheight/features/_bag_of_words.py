"""Histograms of visual words over sets of local descriptors."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from sk_egoheight._core.refusals import keep_refusals
from sk_egoheight._core.rows import is_table, list_rows, ragged
from sk_egoheight._utils.blas import serial_numpy_blas
from sk_egoheight.features._checks import check_count, check_finite

_DESCRIPTORS_AT_ONCE = 2048
# Later rounds of k-means, and a start chosen from more descriptors, gain under 1 % of its error.
_MOST_ROUNDS = 10
_SEEDS_PER_WORD = 10
# Smaller exponents give denormal numbers, which are slow and change nothing.
_LEAST_EXPONENT = -60


def word_histograms(
    sets: Sequence[ArrayLike], words: ArrayLike, bandwidth: float = 0.0
) -> np.ndarray:
    """Let each set of descriptors vote for the words of a code book.

    Parameters
    ----------
    sets : sequence of array-like of shape (n_descriptors, n_values)
        One set per image. Sets may differ in length, or be empty.
    words : array-like of shape (n_words, n_values)
        The code book.
    bandwidth : float, default=0.0
        A descriptor shares its one vote among the words in proportion to
        ``exp(-(distance / bandwidth) ** 2)``. With 0, the nearest word takes it all.

    Returns
    -------
    ndarray of shape (n_sets, n_words), float32
        Each row sums to 1, but for an empty set's, which is zero.

    Examples
    --------
    >>> from sk_egoheight import word_histograms
    >>> word_histograms([[[0.1], [0.2], [0.3], [0.9]]], words=[[0.0], [1.0]])
    array([[0.75, 0.25]], dtype=float32)
    """
    code_book = np.asarray(words, float)
    if code_book.ndim != 2 or not code_book.size:
        raise ValueError(f"words must have shape (n_words, n_values); got {code_book.shape}.")
    check_finite(code_book, "words")
    if not bandwidth >= 0:
        raise ValueError(f"bandwidth must be 0 or more; got {bandwidth!r}.")
    arrays = _check_sets(sets, code_book.shape[1])
    histograms = np.zeros((len(arrays), len(code_book)), np.float32)
    for members in _batches(arrays):
        descriptors = np.concatenate([arrays[index] for index in members])
        check_finite(descriptors, "Descriptors")
        counts = np.array([len(arrays[index]) for index in members])
        scores = _negative_distances(descriptors, code_book)
        totals = _soft_votes(scores, counts, bandwidth) if bandwidth else _votes(scores, counts)
        histograms[members] = totals / counts[:, None]
    return histograms


def _check_sets(sets: Sequence[ArrayLike], n_values: int | None) -> list[np.ndarray]:
    arrays = [np.asarray(descriptors) for descriptors in sets]
    for array in arrays:
        if array.shape[:1] == (0,):
            continue
        if array.ndim != 2 or array.dtype.kind not in "buif":
            raise ValueError(
                "A set of descriptors must be real numbers of shape (n_descriptors, n_values); "
                f"got {array.dtype} of shape {array.shape}."
            )
        n_values = n_values or array.shape[1]
        if array.shape[1] != n_values:
            raise ValueError(f"Descriptors must all have {n_values} values; got {array.shape[1]}.")
    return arrays


def _batches(sets: list[np.ndarray]) -> Iterator[list[int]]:
    """Yield the indices of the sets that are not empty, a cache's worth at a time."""
    members: list[int] = []
    total = 0
    for index, descriptors in enumerate(sets):
        if len(descriptors):
            members.append(index)
            total += len(descriptors)
        if total >= _DESCRIPTORS_AT_ONCE:
            yield members
            members, total = [], 0
    if members:
        yield members


def _negative_distances(descriptors: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Return minus the squared distances (n_descriptors, n_words), plus a constant per row."""
    origin = words.mean(axis=0)
    centred = words - origin
    precision = np.result_type(descriptors.dtype, np.float32)
    scores = (descriptors - origin.astype(precision)) @ (2 * centred.T).astype(precision)
    scores -= (centred**2).sum(axis=1).astype(precision)
    return scores


def _votes(scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    n_words = scores.shape[1]
    slots = np.repeat(np.arange(len(counts)) * n_words, counts) + scores.argmax(axis=1)
    return np.bincount(slots, minlength=len(counts) * n_words).reshape(-1, n_words)


def _soft_votes(scores: np.ndarray, counts: np.ndarray, bandwidth: float) -> np.ndarray:
    votes = np.ascontiguousarray(scores.T)
    votes -= votes.max(axis=0)
    spread = max(float(bandwidth) ** 2, 1e-30)
    np.exp(np.maximum(votes, _LEAST_EXPONENT * spread) / spread, out=votes)
    votes /= votes.sum(axis=0)
    return np.add.reduceat(votes, np.cumsum(counts) - counts, axis=1).T


def _draw(sets: list[np.ndarray], limit: int, random: np.random.RandomState) -> np.ndarray:
    """Draw about `limit` descriptors evenly, without joining the sets first."""
    ends = np.cumsum([len(descriptors) for descriptors in sets])
    generator = np.random.default_rng(random.randint(2**31))
    chosen = np.sort(generator.choice(ends[-1], min(limit, ends[-1]), replace=False))
    parts = np.split(chosen, np.searchsorted(chosen, ends[:-1]))
    return np.concatenate(
        [
            descriptors[part - (end - len(descriptors))]
            for descriptors, part, end in zip(sets, parts, ends, strict=True)
            if len(part)
        ]
    )


def _is_video(row: Any) -> bool:
    if isinstance(row, np.ndarray):
        return row.dtype == object or row.ndim == 3
    return isinstance(row, list | tuple) and any(np.ndim(item) == 2 for item in row)


class BagOfVisualWords(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Learn a k-means code book, and turn sets of descriptors into histograms of its words.

    A row of `X` is an image's set of shape (n_descriptors, n_values), or a video: an object
    array with one set per frame. Images give an array (n_images, n_words). Videos give an object
    array of (n_frames, n_words). A row of a plain 2-D table is a set of one descriptor.
    Histograms sum to 1, but for that of an empty set, which is zero.

    Parameters
    ----------
    n_words : int, default=60
        The size of the code book.
    voting : {"soft", "hard"}, default="soft"
        A descriptor shares its vote among the words near it, or gives it to the nearest.
    softness : float, default=1.0
        Widens soft votes. At 1, a typical descriptor gives its second nearest word 1/e of what
        it gives its nearest.
    samples_per_word : int, default=200
        k-means sees at most ``n_words * samples_per_word`` descriptors, drawn at random.
    random_state : int or RandomState, optional
        Seeds the draw and k-means.

    Attributes
    ----------
    words_ : ndarray of shape (n_words, n_values)
        The code book.
    bandwidth_ : float
        The reach of a vote, as :func:`word_histograms` takes it.
    n_features_in_ : int
        The number of values in a descriptor.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import BagOfVisualWords
    >>> random = np.random.default_rng(0)
    >>> sets = [random.random((count, 83)) for count in (30, 0, 12)]
    >>> BagOfVisualWords(5, random_state=0).fit_transform(sets).sum(axis=1).round(3)
    array([1., 0., 1.], dtype=float32)
    """

    def __init__(
        self,
        n_words: int = 60,
        *,
        voting: str = "soft",
        softness: float = 1.0,
        samples_per_word: int = 200,
        random_state: Any = None,
    ) -> None:
        self.n_words = n_words
        self.voting = voting
        self.softness = softness
        self.samples_per_word = samples_per_word
        self.random_state = random_state

    @serial_numpy_blas()
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the code book from the descriptors of these rows."""
        n_words = check_count(self.n_words, "n_words")
        limit = n_words * check_count(self.samples_per_word, "samples_per_word")
        if self.voting not in ("soft", "hard"):
            raise ValueError(f"voting must be 'soft' or 'hard'; got {self.voting!r}.")
        if not self.softness > 0:
            raise ValueError(f"softness must be above 0; got {self.softness!r}.")
        sets, n_frames = self._unpack(X, reset=True)
        sets = _check_sets(sets, None)
        total = sum(map(len, sets))
        if total < n_words:
            raise ValueError(
                f"The training rows hold fewer descriptors (n_samples={total}) than "
                f"n_words={n_words}. Use fewer words, or more images with some texture."
            )
        random = check_random_state(self.random_state)
        sample = _draw(sets, limit, random)
        sample = sample.astype(np.result_type(sample.dtype, np.float32), copy=False)
        check_finite(sample, "Descriptors")
        few = sample[random.permutation(len(sample))[: n_words * _SEEDS_PER_WORD]].astype(float)
        start, _ = kmeans_plusplus(few, n_words, random_state=random)
        k_means = KMeans(n_words, init=start, n_init=1, max_iter=_MOST_ROUNDS, tol=0)
        self.words_ = k_means.fit(sample).cluster_centers_
        self.n_features_in_ = sample.shape[1]
        self._n_features_out = n_words if n_frames is None else 1
        self.bandwidth_ = 0.0
        if self.voting == "soft" and n_words > 1:
            second, nearest = np.sort(_negative_distances(few, self.words_), axis=1)[:, -2:].T
            self.bandwidth_ = float(self.softness * np.sqrt(np.mean(nearest - second)))
        return self

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the words. The input's one column holds sets, so its name does not matter."""
        return super().get_feature_names_out()

    def transform(self, X: Any) -> np.ndarray:
        """Return one histogram per image, or per frame of each video."""
        check_is_fitted(self)
        sets, n_frames = self._unpack(X, reset=False)
        histograms = word_histograms(sets, self.words_, self.bandwidth_)
        if n_frames is None:
            return histograms
        return keep_refusals(X, ragged(np.split(histograms, np.cumsum(n_frames)[:-1])))

    def _unpack(self, X: Any, *, reset: bool) -> tuple[list, list[int] | None]:
        """Return every set, and how many belong to each row if the rows are videos."""
        if is_table(X):
            return list(validate_data(self, X, reset=reset)[:, None]), None
        rows = list_rows(X)
        videos = [_is_video(row) for row in rows]
        if not any(videos):
            return rows, None
        if not all(videos):
            raise ValueError("X mixes images (sets of descriptors) with videos (arrays of sets).")
        return [descriptors for row in rows for descriptors in row], [len(row) for row in rows]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
