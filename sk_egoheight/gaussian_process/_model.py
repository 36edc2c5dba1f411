"""Fitting and predicting in the targets' own units, over either kind of posterior."""

from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from sk_egoheight.gaussian_process._calibration import Calibration, calibrate
from sk_egoheight.gaussian_process._exact import ExactFit, ExactPosterior
from sk_egoheight.gaussian_process._inducing import InducingFit, InducingPosterior
from sk_egoheight.gaussian_process._inputs import blank_rows, distinct_rows
from sk_egoheight.gaussian_process._kernel import (
    Hyperparameters,
    Pairs,
    Points,
    cholesky,
    distinct_kernels,
)
from sk_egoheight.gaussian_process._memory import CACHE_SHARE, plan
from sk_egoheight.gaussian_process._posterior import squared_norms
from sk_egoheight.gaussian_process._targets import MAX_STD_DEGREES, Encoding, encode

# Reported for an output that never varies, whose kernel has no effect.
_UNUSED_KERNEL = Hyperparameters(1.0, 1.0, 0.0, 0.0, 1.0)
# Matrices of the size rows x points that a prediction holds at once.
_LIVE_MATRICES = 6
_LARGEST_BATCH_BYTES = 4e8  # or a quarter of the allowed memory; a larger batch is no quicker
_MEAN_BATCH_ROWS = 512  # Means need no triangular solve, so they gain nothing from more.


def fit_model(
    X: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray | None,
    fixed: np.ndarray | None,
    *,
    angular: bool,
    shared: bool,
    skip_blank: bool,
    n_inducing: int | str | None,
    max_memory_mb: float,
    random_state: np.random.RandomState,
) -> dict[str, Any]:
    """Return the plain state from which a `Model` is built."""
    # The likelihood would take a copied row as proof that there is no noise.
    rows = distinct_rows(X, y) if fixed is None else np.arange(len(X))
    rows = rows[~blank_rows(X, skip_blank)[rows]]
    if len(rows) < 2:
        raise ValueError(
            f"Only {len(rows)} of the {len(X)} rows can be used, and a fit needs 2. The others "
            "are copies, or are all zero, as when no person was found in the frame."
        )
    if len(rows) < len(X):
        X, y, groups = X[rows], y[rows], None if groups is None else groups[rows]
    encoding, targets = encode(y, angular)
    n_columns = targets.shape[1]
    n_points, megabytes = plan((len(X), X.shape[1], n_columns), n_inducing, max_memory_mb)
    if fixed is None and not n_columns:
        fixed = np.tile(_UNUSED_KERNEL, (y.shape[1], 1))
    fit = (
        ExactFit(X, targets)
        if n_points is None
        else InducingFit(X, targets, n_points, CACHE_SHARE * max_memory_mb * 1e6, random_state)
    )
    tasks = [np.arange(n_columns)] if shared else encoding.tasks()
    posterior = fit.learn(tasks) if fixed is None else fit.condition(fixed[encoding.output_indices])
    del fit  # Calibration needs the room.
    state = {
        "encoding": encoding._asdict(),
        "posterior": posterior,
        "calibration": None,
        "skip_blank": skip_blank,
        "n_inducing": n_points,
        "memory_estimate_mb": megabytes,
    }
    if groups is not None and n_columns:
        plain = Model(state, max_memory_mb).posterior
        state["calibration"] = calibrate(plain, encoding, X, y, targets, groups)._asdict()
    return state


def _square_root(covariance: np.ndarray, noise: float) -> np.ndarray:
    """Return a matrix whose product with its transpose is `covariance` plus `noise`."""
    try:
        return cholesky(covariance.copy(), noise)
    except np.linalg.LinAlgError:  # Far from the training rows, rounding can outweigh the noise.
        eigenvalues, eigenvectors = np.linalg.eigh(covariance)
        return eigenvectors * np.sqrt(np.maximum(eigenvalues, 0) + noise)


