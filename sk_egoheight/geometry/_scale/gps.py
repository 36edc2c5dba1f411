"""The height as the GPS's speed in m/s over the picture's in camera heights a second."""

import math
from itertools import pairwise

import numpy as np

from sk_egoheight.geometry._camera import Floats
from sk_egoheight.geometry._measurement import Measure, WalkMeasurement
from sk_egoheight.geometry._signals import trend

_BLOCK = 2.0  # seconds over which speeds are compared: a receiver smooths over about as long
_MIN_BLOCKS = 3  # Fewer give no scatter to judge by.
_SMOOTHING = 0.4  # seconds, which takes the sway out of the path
_MAX_GAP = 0.5  # seconds without a good fix
_MIN_SPEED = 0.5  # m/s. Noise alone gives a receiver at rest some tenths.
_SPEED_BIAS = 0.03  # m/s: assumed of Doppler speed, and not averaged away
_MAX_SCATTER = 0.25  # of the log ratio between blocks; more, and the two show different travel


def height_from_speed(walk: WalkMeasurement, times: Floats, speeds: Floats) -> Measure | None:
    """Return the height in cm from rows of time and speed, or None if they do not fit the path."""
    blocks = []
    for part in np.unique(walk.parts):
        frames = np.flatnonzero(walk.parts == part)
        count = int(np.ptp(times[frames]) / _BLOCK)
        ends = frames[np.linspace(0, len(frames) - 1, count + 1).astype(int)]
        for first, last in pairwise(ends):
            during = speeds[slice(*np.searchsorted(speeds[:, 0], times[[first, last]]))]
            gaps = np.diff([times[first], *during[:, 0], times[last]])
            if not len(during) or gaps.max() > _MAX_GAP:
                continue
            course = trend(walk.path[first : last + 1, ::2], times[first : last + 1], _SMOOTHING)
            travel = np.linalg.norm(np.diff(course, axis=0), axis=1).sum()
            blocks.append((during[:, 1].mean(), travel / (times[last] - times[first])))
    gps, visual = np.reshape([block for block in blocks if block[0] > _MIN_SPEED], (-1, 2)).T
    scatter = np.log(gps / (visual + 1e-9)).std(ddof=1) if len(gps) >= _MIN_BLOCKS else math.inf
    if scatter > _MAX_SCATTER:
        return None
    error = math.hypot(scatter / math.sqrt(len(gps)), _SPEED_BIAS / gps.mean())
    return Measure(float(100 * gps.sum() / visual.sum()), error)
