"""A mixture of Gaussians over height, travel and stature, which is updated cue by cue.

Its state is three logarithms: the camera's height in cm, the factor by which the measured travel
is off, and the wearer's stature against the usual one. Each cue is a Kalman update. One that may be
an outlier splits every component in two, of which one ignores it.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from sk_egoheight._utils.quantiles import COVERAGE
from sk_egoheight.geometry._camera import Floats

HEIGHT = np.array([1.0, 0.0, 0.0])
TRAVEL = np.array([1.0, 1.0, 0.0])
STATURE = np.array([0.0, 0.0, 1.0])
_OUTLIER_DENSITY = 0.5  # An outlier is uniform in log height, over a factor of 7 or so.
_TAILS = (1 - COVERAGE) / 2, (1 + COVERAGE) / 2
_NEGLIGIBLE = 1e-4  # of the largest component's probability
_PRECISION = 1e-7  # of a logarithm


@dataclass(frozen=True)
class Evidence:
    """A cue's claim that `row @ state` is `value`."""

    name: str
    row: Floats
    value: float
    deviation: float
    outlier_probability: float = 0.0


@dataclass(frozen=True)
class GaussianMixture:
    log_weights: Floats  # (k,); the weights add up to the likelihood of the evidence
    means: Floats  # (k, 3)
    covariances: Floats  # (k, 3, 3)
    inlier_mask: Floats  # (k, cues), 1 where a component took the cue to be an inlier

    @classmethod
    def blend(cls, models: list[tuple["GaussianMixture", float]]) -> "GaussianMixture":
        """Mix models that have met the same cues, given the prior probability of each."""
        parts = [
            (model.log_weights + math.log(share), model.means, model.covariances, model.inlier_mask)
            for model, share in models
            if share > 0
        ]
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def given(self, *cues: Evidence) -> "GaussianMixture":
        mixture = self
        for cue in cues:
            inlier, outlier = mixture._updated(cue), mixture._ignoring()
            share = cue.outlier_probability
            mixture = self.blend([(inlier, 1 - share), (outlier, share * _OUTLIER_DENSITY)])
        return mixture

    def _updated(self, cue: Evidence) -> "GaussianMixture":
        cross_covariances = self.covariances @ cue.row
        variances = cross_covariances @ cue.row + cue.deviation**2
        innovations = cue.value - self.means @ cue.row
        gains = cross_covariances / variances[:, None]
        return GaussianMixture(
            self.log_weights - (innovations**2 / variances + np.log(2 * np.pi * variances)) / 2,
            self.means + gains * innovations[:, None],
            self.covariances - gains[:, :, None] * cross_covariances[:, None],
            np.column_stack([self.inlier_mask, np.ones(len(gains))]),
        )

    def _ignoring(self) -> "GaussianMixture":
        mask = np.column_stack([self.inlier_mask, np.zeros(len(self.means))])
        return replace(self, inlier_mask=mask)

    @property
    def log_likelihood(self) -> float:
        return float(np.logaddexp.reduce(self.log_weights))

    @property
    def probabilities(self) -> Floats:
        return np.exp(self.log_weights - self.log_likelihood)

    @property
    def inlier_probabilities(self) -> Floats:
        """Of each cue, in the order in which they were given."""
        return self.probabilities @ self.inlier_mask

    def mean(self, row: Floats) -> float:
        return float(self.probabilities @ self.means @ row)

    def summary(self, row: Floats, noise: float = 0.0) -> Floats:
        """Return the mean of `row @ state`, plus noise, and its 5th and 95th percentile."""
        live = self.probabilities > _NEGLIGIBLE * self.probabilities.max()
        shares, means = self.probabilities[live], self.means[live] @ row
        deviations = np.sqrt(self.covariances[live] @ row @ row + noise**2 + 1e-12)
        ends = (means - 3 * deviations).min(), (means + 3 * deviations).max()

        def excess(value: float, share: float) -> float:
            return ndtr((value - means) / deviations) @ shares / shares.sum() - share

        low, high = (brentq(excess, *ends, args=(tail,), xtol=_PRECISION) for tail in _TAILS)
        mean = self.mean(row)
        return np.array([mean, min(low, mean), max(high, mean)])
