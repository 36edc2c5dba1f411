"""The Gaussian process through inducing points, for many rows.

The model is a Bayesian linear regression on the whitened RBF at the inducing points, the linear
features and a one. All that it needs of the training rows is the Gram matrix of those features.
Its hyperparameters maximise a variational lower bound on the marginal likelihood.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular
from sklearn.utils import gen_batches

from sk_egoheight.gaussian_process._kernel import (
    LINEAR_RANK,
    Hyperparameters,
    Pairs,
    cholesky,
    distinct_kernels,
    linear_basis,
    log_determinant,
    log_likelihood,
    profile_likelihood,
    rbf,
    rbf_rounding,
    solve,
    whiten,
)
from sk_egoheight.gaussian_process._posterior import Covariance, Posterior, recentre, squared_norms
from sk_egoheight.gaussian_process._scan import LOG_NOISE, Moments, Scan, shifted_moments

BATCH_ROWS = 2048
_JITTER = 1e-8  # of the unit diagonal, so that coinciding points still factor
_FOLDS = 5  # Each costs a factorisation per output, so whole groups are merged into this many.
_HELD_OUT_ROWS = 5000  # enough for a 90 % quantile


def _pack(matrix: np.ndarray) -> np.ndarray:
    """Return one triangle of a symmetric matrix."""
    return matrix[np.tri(len(matrix), dtype=bool)]


def _unpack(triangle: np.ndarray) -> np.ndarray:
    """Return the symmetric matrix that was packed."""
    lower = np.tri(int(np.sqrt(2 * len(triangle))), dtype=bool)
    matrix = np.empty(lower.shape)
    matrix[lower] = matrix.T[lower] = triangle
    return matrix


class InducingPosterior(Posterior):
    """A process that sees the training rows through inducing points.

    Its state also holds the `basis` of the linear features, and for each of the `length_scales`
    the features' packed Gram matrix in `grams`.
    """

    @cached_property
    def own_distances(self) -> np.ndarray:
        """The squared distances between the inducing points."""
        return self.points.compare().distances

    @property
    def n_features(self) -> int:
        """The number of weights in the regression."""
        return len(self.points) + self.state["basis"].shape[1] + 1

    def point_factor(self, scale: float) -> np.ndarray:
        """Return the Cholesky factor that whitens the RBF at the inducing points."""
        jitter = _JITTER + rbf_rounding(self.own_distances, scale)
        return cholesky(rbf(self.own_distances, scale), jitter)

    def features(
        self, X: np.ndarray, distances: np.ndarray, scale: float, point_factor: np.ndarray
    ) -> np.ndarray:
        """Return the regression's features of each row."""
        radial = whiten(point_factor, rbf(distances, scale))
        return np.column_stack([radial, X @ self.state["basis"], np.ones(len(X))])

    def gram(
        self, X: np.ndarray, targets: np.ndarray, scale: float, rows: np.ndarray
    ) -> np.ndarray:
        """Return the Gram matrix of the features and then the targets, over `rows`."""
        lower = self.point_factor(scale)
        total = np.zeros((self.n_features + targets.shape[1],) * 2)
        for part in gen_batches(len(rows), BATCH_ROWS):
            batch = rows[part]
            features = self.features(X[batch], self._distances(X, batch), scale, lower)
            columns = np.hstack([features, targets[batch]])
            total += columns.T @ columns
        return total

    def _distances(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return training rows' squared distances to the points, most of a wide pass's cost."""
        return self.cached(rows.tobytes(), lambda: self.points.compare(X[rows]).distances)

    def _prior(self, kernel: Hyperparameters) -> np.ndarray:
        """Return the prior deviation of each feature's weight."""
        counts = len(self.points), self.state["basis"].shape[1], 1
        return np.sqrt(np.repeat([kernel.amplitude, kernel.linear, kernel.constant], counts))

    def _precision_factor(self, kernel: Hyperparameters, gram: np.ndarray) -> np.ndarray:
        """Factor the posterior precision of the weights, each in units of its prior deviation."""
        prior = self._prior(kernel)
        matrix = gram[: len(prior), : len(prior)] * prior
        matrix *= prior[:, None] / kernel.noise
        return cholesky(matrix, 1 + 1e-14 * matrix.diagonal())

    def regress(
        self, kernel: Hyperparameters, gram: np.ndarray, columns: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean weights for these `columns` of `gram`, and their precision's factor."""
        prior, lower = self._prior(kernel)[:, None], self._precision_factor(kernel, gram)
        return prior * solve(lower, prior * gram[: len(prior), columns] / kernel.noise), lower

    def _covariance(
        self, kernel: Hyperparameters, features: np.ndarray, lower: np.ndarray
    ) -> Covariance:
        """Add the RBF that the points leave unexplained to the uncertainty of the weights."""
        explained = np.sqrt(kernel.amplitude) * features[:, : len(self.points)]
        uncertain = whiten(lower, features * self._prior(kernel))
        return Covariance(kernel._replace(constant=0, linear=0), explained, uncertain)

    def covariance(self, kernel: Hyperparameters, X: np.ndarray, pairs: Pairs) -> Covariance:
        scale = kernel.length_scale
        packed = self.state["grams"][self.state["length_scales"].searchsorted(scale)]
        point_factor = self.cached(scale, lambda: self.point_factor(scale))
        lower = self.cached(kernel, lambda: self._precision_factor(kernel, _unpack(packed)))
        features = self.features(X, pairs.distances, scale, point_factor)
        return self._covariance(kernel, features, lower)

    def held_out(
        self, X: np.ndarray, targets: np.ndarray, groups: np.ndarray, reference: Hyperparameters
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        from sklearn.model_selection import GroupKFold  # Slow to import, and only fits.

        splitter = GroupKFold(min(_FOLDS, len(np.unique(groups))))
        folds = [rows for _, rows in splitter.split(X, groups=groups)]
        checked = [rows[:: -(-len(X) // _HELD_OUT_ROWS)] for rows in folds]
        mean, variance = np.empty_like(targets), np.empty(len(X))
        for scale in self.state["length_scales"]:
            parts = [self.gram(X, targets, scale, rows) for rows in folds]
            total, point_factor = sum(parts), self.point_factor(scale)
            for part, rows in zip(parts, checked, strict=True):
                rest = total - part
                features = self.features(X[rows], self._distances(X, rows), scale, point_factor)
                for kernel, columns in distinct_kernels(self.state["kernels"], scale):
                    given = self.n_features + np.r_[-1, columns]  # The ones, then the targets.
                    weights, lower = self.regress(kernel, rest, given)
                    weights[-1, 0] -= 1  # So that the mean, once taken out, is put back.
                    centred = recentre(weights, rest[given[0], given])
                    mean[np.ix_(rows, columns)] = features @ centred
                    if kernel == reference:
                        variance[rows] = self._covariance(kernel, features, lower).diagonal(X[rows])
        rows = np.concatenate(checked)
        return rows, mean[rows], variance[rows]


class InducingFit:
    """The training rows, summarised in one Gram matrix for each length scale that is tried."""

    def __init__(
        self,
        X: np.ndarray,
        targets: np.ndarray,
        n_points: int,
        cache_bytes: float,
        random_state: np.random.RandomState,
    ) -> None:
        # One row from each of equal blocks, as neighbouring frames are alike.
        edges = np.arange(n_points + 1) * len(X) // n_points
        points = X[random_state.randint(edges[:-1], edges[1:])]
        basis = linear_basis(points, LINEAR_RANK)
        self._model = InducingPosterior({"points": points, "basis": basis}, cache_bytes)
        self._X, self._targets, self._n_points = X, targets, n_points
        self._packed: dict[float, np.ndarray] = {}

    def _gram(self, scale: float) -> np.ndarray:
        if scale not in self._packed:
            rows = np.arange(len(self._X))
            self._packed[scale] = _pack(self._model.gram(self._X, self._targets, scale, rows))
        return _unpack(self._packed[scale])

    def _penalty(self, gram: np.ndarray, noise_ratio: Any) -> Any:
        """Bound what the low-rank approximation leaves out of the log determinant."""
        unexplained = max(1 - gram.diagonal()[: self._n_points].sum() / len(self._X), 0)
        return len(self._X) * np.log1p(unexplained / noise_ratio)

    def _moments(self, scale: float) -> Moments:
        """Return the moments under the low-rank RBF matrix, by Woodbury's identity."""
        gram, size, noise = self._gram(scale), self._n_points, np.exp(LOG_NOISE)
        end = self._model.n_features
        inner = shifted_moments(gram[:size, :size].copy(), gram[:size, size:], end - size - 1)
        return Moments(
            (gram[size:end, size:] - inner.products) / noise[:, None, None],
            (gram.diagonal()[size:] - inner.squares) / noise[:, None],
            inner.log_det + (len(self._X) - size) * LOG_NOISE + self._penalty(gram, noise),
        )

    def _complete(self, base: Hyperparameters, task: np.ndarray) -> Hyperparameters:
        """Give a kernel of unit amplitude and no constant the best values of both."""
        gram, size = self._gram(base.length_scale), self._model.n_features
        columns = np.r_[size - 1, size + task]  # The ones, then the targets.
        weights, _ = self._model.regress(base, gram, columns)
        residual = (gram[np.ix_(columns, columns)] - gram[columns, :size] @ weights) / base.noise
        total, data_fit = np.maximum([residual[0, 0], residual.diagonal()[1:].mean()], 1e-12)
        offset_fit = min(np.mean(residual[0, 1:] ** 2) / total, data_fit)
        _, scale, shrinkage = profile_likelihood(data_fit, offset_fit, 0.0, len(self._X))
        return base.completed(float(scale), float(shrinkage), total)

    def learn(self, tasks: list[np.ndarray]) -> dict[str, Any]:
        """Return the fitted state for the kernel that maximises each task's bound."""
        mean_square = squared_norms(self._X).mean() or 1.0
        scan = Scan(self._moments, self._model.own_distances, tasks, mean_square, len(self._X), 1)
        kernels = np.empty((self._targets.shape[1], 5))
        # Each length scale costs a pass over the rows, so outputs keep to those of the grid.
        for index, task in enumerate(tasks):
            kernels[task] = self._complete(scan.on_grid(index).kernel, task)
        return self.condition(kernels)

    def condition(self, kernels: np.ndarray) -> dict[str, Any]:
        """Return the fitted state for a given kernel of each column."""
        size, n_points, n_rows = self._model.n_features, self._n_points, len(self._X)
        weights, likelihoods = np.empty((size, len(kernels))), np.empty(len(kernels))
        scales, grams = np.unique(kernels[:, 1]), []
        for scale in scales:
            gram, point_factor = self._gram(scale), self._model.point_factor(scale)
            del self._packed[scale]
            grams.append(_pack(gram[:size, :size]))
            for kernel, columns in distinct_kernels(kernels, scale):
                found, lower = self._model.regress(kernel, gram, size + columns)
                explained = np.sum(gram[:size, size + columns] * found, axis=0)
                data_fit = (gram.diagonal()[size + columns] - explained) / kernel.noise
                log_det = log_determinant(lower) + n_rows * np.log(kernel.noise)
                log_det += self._penalty(gram, kernel.noise / kernel.amplitude)
                likelihoods[columns] = log_likelihood(data_fit, log_det, n_rows)
                found[:n_points] = solve_triangular(point_factor, found[:n_points], "T", lower=True)
                weights[:, columns] = found
        return self._model.state | {
            "kernels": kernels,
            "likelihoods": likelihoods,
            "weights": weights[:n_points],
            "linear_weights": self._model.state["basis"] @ weights[n_points:-1],
            "intercepts": weights[-1],
            "length_scales": scales,
            "grams": grams,
        }
