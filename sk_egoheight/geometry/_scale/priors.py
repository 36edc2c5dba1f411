"""What is usual for people and buildings. docs/geometry.md gives the source of each figure."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from sk_egoheight.geometry._measurement import WalkMeasurement
from sk_egoheight.geometry._scale.mixture import HEIGHT, STATURE, GaussianMixture


class LogNormalPrior(NamedTuple):
    median: float
    deviation: float  # of the logarithm
    outlier_probability: float = 0.0  # that something else was measured in its place


ADULT_STATURE = 171.0  # cm
HEIGHTS = (25.0, 280.0)  # cm; outside these nobody carries a camera
FALSE_MATCH = 0.005  # the chance, at most, that an accelerometer matches another walk's picture
MOUNTS = {  # shares of stature
    "waist": LogNormalPrior(0.57, 0.05),
    "chest": LogNormalPrior(0.73, 0.04),
    "head": LogNormalPrior(0.95, 0.03),
    "hand": LogNormalPrior(0.84, 0.07),
}
_ELSEWHERE = LogNormalPrior(0.78, 0.22)  # on a shoulder, on a stick, on a child
ANY_MOUNT = {LogNormalPrior(0.78, 3.0): 1.0}  # favours no height, for when the scale is given


@dataclass(frozen=True)
class Priors:
    """What is assumed of wearers and buildings. The defaults are for adults in offices and homes.

    A spread is the standard deviation as a share of the size.

    Parameters
    ----------
    stature_cm, stature_spread : float
        The wearers' own height. Steps and mounts are taken to be in proportion to it.
    door_cm, door_spread : float
        Doors, to the top of the frame.
    ceiling_cm, ceiling_spread : float
        Ceilings, from the floor.

    Examples
    --------
    >>> from sk_egoheight import GeometricHeightRegressor, Priors
    >>> school = Priors(stature_cm=128, stature_spread=0.08, ceiling_cm=320)
    >>> GeometricHeightRegressor(priors=school).priors.door_cm
    209.0
    """

    stature_cm: float = ADULT_STATURE
    stature_spread: float = 0.055
    door_cm: float = 209.0
    door_spread: float = 0.035
    ceiling_cm: float = 275.0
    ceiling_spread: float = 0.12

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            is_size = name.endswith("_cm")
            unit, least, most = ("in cm", 50, 2000) if is_size else ("a share", 0.001, 1)
            if not (isinstance(value, Real) and least <= float(value) <= most):
                raise ValueError(f"{name} is {unit}, from {least} to {most}, not {value!r}")

    @property
    def sizes(self) -> dict[str, LogNormalPrior]:
        """The building's sizes, under the names of their measures."""
        return {
            "door_over_height": LogNormalPrior(self.door_cm, self.door_spread, 0.1),
            "ceiling_over_height": LogNormalPrior(self.ceiling_cm, self.ceiling_spread, 0.12),
            # It is too loose to be a cue, but it helps to know a place again.
            "width_over_height": LogNormalPrior(220.0, 0.4, 0.2),
        }


def check_priors(priors: object) -> Priors:
    if not isinstance(priors, Priors | None):
        raise ValueError(f"priors must be a Priors or None, not {priors!r}")
    return priors or Priors()


class Style(NamedTuple):
    """A way of going about with a camera."""

    mounts: dict[LogNormalPrior, float]  # with the probability of each
    step_ratios: dict[str, LogNormalPrior]  # by activity: an adult's cm for each step a second


WEARING = Style(
    {MOUNTS["waist"]: 0.8 / 3, MOUNTS["chest"]: 0.8 / 3, MOUNTS["head"]: 0.8 / 3, _ELSEWHERE: 0.2},
    {"walking": LogNormalPrior(39.0, 0.09, 0.03), "running": LogNormalPrior(42.0, 0.15, 0.05)},
)
# Someone who aims the camera takes shorter steps, and far less regular ones.
FILMING = Style(
    {MOUNTS["hand"]: 0.8, MOUNTS["head"]: 0.08, MOUNTS["chest"]: 0.04, _ELSEWHERE: 0.08},
    {"walking": LogNormalPrior(35.0, 0.25, 0.05), "running": LogNormalPrior(32.0, 0.3, 0.05)},
)
USUAL_CADENCE, USUAL_BOUNCE = 1.75, 0.03  # Hz, and bob over step
BOUNCE_EXPONENT = 0.18  # At one cadence, a step that bounces more is longer.
USUAL_FILMING = 0.15  # its probability with no sign of it
# For each measure, two values and what each adds to the log odds of filming; linear between them.
_FILMING_SIGNS = {
    "sidestep_deg": ((12.0, 40.0), (0, 4)),
    "lift": ((0.015, 0.05), (0, 2.5)),
    "cadence_hz": ((1.0, 1.55), (4, 0)),
}


def filming_probability(walk: WalkMeasurement) -> float:
    """Judge the style by slow steps, a rising hand, and travel off the line of sight."""
    signs = [np.interp(getattr(walk, name), *ramp) for name, ramp in _FILMING_SIGNS.items()]
    return float(expit(logit(USUAL_FILMING) + np.nansum(signs)))


def mount_prior(
    mounts: dict[LogNormalPrior, float], priors: Priors, travel_error: float
) -> GaussianMixture:
    """Return the state before any cue, for a camera at one of these shares of the stature."""
    means = np.outer([math.log(mount.median * priors.stature_cm) for mount in mounts], HEIGHT)
    covariances = np.array([np.diag([mount.deviation, travel_error, 0]) ** 2 for mount in mounts])
    covariances += priors.stature_spread**2 * np.outer(HEIGHT + STATURE, HEIGHT + STATURE)
    no_cues = np.empty((len(means), 0))
    return GaussianMixture(np.log([*mounts.values()]), means, covariances, no_cues)
