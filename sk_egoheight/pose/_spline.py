"""Weighted cubic smoothing splines, as the Kalman smoother of a constant-velocity model."""

import math

import numpy as np

from sk_egoheight._utils.jit import kernel

# The process noises to try: variances of the acceleration, in typical deviations and time steps.
_PROCESS_NOISES = 10.0 ** np.arange(-7, 5.1, 0.75)
# Frames closer than this have correlated errors, which the likelihood takes for motion. The spline
# is then made stiffer, as far as the stated deviations allow.
_CORRELATED_SECONDS = 0.05
# In typical variances: a diffuse prior for the first state, and a floor that keeps gains finite.
_DIFFUSE_VARIANCE, _LEAST_VARIANCE = 1e8, 1e-8


def smooth_curves(points: np.ndarray, deviations: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Smooth each column of complex `points` over ascending `times`.

    An infinite deviation marks a point that is not known.
    """
    steps = np.diff(times, prepend=times[0])
    period = np.median(steps[steps > 0]) if steps.any() else 1.0
    steps /= period
    least_factor = min(1.0, (period / _CORRELATED_SECONDS) ** 2)
    is_known = np.isfinite(deviations)
    is_noisy = is_known & (deviations > 0)
    logs = np.log(deviations, out=np.zeros_like(deviations), where=is_noisy)
    scales = np.exp(logs.sum(axis=0) / np.maximum(is_noisy.sum(axis=0), 1))
    origins = points[is_known.argmax(axis=0), np.arange(points.shape[1])]
    curves = np.ascontiguousarray(((points - origins) / scales).T)
    variances = np.ascontiguousarray(np.maximum((deviations / scales) ** 2, _LEAST_VARIANCE).T)
    for column in np.flatnonzero(is_noisy.any(axis=0)):
        _smooth(curves[column], variances[column], steps, _PROCESS_NOISES, least_factor)
    return curves.T * scales + origins


@kernel()
def _filter(
    curve: np.ndarray,
    variances: np.ndarray,
    steps: np.ndarray,
    process_noise: float,
    states: np.ndarray,
    moments: np.ndarray,
) -> tuple[float, float]:
    """Run the Kalman filter. Return -2 log likelihood, and the likeliest factor on `variances`.

    `states` gets each predicted position and weighted innovation. `moments` gets the predicted
    covariance of position with itself and with velocity, and the innovation's precision.
    """
    position = velocity = 0j
    # The covariance of position (p) and velocity (v).
    pp, pv, vv = _DIFFUSE_VARIANCE, 0.0, _DIFFUSE_VARIANCE
    chi_square = log_determinant = count = 0.0
    for i in range(len(curve)):
        dt = steps[i]
        position += dt * velocity
        pp += dt * (2 * pv + dt * (vv + dt * process_noise / 3))
        pv += dt * (vv + dt * process_noise / 2)
        vv += dt * process_noise
        innovation, precision = curve[i] - position, 1 / (pp + variances[i])
        states[0, i], states[1, i] = position, innovation * precision
        moments[0, i], moments[1, i], moments[2, i] = pp, pv, precision
        if precision > 0:
            chi_square += (innovation.real**2 + innovation.imag**2) * precision
            log_determinant -= math.log(precision)
            count += 1
            position += pp * precision * innovation
            velocity += pv * precision * innovation
            vv = max(vv - pv * pv * precision, 0.0)
            pp, pv = pp * variances[i] * precision, pv * variances[i] * precision
    count = max(count - 2, 1.0)  # Two points only fix the first position and velocity.
    factor = min(max(chi_square / count, _LEAST_VARIANCE), 1.0)
    return chi_square / factor + log_determinant + count * math.log(factor), factor


@kernel()
def _smooth(
    curve: np.ndarray,
    variances: np.ndarray,
    steps: np.ndarray,
    process_noises: np.ndarray,
    least_factor: float,
) -> None:
    states, moments = np.empty((2, len(curve)), np.complex128), np.empty((3, len(curve)))
    best, least = process_noises[0], np.inf
    for process_noise in process_noises:
        cost, factor = _filter(curve, variances, steps, process_noise, states, moments)
        if cost < least:
            best, least = process_noise * max(factor, least_factor), cost
    _filter(curve, variances, steps, best, states, moments)
    # The backward pass (modified Bryson-Frazier), with an adjoint for each part of the state.
    adjoint_p = adjoint_v = 0j
    for i in range(len(curve) - 1, -1, -1):
        pp, pv, precision = moments[0, i], moments[1, i], moments[2, i]
        adjoint_p += states[1, i] - precision * (pp * adjoint_p + pv * adjoint_v)
        curve[i] = states[0, i] + pp * adjoint_p + pv * adjoint_v
        adjoint_v += steps[i] * adjoint_p
