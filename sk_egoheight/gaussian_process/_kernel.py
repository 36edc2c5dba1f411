"""The covariance function (RBF + constant + linear + noise) and its likelihood."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack
from sklearn.utils.extmath import randomized_svd

from sk_egoheight._utils.blas import serial_scipy_blas

# A linear term of more directions than this is too costly to handle as a low-rank update.
LINEAR_RANK = 128
# Multiplications, about 30 ms: on a busy machine a second thread can take that long to start.
_MIN_THREADED_FLOPS = 1e9


class Hyperparameters(NamedTuple):
    """One output's kernel. All but the length scale are variances of the standardised target."""

    amplitude: float
    length_scale: float
    constant: float
    linear: float
    noise: float

    def completed(self, scale: float, shrinkage: float, ones_fit: float) -> "Hyperparameters":
        """Apply what `profile_likelihood` found to a kernel B. `ones_fit` is 1'B⁻¹1."""
        unscaled = self._replace(constant=(1 / shrinkage - 1) / ones_fit)
        amplitude, _, constant, linear, noise = (scale * value for value in unscaled)
        return Hyperparameters(amplitude, self.length_scale, constant, linear, noise)


def distinct_kernels(
    table: np.ndarray, length_scale: float | None = None
) -> Iterator[tuple[Hyperparameters, np.ndarray]]:
    """Yield each different row of a `(columns, 5)` table, with the columns that use it."""
    for row in np.unique(table, axis=0):
        if length_scale in (None, row[1]):
            yield Hyperparameters(*row.tolist()), np.flatnonzero((table == row).all(axis=1))


class Points:
    """The rows on which a model's basis functions are centred."""

    def __init__(self, rows: np.ndarray) -> None:
        # Centring keeps the distances accurate for features far from zero.
        self._centre = rows.mean(axis=0, dtype=np.float64)
        self._centred = rows - self._centre
        self._norms = np.einsum("ij,ij->i", self._centred, self._centred)

    def __len__(self) -> int:
        return len(self._centred)

    def compare(self, X: np.ndarray | None = None) -> "Pairs":
        """Pair each row of `X` (by default, each point) with every point."""
        centred = self._centred if X is None else X - self._centre
        products = centred @ self._centred.T
        distances = -2 * products
        distances += self._norms
        distances += np.einsum("ij,ij->i", centred, centred)[:, None]
        np.maximum(distances, 0, out=distances)
        if X is None:
            np.fill_diagonal(distances, 0)
        products += self._centred @ self._centre + self._centre @ self._centre
        products += (centred @ self._centre)[:, None]
        return Pairs(distances, products)


class Pairs(NamedTuple):
    """Squared distances and dot products: all that the kernel needs of two sets of rows."""

    distances: np.ndarray
    products: np.ndarray

    @serial_scipy_blas()
    def covariance(self, kernel: Hyperparameters) -> np.ndarray:
        """Return the kernel's value for every pair, without the noise."""
        matrix = rbf(self.distances, kernel.length_scale)
        if kernel.amplitude != 1:
            matrix *= kernel.amplitude
        if kernel.constant:
            matrix += kernel.constant
        total = blas.daxpy(self.products.ravel(), matrix.ravel(), a=kernel.linear)
        return total.reshape(matrix.shape)

    def factor(self, kernel: Hyperparameters) -> np.ndarray:
        """Return the lower Cholesky factor of the covariance of noisy targets."""
        return cholesky(self.covariance(kernel), kernel.noise)


def rbf(distances: np.ndarray, length_scale: float) -> np.ndarray:
    """Return the radial basis function of squared distances."""
    exponents = distances * (-0.5 / length_scale**2)
    # Smaller values would become subnormal numbers, on which arithmetic is many times slower.
    np.maximum(exponents, -80, out=exponents)
    return np.exp(exponents, out=exponents)


def rbf_rounding(distances: np.ndarray, length_scale: float) -> float:
    """Return a jitter that outweighs the rounding errors of `distances` in their RBF."""
    stride = len(distances) // 16 + 1
    return 1e-13 * float(np.median(distances[::stride, ::stride])) / length_scale**2


@serial_scipy_blas()
def cholesky(matrix: np.ndarray, diagonal: float | np.ndarray) -> np.ndarray:
    """Overwrite a symmetric matrix with the lower factor of itself plus `diagonal`."""
    matrix[np.diag_indices_from(matrix)] += diagonal
    lower, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError(
            "The kernel matrix is singular: some rows repeat, or nearly so, and the noise is too "
            "small to tell them apart. Raise hyperparameters['noise'], or let it be learned."
        )
    return lower


@serial_scipy_blas()
def solve(lower: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Apply the inverse of a matrix, given its lower Cholesky factor."""
    return lapack.dpotrs(lower, columns, lower=True)[0]


def whiten(lower: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Overwrite each row with its solution by a lower Cholesky factor."""
    with nullcontext() if lower.size * len(rows) > _MIN_THREADED_FLOPS else serial_scipy_blas():
        return blas.dtrsm(1.0, lower, rows.T, lower=True, overwrite_b=True).T


def log_determinant(lower: np.ndarray) -> float:
    """Return the log determinant of a matrix, given its Cholesky factor."""
    return 2 * float(np.log(lower.diagonal()).sum())


@serial_scipy_blas()
def linear_basis(X: np.ndarray, rank: int) -> np.ndarray:
    """Return orthonormal columns that span the rows of `X`, or their `rank` main directions."""
    if X.shape[1] <= rank:
        return np.eye(X.shape[1])
    X = np.asarray(X, dtype=float)
    return randomized_svd(X, min(rank, len(X)), n_iter=2, random_state=0)[2].T


def log_likelihood(data_fit: np.ndarray, log_det: float | np.ndarray, n_rows: int) -> np.ndarray:
    """Return the log marginal likelihood, from y'C⁻¹y and log |C|."""
    return -0.5 * (data_fit + log_det + n_rows * np.log(2 * np.pi))


def profile_likelihood(
    data_fit: np.ndarray, offset_fit: np.ndarray, log_det: float | np.ndarray, n_rows: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Maximise the likelihood of C = scale (B + constant 11') over both, in closed form.

    Takes y'B⁻¹y as `data_fit`, the part of it that an offset explains, (1'B⁻¹y)² / 1'B⁻¹1, and
    log |B|. Returns the likelihood, the scale, and the shrinkage 1 / (1 + constant 1'B⁻¹1).
    """
    rest = np.maximum(data_fit - offset_fit, 1e-10 * data_fit)
    shrinkage = rest / np.maximum((n_rows - 1) * offset_fit, rest)
    scale = (rest + shrinkage * offset_fit) / n_rows
    log_det = log_det + n_rows * np.log(scale) - np.log(shrinkage)
    return log_likelihood(np.array(n_rows), log_det, n_rows), scale, shrinkage
