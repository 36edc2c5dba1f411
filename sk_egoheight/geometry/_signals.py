"""Smoothing and voting on short signals."""

import numpy as np

from sk_egoheight.geometry._camera import Floats, Integers

_MEAN_SHIFT_STEPS = 5


def gaussian(offsets: Floats, width: float | Floats) -> Floats:
    """Return a Gaussian that peaks at 1, and that never underflows to 0."""
    return np.exp(-0.5 * np.minimum((offsets / width) ** 2, 600))


def trend(values: Floats, clock: Floats, width: float) -> Floats:
    """Smooth along axis 0 by local linear regression, which does not lag at the ends."""
    offsets = clock[None] - clock[:, None]
    weights = gaussian(offsets, width)
    first, second = (weights * offsets).sum(1), (weights * offsets**2).sum(1) + 1e-12
    weights *= second[:, None] - first[:, None] * offsets
    return weights / weights.sum(1, keepdims=True) @ values


def runs(values: Floats) -> list[Integers]:
    """Return the indices of each run of equal values."""
    return np.split(np.arange(len(values)), np.flatnonzero(np.diff(values)) + 1)


def weighted_median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    return float(values[order][np.searchsorted(running, running[-1] / 2)])


def find_mode(values: Floats, weights: Floats, width: float) -> tuple[float, float]:
    """Return the densest value and the weight gathered there."""
    grid = np.arange(values.min(), values.max() + width, width / 2)
    mode = grid[(gaussian(grid[:, None] - values, width) @ weights).argmax()]
    for _ in range(_MEAN_SHIFT_STEPS):
        near = weights * gaussian(values - mode, width)
        mode = near @ values / near.sum()
    return float(mode), float(near.sum())


def band_pass(values: Floats, times: Floats, low: float, high: float) -> Floats:
    """Keep the frequencies between two limits in Hz, of a signal at uneven times."""
    even = np.linspace(times[0], times[-1], 2 * len(times))
    spectrum = np.fft.rfft(np.interp(even, times, values - trend(values, times, 0.5 / low)))
    rates = np.fft.rfftfreq(len(even), even[1] - even[0])
    return np.interp(times, even, np.fft.irfft(spectrum * ((low < rates) & (rates < high))))
