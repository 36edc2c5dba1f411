"""Fitting the deviations to the errors on groups that the model has not seen.

Neighbouring frames predict each other, so the likelihood understates the error on a new trial.
Each output's variance becomes its noise plus a multiple of one reference kernel's posterior
variance, which grows away from the training rows and costs one triangular solve for all outputs.
"""

from typing import NamedTuple

import numpy as np
from scipy.stats import t

from sk_egoheight._utils.quantiles import COVERAGE, Z_90
from sk_egoheight.gaussian_process._kernel import Hyperparameters
from sk_egoheight.gaussian_process._posterior import Posterior
from sk_egoheight.gaussian_process._targets import Encoding

_BLOCKS = 3  # of consecutive rows in a group. They stand in for groups when there is only one.
_MIN_SIGNAL_SHARE = 0.05  # of the squared error, so that bands widen even where it is all noise
_FLOOR_QUANTILE = 0.05  # of the held-out variances; the calibration has no evidence below it


class Calibration(NamedTuple):
    """The map from the reference kernel's variance to every output's deviation."""

    reference_column: int  # The column whose kernel is the reference.
    min_variance: float  # A lower bound on the reference variance.
    variance_factors: np.ndarray  # Of each column, on the reference variance.
    std_factors: np.ndarray  # Of each output, on its deviation.

    def variance(self, kernels: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Return every column's variance, noise included, before the `std_factors`."""
        reference = np.maximum(reference, self.min_variance)
        return kernels[:, 4] + reference[:, None] * self.variance_factors


def _median_kernel(kernels: np.ndarray) -> int:
    """Return the column whose length scale and share of noise rank nearest the middle."""
    values = np.column_stack([kernels[:, 1], kernels[:, 4] / kernels[:, 0]])
    ranks = values.argsort(axis=0).argsort(axis=0)
    return int(np.abs(ranks - (len(ranks) - 1) / 2).sum(axis=1).argmin())


def calibrate(
    posterior: Posterior,
    encoding: Encoding,
    X: np.ndarray,
    y: np.ndarray,
    targets: np.ndarray,
    groups: np.ndarray,
) -> Calibration:
    """Make the 90 % band of each output cover that share of its leave-one-group-out errors."""
    n_groups = len(np.unique(groups))
    # The errors within a block are correlated, so each block is one degree of freedom.
    widening = t.ppf((1 + COVERAGE) / 2, _BLOCKS * n_groups) / Z_90
    if n_groups == 1:
        groups = np.arange(len(X)) * _BLOCKS // len(X)
    kernels = posterior.state["kernels"]
    column = _median_kernel(kernels)
    rows, mean, variance = posterior.held_out(X, targets, groups, Hyperparameters(*kernels[column]))
    squared_error = np.mean((targets[rows] - mean) ** 2, axis=0)
    for task in encoding.tasks():
        squared_error[task] = squared_error[task].mean()
    beyond_noise = np.maximum(squared_error - kernels[:, 4], _MIN_SIGNAL_SHARE * squared_error)
    factors = beyond_noise / max(variance.mean(), 1e-12)
    # Within one group, the rows nearest the training ones are their neighbours in time. Their small
    # errors say nothing of a new row that only looks near, so its band stays at the usual width.
    floor = np.median(variance) if n_groups == 1 else np.quantile(variance, _FLOOR_QUANTILE) / 2
    unscaled = Calibration(column, max(float(floor), 0), factors, np.ones(y.shape[1]))
    predicted, deviations = encoding.decode(mean, unscaled.variance(kernels, variance))
    ratios = np.abs(encoding.wrap(y[rows] - predicted)) / np.where(deviations > 0, deviations, 1)
    quantiles = np.quantile(ratios, COVERAGE, axis=0, method="higher")
    return unscaled._replace(std_factors=widening * (quantiles / Z_90))
