"""From the frames that were fitted to all the frames of the video."""

import numpy as np
from scipy.interpolate import make_interp_spline

from sk_egoheight.pose._fit.costs import unbroken_runs


class Resampler:
    """Interpolates within each unbroken run of the fitted `frames`, and leaves NaN between runs."""

    def __init__(self, times: np.ndarray, frames: np.ndarray) -> None:
        self._times, self._frames = times, frames
        self._runs = unbroken_runs(times[frames])

    def __call__(self, values: np.ndarray, degree: int = 1) -> np.ndarray:
        result = np.full((len(self._times), *values.shape[1:]), np.nan)
        result[self._frames] = values
        for run in self._runs:
            frames = self._frames[run]
            if len(frames) > 1:
                spline = make_interp_spline(
                    self._times[frames], values[run], min(degree, len(frames) - 1)
                )
                result[frames[0] : frames[-1] + 1] = spline(self._times[frames[0] : frames[-1] + 1])
        return result

    def is_long_unseen(self, is_seen: np.ndarray) -> np.ndarray:
        """Mark, for each column of `is_seen` (fitted frames, k), the frames in too long a gap."""
        unseen = np.ones((len(self._times), is_seen.shape[1]), bool)
        for column, rows in enumerate(is_seen.T):
            frames = self._frames[rows]
            for run in unbroken_runs(self._times[frames]) if len(frames) else ():
                unseen[frames[run][0] : frames[run][-1] + 1, column] = False
        return unseen
