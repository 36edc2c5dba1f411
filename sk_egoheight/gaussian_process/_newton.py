"""Checking a scanned kernel against the exact likelihood, and refining it by Newton steps."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack
from scipy.optimize import lsq_linear

from sk_egoheight.gaussian_process._kernel import (
    Hyperparameters,
    Pairs,
    log_determinant,
    profile_likelihood,
    rbf,
    rbf_rounding,
    solve,
)
from sk_egoheight.gaussian_process._scan import LOG_LINEAR, LOG_NOISE, Candidate

_AGREEMENT = 0.4  # log likelihood per column, within which the scan's value counts as confirmed
_CONVERGED = 0.02  # log likelihood per column; a smaller gain changes no prediction visibly
_MAX_STEPS = 40
# The trust region: amplitude and length scale move in logarithms, by up to e² and a factor of 2.
# The linear weight and the noise move in proportion, so that they can nearly vanish in one step.
_MIN_STEP = np.array([-2, -0.7, -0.99, -0.95])


class Iterate(NamedTuple):
    """A kernel of unit amplitude and no constant, completed with the best values of both."""

    base: Hyperparameters
    kernel: Hyperparameters
    likelihood: float
    weights: np.ndarray
    intercepts: np.ndarray
    log_det: float
    lower: np.ndarray  # The Cholesky factor for `base`.
    downdate: np.ndarray  # The constant subtracts this vector's outer product from the inverse.


def _evaluate(pairs: Pairs, targets: np.ndarray, base: Hyperparameters) -> Iterate:
    n_rows = len(targets)
    jitter = rbf_rounding(pairs.distances, base.length_scale)
    base = base._replace(noise=max(base.noise, jitter))
    try:
        lower = pairs.factor(base)
    except np.linalg.LinAlgError:  # Far outliers make the rounding errors larger still.
        return _evaluate(pairs, targets, base._replace(noise=10 * base.noise))
    solved = solve(lower, np.column_stack([np.ones(n_rows), targets]))
    ones, weights = solved[:, 0], solved[:, 1:]
    total, sums = ones.sum(), weights.sum(axis=0)
    log_det = log_determinant(lower)
    data_fit, offset_fit = np.mean(np.sum(targets * weights, axis=0)), np.mean(sums**2) / total
    profile = profile_likelihood(data_fit, offset_fit, log_det, n_rows)
    likelihood, scale, shrinkage = map(float, profile)
    intercepts = sums * (1 - shrinkage) / total
    return Iterate(
        base,
        base.completed(scale, shrinkage, total),
        likelihood,
        (weights - np.outer(ones, intercepts)) / scale,
        intercepts,
        log_det + n_rows * np.log(scale) - np.log(shrinkage),
        lower,
        ones * np.sqrt((1 - shrinkage) / total),
    )


def _derivatives(pairs: Pairs, iterate: Iterate) -> tuple[np.ndarray, np.ndarray]:
    """Return the gradient and the average information matrix, which stands in for the Hessian.

    The coordinates are relative changes of amplitude, length scale, linear weight and noise.
    """
    base = iterate.base
    weights = iterate.weights * np.sqrt(iterate.kernel.amplitude / iterate.weights.shape[1])
    inverse = lapack.dpotri(iterate.lower, lower=True, overwrite_c=True)[0]
    inverse = blas.dsyr(-1.0, iterate.downdate, a=inverse, lower=True, overwrite_a=True)

    def trace_and_product(change: np.ndarray, factor: float) -> tuple[float, np.ndarray]:
        trace = 2 * np.vdot(inverse.T, change) - inverse.diagonal() @ change.diagonal()
        return factor * trace, factor * (change @ weights)

    radial = rbf(pairs.distances, base.length_scale)
    parts = [
        trace_and_product(radial, 1.0),
        trace_and_product(np.multiply(radial, pairs.distances, out=radial), base.length_scale**-2),
        trace_and_product(pairs.products, base.linear),
        (base.noise * inverse.trace(), base.noise * weights),
    ]
    traces = [trace for trace, _ in parts]
    products = np.stack([product for _, product in parts], axis=2)
    solved = blas.dsymm(1.0, inverse, products.reshape(len(products), -1), lower=True)
    gradient = 0.5 * (np.einsum("rc,rci->i", weights, products) - traces)
    return gradient, 0.5 * products.reshape(-1, 4).T @ solved.reshape(-1, 4)


def _step(
    gradient: np.ndarray, information: np.ndarray, base: Hyperparameters, trust_radius: float
) -> tuple[np.ndarray, float]:
    """Maximise the quadratic model within bounds; return the step and its predicted gain."""
    units = np.sqrt(np.maximum(information.diagonal(), 1e-30))
    eigenvalues, eigenvectors = np.linalg.eigh(information / np.outer(units, units))
    roots = np.sqrt(np.maximum(eigenvalues, 1e-9))
    low = trust_radius * _MIN_STEP
    low[3] = max(low[3], min(np.exp(LOG_NOISE[0]) / base.noise - 1, 0))
    high = trust_radius * np.array([*-_MIN_STEP[:2], *np.maximum(4, 4 / units[2:])])
    scaled = lsq_linear(
        roots[:, None] * eigenvectors.T,
        eigenvectors.T @ (gradient / units) / roots,
        bounds=(low * units, high * units),
        method="bvls",
    ).x
    step = scaled / units
    return step, float(step @ gradient - 0.5 * step @ information @ step)


def _updated(base: Hyperparameters, step: np.ndarray, mean_square: float) -> Hyperparameters:
    amplitude = np.exp(step[0])
    noise = np.exp(np.clip(np.log(base.noise * (1 + step[3]) / amplitude), LOG_NOISE[0], 30))
    linear = np.clip(
        base.linear * (1 + step[2]) / amplitude, *noise * np.exp(LOG_LINEAR[[0, -1]]) / mean_square
    )
    return Hyperparameters(1.0, base.length_scale * np.exp(step[1]), 0.0, linear, noise)


def refine(
    pairs: Pairs, targets: np.ndarray, start: Candidate, mean_square: float, *, trusted: bool
) -> Iterate:
    """Return the best kernel near `start` for all columns of `targets` together.

    If the scan is `trusted`, one factorisation that confirms its likelihood is enough.
    """
    best = _evaluate(pairs, targets, start.kernel)
    if trusted and abs(best.likelihood - start.likelihood) < _AGREEMENT:
        return best
    gradient, information = _derivatives(pairs, best)
    trust_radius = 1.0
    for _ in range(_MAX_STEPS):
        step, predicted = _step(gradient, information, best.base, trust_radius)
        if predicted < _CONVERGED:
            break
        iterate = _evaluate(pairs, targets, _updated(best.base, step, mean_square))
        gain = iterate.likelihood - best.likelihood
        if gain <= 0:
            trust_radius /= 4
            continue
        best = iterate
        if abs(gain - predicted) < _CONVERGED and np.abs(step).max() < 0.5 * trust_radius:
            break
        gradient, information = _derivatives(pairs, best)
        trust_radius = min(1.0, 2 * trust_radius)
    return best
