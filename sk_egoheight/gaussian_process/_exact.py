"""The exact Gaussian process, for up to a few thousand rows."""

from functools import cached_property, partial
from operator import attrgetter
from typing import Any

import numpy as np
from scipy.linalg import lapack

from sk_egoheight._utils.blas import serial_scipy_blas
from sk_egoheight._utils.progress import track
from sk_egoheight.gaussian_process._kernel import (
    LINEAR_RANK,
    Hyperparameters,
    Pairs,
    Points,
    cholesky,
    distinct_kernels,
    linear_basis,
    log_determinant,
    log_likelihood,
    rbf,
    solve,
    whiten,
)
from sk_egoheight.gaussian_process._newton import refine
from sk_egoheight.gaussian_process._posterior import Covariance, Posterior, recentre, squared_norms
from sk_egoheight.gaussian_process._scan import FEW_ROWS, Moments, Scan, shifted_moments

_RESTART_MARGIN = 0.2  # log likelihood; a smaller shortfall is not worth a second optimisation
_NEWTON_COST = 1 / 33  # the rank, per row, whose scan costs as much as one task's Newton steps
_MOST_TASKS = 30  # that count towards that rank, which bounds the scan's memory


def scanned_rank(n_rows: int, n_features: int, n_tasks: int) -> int:
    """Return how many directions of the linear term the scan takes in.

    It takes them all as long as that costs less than the Newton steps that each task would need.
    """
    rank = min(n_rows, n_features)
    affordable = n_rows * np.sqrt(min(n_tasks, _MOST_TASKS)) * _NEWTON_COST
    return rank if rank <= max(LINEAR_RANK, affordable) else LINEAR_RANK


class ExactFit:
    """The training rows, with their distances and dot products."""

    def __init__(self, X: np.ndarray, targets: np.ndarray) -> None:
        self._X, self._targets, self._pairs = X, targets, Points(X).compare()

    def _state(
        self, kernels: np.ndarray, weights: np.ndarray, intercepts: np.ndarray, log_dets: np.ndarray
    ) -> dict[str, Any]:
        amplitude, _, _, linear, _ = kernels.T
        data_fits = np.sum(self._targets * weights, axis=0)
        return {
            "kernels": kernels,
            "likelihoods": log_likelihood(data_fits, log_dets, len(weights)),
            "weights": weights * amplitude,
            "linear_weights": self._X.T @ weights * linear,
            "intercepts": intercepts,
            "points": self._X.copy(),
        }

    def condition(self, kernels: np.ndarray) -> dict[str, Any]:
        """Return the fitted state for a given kernel of each column."""
        weights, log_dets = np.empty_like(self._targets), np.empty(len(kernels))
        for kernel, columns in distinct_kernels(kernels):
            lower = self._pairs.factor(kernel)
            weights[:, columns] = solve(lower, self._targets[:, columns])
            log_dets[columns] = log_determinant(lower)
        return self._state(kernels, weights, weights.sum(axis=0) * kernels[:, 2], log_dets)

    @serial_scipy_blas()
    def learn(self, tasks: list[np.ndarray]) -> dict[str, Any]:
        """Return the fitted state for the most likely kernel of each task's columns."""
        X, targets, distances = self._X, self._targets, self._pairs.distances
        mean_square = squared_norms(X).mean() or 1.0
        rank = scanned_rank(len(X), X.shape[1], len(tasks))
        is_full_rank = rank == min(X.shape)
        features = X @ linear_basis(X, rank)
        columns = np.column_stack([features, np.ones(len(X)), targets])

        def moments(scale: float) -> Moments:
            return shifted_moments(rbf(distances, scale), columns, features.shape[1])

        scan = Scan(moments, distances, tasks, mean_square, len(X), support=2)
        maximise = partial(
            refine, self._pairs, mean_square=mean_square, trusted=is_full_rank and len(X) > FEW_ROWS
        )
        n_columns = targets.shape[1]
        kernels, weights = np.empty((n_columns, 5)), np.empty_like(targets)
        intercepts, log_dets = np.empty((2, n_columns))
        for index, task in track(enumerate(tasks), "Fitting outputs", len(tasks)):
            best = maximise(targets[:, task], scan.interpolated(index))
            # The spline and a truncated linear term only approximate; a grid node is exact.
            exact = scan.on_grid(index) if is_full_rank else scan.without_linear(index)
            if best.likelihood < exact.likelihood - _RESTART_MARGIN:
                best = max(best, maximise(targets[:, task], exact), key=attrgetter("likelihood"))
            kernels[task], log_dets[task] = best.kernel, best.log_det
            weights[:, task], intercepts[task] = best.weights, best.intercepts
        return self._state(kernels, weights, intercepts, log_dets)


class ExactPosterior(Posterior):
    """A process conditioned on every training row."""

    @cached_property
    def _own_pairs(self) -> Pairs:
        return self.points.compare()

    def covariance(self, kernel: Hyperparameters, X: np.ndarray, pairs: Pairs) -> Covariance:
        lower = self.cached(kernel, lambda: self._own_pairs.factor(kernel))
        return Covariance(kernel, whiten(lower, pairs.covariance(kernel)), np.empty((len(X), 0)))

    def _precision_blocks(
        self, kernel: Hyperparameters, members: list[np.ndarray]
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return the inverse Cholesky factor, and the factor of each group's block of C⁻¹."""
        root = lapack.dtrtri(self._own_pairs.factor(kernel), lower=True, overwrite_c=True)[0]
        parts = (root.T[rows, rows[0] :] for rows in members)
        return root, [cholesky(part @ part.T, 0.0) for part in parts]

    @serial_scipy_blas()
    def held_out(
        self, X: np.ndarray, targets: np.ndarray, groups: np.ndarray, reference: Hyperparameters
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        # A group's block of C⁻¹ is the inverse of its covariance given all other groups.
        members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
        mean, variance = targets.copy(), np.empty(len(X))
        for kernel, columns in distinct_kernels(self.state["kernels"]):
            root, blocks = self._precision_blocks(kernel, members)
            given = np.column_stack([np.ones(len(X)), targets[:, columns]])
            weights, sums = root.T @ (root @ given), given.sum(axis=0)
            for rows, block in zip(members, blocks, strict=True):
                centred = recentre(weights[rows], sums - given[rows].sum(axis=0))
                mean[np.ix_(rows, columns)] -= solve(block, centred)
        for rows, block in zip(members, self._precision_blocks(reference, members)[1], strict=True):
            variance[rows] = lapack.dpotri(block, lower=True)[0].diagonal() - reference.noise
        return np.arange(len(X)), mean, variance
