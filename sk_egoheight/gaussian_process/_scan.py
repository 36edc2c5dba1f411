"""Searching the likelihood of every output at once, on a grid.

For one length scale, one reduction of the RBF matrix to tridiagonal form serves every noise level
and every output, and the linear term is a low-rank update of it. The amplitude and the constant
have closed forms. That fills a table over length scale, noise and linear weight, whose spline
gives each output's optimum between the grid points.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.interpolate import NdBSpline, make_interp_spline
from scipy.linalg import lapack
from scipy.optimize import minimize

from sk_egoheight._utils.blas import serial_scipy_blas
from sk_egoheight.gaussian_process._kernel import Hyperparameters, profile_likelihood

# Logarithms of noise / amplitude, and of the linear term's mean variance / noise.
LOG_NOISE = np.arange(-23.0, 11.0)
LOG_LINEAR = np.arange(-14.0, 24.0)
# Length scales are the median distance times a whole power of this.
_SCALE_STEP = np.sqrt(2)
_STEP_LIMITS = -28, 16  # powers, from 1/16384 of the median to 256 times it
# The first steps are dense up to 4 times the median distance, and sparse from there to 64 times.
_LAST_DENSE_STEP, _LAST_STEP = 4, 12
_SAMPLED_ROWS = 200  # or up to twice as many, whose distances set the range of length scales
# The RBF is nearly the identity at this share of the distance between nearest neighbours.
_IDENTITY_SHARE = 1 / 3
_NEAREST_SHARE = 3e-4  # of the median distance; nearer rows are copies as far as the range goes
# Log likelihood, fixed and per row, by which the grid may understate a peak: before the peak's
# neighbouring steps are added, and after.
_COARSE_MARGIN, _FINE_MARGIN = (5, 0.02), (3, 0.003)
_MOST_MODES = 3  # that are followed between the grid points, at one optimisation each
_FLAT = 0.1  # log likelihood; a smaller rise is a plateau, not a peak
# With so few rows the likelihood has many shallow modes, and a thorough search is cheap.
FEW_ROWS = 400
# A longer scale needs a larger amplitude, so the likelihood's ridge falls this far in log noise
# with each step. Interpolating along the ridge is several times as accurate as across it.
_RIDGE_SLOPE = 0.85
_DEGREE = 5  # of the splines; the likelihood is smooth in the logarithms
_FINE = 0.125  # The spacing, in logarithms, at which a spline is searched for its peak.
_BY_NOISE, _BY_LINEAR = (
    make_interp_spline(nodes, np.eye(len(nodes)), k=_DEGREE) for nodes in (LOG_NOISE, LOG_LINEAR)
)
_NOISES, _LINEARS = (np.arange(nodes[0], nodes[-1], _FINE) for nodes in (LOG_NOISE, LOG_LINEAR))
_FINE_NOISE, _FINE_LINEAR = _BY_NOISE(_NOISES), _BY_LINEAR(_LINEARS)


class Moments(NamedTuple):
    """Products under the inverse of RBF + noise, for each noise level on axis 0.

    The columns are the linear features, then a column of ones, then the targets.
    """

    products: np.ndarray  # Of the features and the ones, with every column.
    squares: np.ndarray  # Of each column with itself.
    log_det: np.ndarray


class Candidate(NamedTuple):
    """A kernel of unit amplitude and no constant, and the likelihood expected of it."""

    likelihood: float
    kernel: Hyperparameters


@serial_scipy_blas()
def shifted_moments(matrix: np.ndarray, columns: np.ndarray, n_features: int) -> Moments:
    """Return the moments of `columns` under a symmetric `matrix`, which is overwritten."""
    from sk_egoheight.gaussian_process._tridiagonal import eliminate

    size = len(matrix)
    # The work arrays have the sizes at which LAPACK uses its blocked algorithms.
    reflectors, diagonal, offdiag, scales, _ = lapack.dsytrd(
        matrix.T, lower=True, lwork=32 * size, overwrite_a=True
    )
    rotated = columns.copy(order="C")
    work = 64 * (columns.shape[1] + 65)
    rotated[1:] = lapack.dormqr("L", "T", reflectors[1:, :-1], scales, columns[1:], work)[0]
    padded = np.zeros((size + 1, columns.shape[1]))
    solved = padded[1:]
    levels = []
    for noise in np.exp(LOG_NOISE):
        while np.isnan(log_det := eliminate(diagonal, offdiag, noise, rotated, padded)):
            noise *= np.e
        products = solved[:, : n_features + 1].T @ solved
        levels.append((products, np.einsum("ij,ij->j", solved, solved), log_det))
    return Moments(*map(np.array, zip(*levels, strict=True)))


def _likelihood_table(
    moments: Moments, tasks: list[np.ndarray], mean_square: float, n_rows: int
) -> np.ndarray:
    """Return the mean likelihood of each task's columns, as `(tasks, noise, linear)`."""
    rank = moments.products.shape[1] - 1
    eigenvalues, eigenvectors = np.linalg.eigh(moments.products[:, :rank, :rank])
    projected = eigenvectors.transpose(0, 2, 1) @ moments.products[:, :rank, rank:]
    linear = np.exp(LOG_NOISE[:, None] + LOG_LINEAR)[..., None] / mean_square
    gains = linear * np.maximum(eigenvalues, 0)[:, None]
    shrunk = linear / (1 + gains)
    log_det = moments.log_det[:, None] + np.log1p(gains).sum(axis=2)
    # The floors keep sums of squares positive where the subtraction leaves only rounding.
    plain = np.maximum(moments.squares[:, None, rank:], 1e-100)
    squares = np.maximum(plain - shrunk @ projected**2, 1e-14 * plain)
    with_ones = moments.products[:, None, rank, rank:] - shrunk @ (projected * projected[..., :1])
    data_fits = squares[..., 1:]
    offset_fits = np.minimum(with_ones[..., 1:] ** 2 / squares[..., :1], data_fits)
    fits = (data_fits, offset_fits)
    data_fit, offset_fit = (np.array([fit[..., t].mean(axis=2) for t in tasks]) for fit in fits)
    return profile_likelihood(data_fit, offset_fit, log_det, n_rows)[0]


