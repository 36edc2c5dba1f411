"""Fitting the deviations to the errors on groups that the model has not seen.

Neighbouring frames predict each other, so the likelihood understates the error on a new trial.
Each output's variance becomes its noise plus a multiple of one guiding kernel's variance, which
tells how unfamiliar a row is and costs one triangular solve for all outputs.
"""

from typing import NamedTuple

import numpy as np
from scipy.stats import t

from sk_egoheight._utils.quantiles import COVERAGE, Z_90
from sk_egoheight.gaussian_process._kernel import Hyperparameters
from sk_egoheight.gaussian_process._posterior import Posterior
from sk_egoheight.gaussian_process._targets import Encoding

_STRETCHES = 3


class Calibration(NamedTuple):
    """The map from the guiding kernel's variance to every output's deviation."""

    guide: int  # The column whose kernel guides.
    floor: float  # On the guide's variance: no held-out row vouches for much less.
    gains: np.ndarray  # Of each column, on the guide's variance.
    factors: np.ndarray  # Of each output, on its deviation.

    def variance(self, kernels: np.ndarray, guiding: np.ndarray) -> np.ndarray:
        """Return every column's variance, noise included, before the `factors`."""
        return kernels[:, 4] + np.maximum(guiding, self.floor)[:, None] * self.gains


def _most_typical(kernels: np.ndarray) -> int:
    """Return the column whose length scale and share of noise rank nearest the middle."""
    traits = np.column_stack([kernels[:, 1], kernels[:, 4] / kernels[:, 0]])
    ranks = traits.argsort(axis=0).argsort(axis=0)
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
    widening = 1.0
    if len(np.unique(groups)) == 1:
        groups = np.arange(len(X)) * _STRETCHES // len(X)
        # The errors in a stretch move together, so their spread rests on only so many draws.
        widening = t.ppf((1 + COVERAGE) / 2, _STRETCHES) / Z_90
    kernels = posterior.state["kernels"]
    guide = _most_typical(kernels)
    rows, mean, guiding = posterior.held_out(X, targets, groups, Hyperparameters(*kernels[guide]))
    squared_error = np.mean((targets[rows] - mean) ** 2, axis=0)
    for task in encoding.tasks():
        squared_error[task] = squared_error[task].mean()
    # Even where noise explains every error, the band must widen far from the training rows.
    beyond_noise = np.maximum(squared_error - kernels[:, 4], 0.05 * squared_error)
    gains = beyond_noise / max(guiding.mean(), 1e-12)
    floor = max(float(np.quantile(guiding, 0.05)) / 2, 0)
    unscaled = Calibration(guide, floor, gains, np.ones(y.shape[1]))
    predicted, deviations = encoding.decode(mean, unscaled.variance(kernels, guiding))
    ratios = np.abs(encoding.wrap(y[rows] - predicted)) / np.where(deviations > 0, deviations, 1)
    factors = np.quantile(ratios, COVERAGE, axis=0, method="higher") / Z_90
    return unscaled._replace(factors=widening * factors)
