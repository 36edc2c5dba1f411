"""Turning outputs into the standardised columns that the process models, and back."""

from typing import NamedTuple

import numpy as np
from scipy.stats import circmean

from sk_egoheight._utils.quantiles import Z_90
from sk_egoheight.pose import wrap_degrees

# A 90 % band of this deviation is the whole circle.
MAX_STD_DEGREES = 180 / Z_90
_MIN_GAP_DEGREES = 45.0  # An angle that leaves no wider arc unused goes all the way round.
# The locked axes of a hinge, such as a knee, wander this much by rounding in motion capture files.
_STILL_DEGREES = 0.01


class Encoding(NamedTuple):
    """How outputs map to columns.

    An output is one column, except an angle that goes all the way round: that is its cosine and
    sine. An output that never varies has no column.
    """

    angular: bool
    output_indices: np.ndarray  # The output of each column.
    centres: np.ndarray  # Of each column.
    scales: np.ndarray  # Of each output.
    # Each output's mean and deviation in training: the answer where the process has none.
    output_means: np.ndarray
    output_stds: np.ndarray

    def tasks(self) -> list[np.ndarray]:
        """Return the columns of each output that varies."""
        outputs = self.output_indices
        return [np.flatnonzero(outputs == output) for output in np.unique(outputs)]

    def decode(self, mean: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each output's value and deviation, from those of the columns."""
        outputs = self.output_indices
        values, deviations = np.tile([[self.output_means], [self.output_stds]], (len(mean), 1))
        mean = mean * self.scales[outputs] + self.centres
        values[:, outputs] = mean
        deviations[:, outputs] = np.sqrt(variance) * self.scales[outputs]
        cosines = np.flatnonzero(np.diff(outputs) == 0)
        circular, cosine, sine = outputs[cosines], mean[:, cosines], mean[:, cosines + 1]
        values[:, circular] = np.degrees(np.arctan2(sine, cosine))
        # The truth is on the circle, so the variance of both coordinates lies along it.
        radius = np.clip(np.hypot(cosine, sine), 1e-6, 1)
        deviations[:, circular] = np.degrees(np.sqrt(2) * deviations[:, circular] / radius)
        return self.wrap(values), deviations

    def wrap(self, values: np.ndarray) -> np.ndarray:
        """Bring angles, or their differences, within ±180."""
        return wrap_degrees(values) if self.angular else values


def unwrap(angles: np.ndarray) -> tuple[np.ndarray, float]:
    """Cut the circle in the widest gap between `angles`; return them unbroken, and that gap."""
    wrapped = angles % 360
    ordered = np.sort(wrapped)
    gaps = np.diff(ordered, append=ordered[0] + 360)
    widest = gaps.argmax()
    return np.where(wrapped > ordered[widest], wrapped - 360, wrapped), float(gaps[widest])


def _columns(values: np.ndarray, angular: bool) -> np.ndarray:
    if angular:
        values, gap = unwrap(values)
        # A few angles from all round the circle leave a wide gap by chance.
        by_chance = 360 * (np.log(len(values)) + 3) / len(values)
        if gap < np.clip(by_chance, _MIN_GAP_DEGREES, 180):
            return np.column_stack([np.cos(np.radians(values)), np.sin(np.radians(values))])
    rounding = _STILL_DEGREES if angular else 1e-13 * np.abs(values).max()
    return values[:, None] if np.ptp(values) > rounding else np.empty((len(values), 0))


def _mean_and_std(y: np.ndarray, angular: bool) -> tuple[np.ndarray, np.ndarray]:
    # Working from the first row keeps a constant output exact.
    offsets = y - y[0]
    if not angular:
        return y[0] + offsets.mean(axis=0), offsets.std(axis=0)
    mean = circmean(offsets, 180, -180, axis=0)
    return wrap_degrees(y[0] + mean), np.sqrt(np.mean(wrap_degrees(offsets - mean) ** 2, axis=0))


def encode(y: np.ndarray, angular: bool) -> tuple[Encoding, np.ndarray]:
    """Return the encoding of `(rows, outputs)` targets, and their standardised columns."""
    parts = [_columns(values, angular) for values in y.T]
    outputs = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
    scales = np.array([np.sqrt(part.var(axis=0).mean()) if part.size else 0.0 for part in parts])
    columns = np.hstack(parts)
    centres = columns.mean(axis=0)
    encoding = Encoding(angular, outputs, centres, scales, *_mean_and_std(y, angular))
    return encoding, (columns - centres) / scales[outputs]