class Model:
    """A fitted regressor's arrays, with the factorisations that it has needed so far."""

    def __init__(self, state: dict[str, Any], max_memory_mb: float) -> None:
        kind = ExactPosterior if state["n_inducing"] is None else InducingPosterior
        self.max_bytes = max_memory_mb * 1e6
        self.posterior = kind(state["posterior"], CACHE_SHARE * self.max_bytes)
        self.kernels = state["posterior"]["kernels"]
        self.skip_blank = state["skip_blank"]
        self.encoding = Encoding(**state["encoding"])
        self.calibration = state["calibration"] and Calibration(**state["calibration"])

    def summary(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Return the hyperparameters and the log marginal likelihood of each output."""
        outputs, n_outputs = self.encoding.output_indices, len(self.encoding.scales)
        table, likelihoods = np.tile(_UNUSED_KERNEL, (n_outputs, 1)), np.zeros(n_outputs)
        table[outputs] = self.kernels
        np.add.at(likelihoods, outputs, self.posterior.state["likelihoods"])
        return dict(zip(Hyperparameters._fields, table.T.copy(), strict=True)), likelihoods

    def _variance(self, X: np.ndarray, pairs: Pairs) -> np.ndarray:
        if self.calibration:
            reference = Hyperparameters(*self.kernels[self.calibration.reference_column])
            variance = self.posterior.covariance(reference, X, pairs).diagonal(X)
            return self.calibration.variance(self.kernels, variance)
        variance = np.empty((len(X), len(self.kernels)))
        for kernel, columns in distinct_kernels(self.kernels):
            noiseless = np.maximum(self.posterior.covariance(kernel, X, pairs).diagonal(X), 0)
            variance[:, columns] = noiseless[:, None] + kernel.noise
        return variance

    def predict(self, X: np.ndarray, return_std: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return `(rows, outputs)` means, and deviations that are valid if `return_std`."""
        values, deviations = np.empty((2, len(X), len(self.encoding.scales)))
        row_bytes = 8 * (_LIVE_MATRICES * len(self.posterior.points) + 2 * X.shape[1])
        batch_rows = max(1, int(min(self.max_bytes / 4, _LARGEST_BATCH_BYTES) // row_bytes))
        batch_rows = batch_rows if return_std else min(batch_rows, _MEAN_BATCH_ROWS)
        for rows in gen_batches(len(X), batch_rows):
            pairs = self.posterior.points.compare(X[rows])
            mean = self.posterior.mean(X[rows], pairs)
            variance = self._variance(X[rows], pairs) if return_std else np.zeros_like(mean)
            values[rows], deviations[rows] = self._decode(X[rows], mean, variance)
        return values, deviations

    def _decode(
        self, X: np.ndarray, mean: np.ndarray, variance: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        values, deviations = self.encoding.decode(mean, variance)
        if self.calibration:
            deviations *= self.calibration.std_factors
        blank = blank_rows(X, self.skip_blank)
        values[blank] = deviations[blank] = np.nan
        if self.encoding.angular:
            np.minimum(deviations, MAX_STD_DEGREES, out=deviations)
        return values, deviations

    def sample(
        self, X: np.ndarray, n_samples: int, random_state: np.random.RandomState
    ) -> np.ndarray:
        """Return `(rows, outputs, n_samples)` draws, correlated as each output's kernel says."""
        needed = 8 * _LIVE_MATRICES * len(X) * (len(X) + len(self.posterior.points))
        if needed > self.max_bytes:
            raise ValueError(
                f"Drawing {len(X):,} rows jointly needs about {needed / 1e6:,.0f} MB, more than "
                "max_memory_mb. Pass fewer rows at a time."
            )
        draws = random_state.standard_normal((len(X), len(self.encoding.scales), n_samples))
        pairs, among = self.posterior.points.compare(X), Points(X).compare()
        variance = np.empty((len(X), len(self.kernels)))
        for kernel, columns in distinct_kernels(self.kernels):
            covariance = self.posterior.covariance(kernel, X, pairs).matrix(among)
            root = _square_root(covariance, kernel.noise)
            variance[:, columns] = squared_norms(root)[:, None]
            root /= np.sqrt(variance[:, columns[:1]])
            for output in np.unique(self.encoding.output_indices[columns]):
                draws[:, output] = root @ draws[:, output]
        if self.calibration:
            variance = self._variance(X, pairs)
        values, deviations = self._decode(X, self.posterior.mean(X, pairs), variance)
        return self.encoding.wrap(values[..., None] + deviations[..., None] * draws)
