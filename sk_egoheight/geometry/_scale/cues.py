"""Turning measures, and what the user states, into evidence about the height."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import NamedTuple

import numpy as np

from sk_egoheight.geometry._camera import Floats
from sk_egoheight.geometry._measurement import WalkMeasurement
from sk_egoheight.geometry._scale.mixture import HEIGHT, STATURE, TRAVEL, Evidence
from sk_egoheight.geometry._scale.priors import (
    ADULT_STATURE,
    BOUNCE_EXPONENT,
    FALSE_MATCH,
    MOUNTS,
    USUAL_BOUNCE,
    LogNormalPrior,
    Priors,
    Style,
)


class _Reference(NamedTuple):
    """A size that users can state."""

    measure: str
    unit: str
    plausible: tuple[float, float]
    deviation: float  # how well people know it
    row: Floats
    needs_clock: bool = False


_REFERENCES = {
    "speed": _Reference("speed_over_height", "m/s", (0.1, 12), 0.01, TRAVEL, needs_clock=True),
    "distance": _Reference("distance_over_height", "m", (0.5, 1e5), 0.015, TRAVEL),
    "step_length": _Reference("step_over_height", "m", (0.15, 2.5), 0.01, TRAVEL, needs_clock=True),
    "ceiling": _Reference("ceiling_over_height", "cm", (100, 2000), 0.005, HEIGHT),
    "path_width": _Reference("width_over_height", "m", (0.4, 20), 0.005, HEIGHT),
}
_BUILDING_CUES = {"doors": "door_over_height", "usual ceiling": "ceiling_over_height"}
# Each sensor's measure, what it scales, and its outlier probability. GPS reflects off buildings.
_SENSOR_CUES = {
    "accelerometer": ("accelerometer_cm", HEIGHT, FALSE_MATCH),
    "GPS": ("gps_cm", TRAVEL, 0.05),
}
_PATH_END_ERROR = 0.15  # metres. Where a walk starts and stops is that vague, however short it is.
MISSTATED = 0.05  # the probability that a stated value is wrong, or is not what the video shows
_NOMINAL_ERROR = 0.02  # relative. Above it, the outlier probability grows with the variance.
_MAX_OUTLIER_PROBABILITY = 0.5


@dataclass(frozen=True)
class Stated:
    """What the user knows. With `insist`, it holds even against the footage."""

    speed: float | None = None
    distance: float | None = None
    step_length: float | None = None
    ceiling: float | None = None
    path_width: float | None = None
    mount: str | None = None
    insist: bool = False

    def check(self, video_name: str) -> None:
        for name, value in self.sizes.items():
            unit, (least, most) = _REFERENCES[name].unit, _REFERENCES[name].plausible
            if not (isinstance(value, Real) and least <= float(value) <= most):
                raise ValueError(
                    f"{video_name}: {name} is in {unit}, from {least:g} to {most:g}, not {value!r}"
                )
        if self.mount is not None and self.mount not in MOUNTS:
            raise ValueError(f"mount must be one of {', '.join(MOUNTS)}, not {self.mount!r}")

    @property
    def sizes(self) -> dict[str, float]:
        return {name: value for name in _REFERENCES if (value := getattr(self, name)) is not None}


def clock_is_wrong(walk: WalkMeasurement) -> bool:
    return walk.activity == "unknown" and not math.isnan(walk.cadence_hz)


def size_cue(
    name: str, walk: WalkMeasurement, measure: str, prior: LogNormalPrior, row: Floats = HEIGHT
) -> Evidence:
    """Return what a size in cm says of the height, given its measure in camera heights."""
    error = walk.errors[measure]
    outlier = prior.outlier_probability * max(1, (error / _NOMINAL_ERROR) ** 2)
    value = math.log(prior.median / getattr(walk, measure))
    deviation = math.hypot(prior.deviation, error)
    return Evidence(name, row, value, deviation, min(outlier, _MAX_OUTLIER_PROBABILITY))


def stated_cues(walk: WalkMeasurement, stated: Stated) -> list[Evidence]:
    """Return a cue for each stated size that the video shows. The first cannot be an outlier."""
    cues: list[Evidence] = []
    for name, size in stated.sizes.items():
        measure, unit, _, deviation, row, needs_clock = _REFERENCES[name]
        if measure in walk.errors and not (needs_clock and clock_is_wrong(walk)):
            # Outdoors, the edges that were found may not be those that the user means.
            is_vague = name == "path_width" and "ceiling_over_height" not in walk.errors
            outlier = MISSTATED if cues or (is_vague and has_step_length(walk)) else 0.0
            if name == "distance":
                deviation = math.hypot(deviation, _PATH_END_ERROR / size)
            prior = LogNormalPrior(size if unit == "cm" else 100 * size, deviation, outlier)
            cues.append(size_cue(name.replace("_", " "), walk, measure, prior, row))
    return cues


def sensor_cues(walk: WalkMeasurement) -> list[Evidence]:
    return [
        Evidence(name, row, math.log(getattr(walk, measure)), walk.errors[measure], outlier)
        for name, (measure, row, outlier) in _SENSOR_CUES.items()
        if measure in walk.errors
    ]


def shows_steps(walk: WalkMeasurement) -> bool:
    return walk.activity in ("walking", "running")


def has_step_length(walk: WalkMeasurement) -> bool:
    return shows_steps(walk) and "step_over_height" in walk.errors


def log_bounce(walk: WalkMeasurement) -> float:
    """Return the bob over the step, against the usual. It needs no scale."""
    return float(np.clip(math.log(walk.bob / walk.step_over_height / USUAL_BOUNCE), -1, 1))


def gait_cues(
    walk: WalkMeasurement, style: Style, priors: Priors, bounce_exponent: float = BOUNCE_EXPONENT
) -> list[Evidence]:
    """At a given cadence and bounce, steps are about as long as usual for the wearer's stature."""
    if not has_step_length(walk):
        return []
    ratio = style.step_ratios[walk.activity]
    step = ratio.median * walk.cadence_hz * priors.stature_cm / ADULT_STATURE
    if walk.activity == "walking":
        step *= math.exp(bounce_exponent * log_bounce(walk))
    cue = size_cue("gait", walk, "step_over_height", ratio._replace(median=step), TRAVEL - STATURE)
    # An uneven pace adds error to the step, but does not make it an outlier.
    return [replace(cue, outlier_probability=ratio.outlier_probability)]


def building_cues(walk: WalkMeasurement, stated: Stated, priors: Priors) -> list[Evidence]:
    return [
        size_cue(name, walk, measure, priors.sizes[measure])
        for name, measure in _BUILDING_CUES.items()
        if measure in walk.errors and not (stated.ceiling and name == "usual ceiling")
    ]