def _along_ridge(log_noise: np.ndarray, steps: float) -> np.ndarray:
    return np.clip(log_noise - _RIDGE_SLOPE * steps, LOG_NOISE[0], LOG_NOISE[-1])


def _peaks(tables: np.ndarray) -> np.ndarray:
    """Return each task's best likelihood, log noise and log linear weight at one length scale."""
    peaks = []
    for table in tables:
        fine = _FINE_NOISE @ table @ _FINE_LINEAR.T
        noise, linear = np.unravel_index(fine.argmax(), fine.shape)
        peaks.append((fine[noise, linear], _NOISES[noise], _LINEARS[linear]))
    return np.array(peaks)


def _first_steps(distances: np.ndarray, n_rows: int) -> tuple[float, list[int]]:
    """Return the median distance, and steps from a near-identity kernel to a flat one."""
    sample = distances[:: max(1, len(distances) // _SAMPLED_ROWS)]
    apart = sample > 1e-12 * sample.max()  # Less is the rounding of a zero.
    if not apart.any():
        return 1.0, [0, 1]
    median = np.sqrt(np.median(sample[apart]))
    nearest = np.sqrt(np.where(apart, sample, sample.max()).min(axis=1))
    shares = (
        np.clip(np.quantile(nearest, [0.01, 0.5]) / median, _NEAREST_SHARE, 1) * _IDENTITY_SHARE
    )
    closest, typical = (2 * round(np.log(share) / np.log(_SCALE_STEP) / 2) for share in shares)
    stride = 1 if n_rows <= FEW_ROWS else 2
    shorter = range(typical - 2 * stride, closest - 1, -2 * stride)
    longer = range(_LAST_STEP, _LAST_DENSE_STEP, -2 * stride)
    return median, [*range(typical, _LAST_DENSE_STEP + 1, stride), *shorter, *longer]


def _steps_to_add(steps: list[int], profiles: np.ndarray, margin: float, n_gaps: int) -> set[int]:
    """Halve the `n_gaps` gaps on each side of every peak that may turn out to be a task's best.

    A peak at either end extends the range instead, up to its limits.
    """
    padded = np.pad(profiles, ((1, 1), (0, 0)), mode="edge")
    higher, lower = np.maximum(padded[:-2], padded[2:]), np.minimum(padded[:-2], padded[2:])
    promising = (profiles >= higher) & (profiles > lower + _FLAT)
    promising &= profiles > profiles.max(axis=0) - margin
    wanted = np.flatnonzero(promising.any(axis=1))
    gaps = np.clip(wanted[:, None] + np.arange(-n_gaps, n_gaps), 0, len(steps) - 2).ravel()
    added = {(steps[gap] + steps[gap + 1]) // 2 for gap in gaps}
    if 0 in wanted:
        added.add(max(steps[0] - 2, _STEP_LIMITS[0]))
    if len(steps) - 1 in wanted:
        added.add(min(steps[-1] + 2, _STEP_LIMITS[1]))
    return added - set(steps)


def _spline(axes: list[np.ndarray], table: np.ndarray) -> NdBSpline:
    knots, degrees = [], []
    for axis, nodes in enumerate(axes):
        spline = make_interp_spline(nodes, table, k=min(_DEGREE, len(nodes) - 1), axis=axis)
        table = np.moveaxis(spline.c, 0, axis)
        knots.append(spline.t)
        degrees.append(spline.k)
    return NdBSpline(tuple(knots), table, tuple(degrees))


class Scan:
    """The likelihood of each task (a set of target columns that share a kernel) on the grid.

    `moments_at` takes a length scale, `distances` are squared ones between typical rows, and
    `mean_square` is a row's mean squared norm. Length scales are added until every peak has
    `support` adjacent ones on each side.
    """

    def __init__(
        self,
        moments_at: Callable[[float], Moments],
        distances: np.ndarray,
        tasks: list[np.ndarray],
        mean_square: float,
        n_rows: int,
        support: int,
    ) -> None:
        self._median, pending = _first_steps(distances, n_rows)
        self._mean_square, self._n_rows = mean_square, n_rows
        self._tables, self._peaks = {}, {}
        margin = _COARSE_MARGIN[0] + _COARSE_MARGIN[1] * n_rows
        while pending:
            for step in pending:
                moments = moments_at(self._length_scale(step))
                self._tables[step] = _likelihood_table(moments, tasks, mean_square, n_rows)
                self._peaks[step] = _peaks(self._tables[step])
            self._steps = sorted(self._tables)
            self._profiles = np.array([self._peaks[step][:, 0] for step in self._steps])
            # First refine every peak that a coarse grid may understate, then only the best.
            pending = sorted(
                _steps_to_add(self._steps, self._profiles, margin, n_gaps=1)
                or _steps_to_add(self._steps, self._profiles, margin=_FLAT, n_gaps=support)
            )

    def _length_scale(self, step: float) -> float:
        return float(self._median * _SCALE_STEP**step)

    def _candidate(
        self, step: float, likelihood: float, log_noise: float, log_linear: float
    ) -> Candidate:
        noise, linear = math.exp(log_noise), math.exp(log_noise + log_linear) / self._mean_square
        return Candidate(likelihood, Hyperparameters(1, self._length_scale(step), 0, linear, noise))

    def on_grid(self, task: int) -> Candidate:
        """Return the task's best kernel among the length scales that were evaluated."""
        step = self._steps[self._profiles[:, task].argmax()]
        return self._candidate(step, *self._peaks[step][task])

    def without_linear(self, task: int) -> Candidate:
        """Return the task's best kernel on the grid with the least linear weight."""
        table = np.array([self._tables[step][task, :, 0] for step in self._steps]) @ _FINE_NOISE.T
        node, noise = np.unravel_index(table.argmax(), table.shape)
        log_noise = float(_NOISES[noise])
        return self._candidate(self._steps[node], table.max(), log_noise, LOG_LINEAR[0])

    def interpolated(self, task: int) -> Candidate:
        """Return the task's best kernel according to the spline through its table."""
        profile = self._profiles[:, task]
        # A close second may belong to another mode, whose maximum lies between the grid points.
        close = profile.max() - (_FINE_MARGIN[0] + _FINE_MARGIN[1] * self._n_rows)
        nodes = [node for node in np.argsort(-profile)[:_MOST_MODES] if profile[node] > close]
        return max(self._maximise(task, node) for node in nodes)

    def _maximise(self, task: int, node: int) -> Candidate:
        steps, origin = self._steps, self._steps[node]
        sheared = [
            _BY_NOISE(_along_ridge(LOG_NOISE, step - origin)) @ self._tables[step][task]
            for step in steps
        ]
        loss = _spline([np.array(steps, dtype=float), LOG_NOISE, LOG_LINEAR], -np.array(sheared))
        neighbours = steps[max(node - 1, 0)], steps[min(node + 1, len(steps) - 1)]
        result = minimize(
            lambda point: float(loss(point)),
            [origin, *self._peaks[origin][task, 1:]],
            jac=lambda point: np.array([loss(point, nu=order) for order in np.eye(3, dtype=int)]),
            bounds=[neighbours, LOG_NOISE[[0, -1]], LOG_LINEAR[[0, -1]]],
            method="L-BFGS-B",
            options={"ftol": 1e-8, "gtol": 1e-2},
        )
        step, log_noise, log_linear = result.x
        log_noise = float(_along_ridge(log_noise, step - origin))
        return self._candidate(step, -result.fun, log_noise, log_linear)
