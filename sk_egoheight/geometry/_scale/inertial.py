"""From an accelerometer's samples to how far it moves with each step, in metres."""

from dataclasses import dataclass

import numpy as np
from scipy.constants import g
from scipy.interpolate import CubicSpline
from scipy.ndimage import binary_dilation, gaussian_filter1d

from sk_egoheight.geometry._camera import Floats, Mask, unit
from sk_egoheight.geometry._signals import gaussian

RATE = 100.0  # Hz. Interpolating between such samples takes 0.1 % off a step.
_DRIFT = 0.7  # seconds: the Gaussian that is taken off after each integration. It spares steps.
_MAX_GAP = 0.15  # seconds without a sample, across which a step cannot be followed
_SETTLING = 1.0  # seconds on each side of a gap
_BURST = 0.25  # of the usual interval. A spline through samples that are closer overshoots.
_MIN_GYRO_SHARE = 0.5  # of the samples, that must have a rate of rotation for it to be used
_MAX_TILT = 0.5  # radians RMS. Nobody rocks more, so the gyroscope is not in rad/s.
_MEDIAN_DIFFERENCE = 0.6745 * 70**0.5  # the median size of white noise's fourth difference
_RATE_STEP = 0.02  # Hz, in summing over a spectrum


@dataclass(frozen=True)
class Displacement:
    """Evenly spaced at `RATE`, without the slow part, which integration cannot give."""

    start: float  # seconds, on the sensor's clock
    metres: Floats  # (n, 1), upwards; or (n, 3), in the sensor's axes, if it leaves gravity out
    valid: Mask
    noise_density: float  # (m/s^2)^2 / Hz, at most: vibration counts too
    radians: Floats | None = None  # (n, 3), about the sensor's axes, if there is a gyroscope

    def covers(self, times: Floats) -> Mask:
        places = np.round((times - self.start) * RATE).astype(int)
        return self.valid.take(places, mode="clip") & (places >= 0) & (places < len(self.valid))

    def noise_variance(self, detrending: float) -> float:
        """Return the noise in `metres`, after a Gaussian of these seconds is taken off twice."""
        rates = np.arange(_RATE_STEP, RATE / 2, _RATE_STEP)
        kept, left = (1 - gaussian(2 * np.pi * rates, 1 / width) for width in (_DRIFT, detrending))
        gains = kept**4 * left**2 / (2 * np.pi * rates) ** 2
        return float(self.noise_density * _RATE_STEP * (gains @ gains))

    def at(self, signal: Floats, times: Floats) -> Floats:
        """Interpolate `metres` or `radians` at times of any shape."""
        places = (times - self.start) * RATE
        before = np.clip(places, 0, len(signal) - 2).astype(int)
        share = np.clip(places - before, 0, 1)[..., None]
        return (1 - share) * signal[before] + share * signal[before + 1]


def integrate(samples: Floats) -> Displacement:
    """Integrate rows of time, acceleration and, if there is one, rate of rotation."""
    intervals = np.diff(samples[:, 0], prepend=-np.inf)
    samples = samples[intervals > _BURST * np.quantile(intervals, 0.75)]
    times = samples[:, 0]
    edges = np.arange(times[0], times[-1], 1 / RATE)
    in_gap = np.diff(times)[np.searchsorted(times, edges[:-1], "right") - 1] > _MAX_GAP
    force = _resample(times, samples[:, 1:4], edges, in_gap)
    steady, radians = _smooth(force, _DRIFT), None
    if samples.shape[1] > 4 and np.isfinite(samples[:, 4:]).all(1).mean() > _MIN_GYRO_SHARE:
        radians = _integral(_resample(times, samples[:, 4:], edges, in_gap))
    if np.median(np.linalg.norm(steady, axis=1)) > g / 2:
        force = _vertical(force, unit(steady), radians)[:, None]
    valid = ~binary_dilation(in_gap, iterations=round(_SETTLING * RATE))
    # Fourth differences leave little of the steps.
    deviation = np.nanmedian(np.abs(np.diff(samples[:, 1:4], 4, axis=0))) / _MEDIAN_DIFFERENCE
    density = 2 * deviation**2 * np.median(np.diff(times))
    return Displacement(times[0] + 0.5 / RATE, _integral(_integral(force)), valid, density, radians)


def high_pass(values: Floats, seconds: float) -> Floats:
    return values - _smooth(values, seconds)


def _vertical(force: Floats, up: Floats, radians: Floats | None) -> Floats:
    """Return the force along gravity, which rocks in the sensor's axes with every step.

    A complementary filter takes gravity's slow part from the force, and the rest from `radians`.
    """
    if radians is not None and (tilt := np.cross(up, radians)).std() < _MAX_TILT:
        return (force * unit(up + tilt)).sum(1)
    along = (force * up).sum(1)
    # With no gyroscope, the force across `up` is mostly gravity that has rocked out of it.
    across = (force**2).sum(1) - along**2
    return along + across / (2 * g)


def _resample(times: Floats, values: Floats, edges: Floats, in_gap: Mask) -> Floats:
    """Return the mean between each two edges, so that vibration is not aliased."""
    columns = []
    for column in values.T:
        known = np.isfinite(column)
        means = np.diff(CubicSpline(times[known], column[known]).antiderivative()(edges)) * RATE
        columns.append(np.where(in_gap, np.interp(edges[1:], times[known], column[known]), means))
    return np.column_stack(columns)


def _integral(values: Floats) -> Floats:
    values = high_pass(values, _DRIFT)
    return high_pass((values.cumsum(0) - values / 2) / RATE, _DRIFT)


def _smooth(values: Floats, seconds: float) -> Floats:
    return gaussian_filter1d(values, seconds * RATE, axis=0)
