"""What the exact and the inducing-point model share: predicting from a fitted state."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from sk_egoheight.gaussian_process._kernel import Hyperparameters, Pairs, Points, rbf

# Numbers in a block of the kernel matrix that stays in the processor's cache.
_BLOCK = 50_000


class Covariance(NamedTuple):
    """A posterior covariance in factors: `prior` - explained explained' + uncertain uncertain'."""

    prior: Hyperparameters
    explained: np.ndarray  # By the function's values at the points.
    uncertain: np.ndarray  # From the weights of a model with inducing points; else no columns.

    def diagonal(self, X: np.ndarray) -> np.ndarray:
        prior = self.prior.amplitude + self.prior.constant + self.prior.linear * squared_norms(X)
        return prior - squared_norms(self.explained) + squared_norms(self.uncertain)

    def matrix(self, among: Pairs) -> np.ndarray:
        matrix = among.covariance(self.prior) - self.explained @ self.explained.T
        return matrix + self.uncertain @ self.uncertain.T if self.uncertain.size else matrix


class Posterior(ABC):
    """A fitted process, built on demand from a state of plain arrays.

    The state holds `points`, the `kernels` as a `(columns, 5)` table, the `likelihoods`, and the
    mean's `weights` (of the RBF at each point), `linear_weights` and `intercepts`. Factorisations
    are made when a deviation is first asked for, and cached while they fit in `cache_bytes`.
    """

    def __init__(self, state: dict[str, Any], cache_bytes: float) -> None:
        self.state = state
        self.points = Points(state["points"])
        self._free_bytes = cache_bytes
        self._cache: dict[Hashable, np.ndarray] = {}

    def cached(self, key: Hashable, build: Callable[[], np.ndarray]) -> np.ndarray:
        """Return `build()`, from an earlier call if there was room to keep it."""
        if key in self._cache:
            return self._cache[key]
        value = build()
        if value.nbytes <= self._free_bytes:
            self._free_bytes -= value.nbytes
            self._cache[key] = value
        return value

    def mean(self, X: np.ndarray, pairs: Pairs) -> np.ndarray:
        """Return the standardised mean of every column at `X`, whose `pairs` are given."""
        mean = X @ self.state["linear_weights"] + self.state["intercepts"]
        scales = self.state["kernels"][:, 1]
        sharing = [(scale, np.flatnonzero(scales == scale)) for scale in np.unique(scales)]
        weights = [self.state["weights"][:, columns] for _, columns in sharing]
        for rows in gen_batches(len(X), max(16, _BLOCK // len(self.points))):
            for (scale, columns), weight in zip(sharing, weights, strict=True):
                mean[rows, columns] += rbf(pairs.distances[rows], scale) @ weight
        return mean

    @abstractmethod
    def covariance(self, kernel: Hyperparameters, X: np.ndarray, pairs: Pairs) -> Covariance:
        """Return the covariance of the noiseless function at the rows of `X`."""

    @abstractmethod
    def held_out(
        self, X: np.ndarray, targets: np.ndarray, groups: np.ndarray, reference: Hyperparameters
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Predict training rows without their own group.

        Returns the rows' indices, the mean of every column, and the variance under `reference`.
        """


def recentre(solved: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Turn solutions for a column of ones and the targets into those for centred targets.

    `sums` are of the same columns over the rows that train. A mean taken over all rows would
    carry the held-out group's own level into its prediction.
    """
    return solved[:, 1:] - solved[:, :1] * sums[1:] / sums[0]


def squared_norms(rows: np.ndarray) -> np.ndarray:
    """Return each row's dot product with itself."""
    return np.einsum("ij,ij->i", rows, rows, dtype=np.float64)
