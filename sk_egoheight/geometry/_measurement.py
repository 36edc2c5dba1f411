"""What a video of a walk shows by itself, before anything gives it a scale."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sk_egoheight.geometry._camera import Floats, Integers

NO_TRAVEL = "no travel: the camera stays in one place, or nothing in view can be followed"
NO_FLOOR = "no floor: no level surface shows beneath the camera's path"
MIXED_SHOTS = "no scale: the video cuts between walks that do not agree, so trim it to one"
NO_VERTICAL = "no floor: the footage does not show which way is up, and may not play upright"
STAIRS = "no floor: the walk is on stairs, so trim it to a level part"
ZOOM = "no scale: the lens zooms or changes, so trim the video to a part with one field of view"
# Tables hold a refusal's place here, so new ones go at the end.
REFUSALS = (None, NO_TRAVEL, NO_FLOOR, MIXED_SHOTS, NO_VERTICAL, STAIRS, ZOOM)


class Measure(NamedTuple):
    value: float
    error: float  # deviation of the logarithm


@dataclass(frozen=True, eq=False)
class WalkMeasurement:
    """A walk, measured in units of the camera's median height. What could not be measured is NaN.

    Attributes
    ----------
    activity : {"standing", "walking", "running", "unknown"}
        "unknown" is travel with no human steps in it, or with no clock to time them.
    refusal : str or None
        Why the footage has no measures that depend on the floor.
    cadence_hz : float
        Steps a second. With `activity` "unknown", a rhythm that no person keeps at this clock.
    speed_over_height, step_over_height, distance_over_height : float
        Steady speed (per second), the length of a step, and the length of the whole path.
    bob, sway : float
        The camera's rise with each step and its swing to the side with each stride, peak to peak.
    ceiling_over_height, door_over_height : float
        The ceiling and the tops of doors, from the floor.
    width_over_height : float
        From wall to wall, or between the edges of a path outdoors.
    nod_deg, swing_deg, rock_deg : float
        Pitch with each step, and yaw and roll with each stride, peak to peak.
    pitch_deg : float
        Mean tilt below the horizon.
    fov : float
        Degrees across the longer side, as given or as estimated.
    errors : dict of str to float
        The relative standard error of each measure above that was found, and under "focal" that
        of the focal length, which stretches every length along the line of sight alike.
    frame_index : int
        A frame that shows the floor well.
    horizon, floor_points : ndarray of shape (n, 2)
        A line and points in that frame, as (x, y) in its displayed pixels.
    frame_indices, step_times, step_signal, pitches_deg : ndarray of shape (m,)
        The frames that were followed, their times in seconds, the camera's rise at each, and its
        tilt below the horizon.
    measured_fov : float
        The field of view that the footage itself suggests. Its error is that of the focal length.
    sidestep_deg : float
        The mean angle between the line of sight and the travel: 180 for walking backwards.
    lift : float
        The deviation of the camera's height over the clip, steps aside.

    Examples
    --------
    >>> WalkMeasurement(cadence_hz=1.8, errors={"cadence_hz": 0.025}).quality["cadence_hz"]
    0.8
    """

    activity: str = "unknown"
    refusal: str | None = None
    cadence_hz: float = math.nan
    speed_over_height: float = math.nan
    step_over_height: float = math.nan
    distance_over_height: float = math.nan
    bob: float = math.nan
    sway: float = math.nan
    ceiling_over_height: float = math.nan
    door_over_height: float = math.nan
    width_over_height: float = math.nan
    nod_deg: float = math.nan
    swing_deg: float = math.nan
    rock_deg: float = math.nan
    pitch_deg: float = math.nan
    fov: float = math.nan
    errors: dict[str, float] = field(default_factory=dict)
    frame_index: int = 0
    horizon: Floats = field(default_factory=lambda: np.empty((0, 2)), repr=False)
    floor_points: Floats = field(default_factory=lambda: np.empty((0, 2)), repr=False)
    frame_indices: Integers = field(default_factory=lambda: np.empty(0, int), repr=False)
    step_times: Floats = field(default_factory=lambda: np.empty(0), repr=False)
    step_signal: Floats = field(default_factory=lambda: np.empty(0), repr=False)
    pitches_deg: Floats = field(default_factory=lambda: np.empty(0), repr=False)
    measured_fov: float = math.nan
    sidestep_deg: float = math.nan
    lift: float = math.nan

    @property
    def quality(self) -> dict[str, float]:
        """Each measure's quality: 0 if it is missing, 0.5 at an error of 5 %, 1 if it is exact."""
        return {
            name: round(1 / (1 + (self.errors.get(name, math.inf) / 0.05) ** 2), 3)
            for name in MEASURES
        }


MEASURES = (
    "cadence_hz",
    "speed_over_height",
    "step_over_height",
    "distance_over_height",
    "bob",
    "sway",
    "ceiling_over_height",
    "door_over_height",
    "width_over_height",
    "nod_deg",
    "swing_deg",
    "rock_deg",
)
