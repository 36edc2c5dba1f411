"""What a video of a walk shows by itself, before anything gives it a scale."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from sk_egoheight.geometry._camera import Camera, Floats, Integers
from sk_egoheight.io._video.errors import Refusal

NO_TRAVEL = Refusal(
    "no travel: the camera stays in one place, or nothing in view can be followed",
    "Film at least five seconds of walking, in good light, with things in view that stand still.",
)
NO_FLOOR = Refusal(
    "no floor: no level surface shows beneath the camera's path",
    "Tilt the camera down until the floor a few steps ahead is in view, and walk on level ground.",
)
MIXED_SHOTS = Refusal(
    "no scale: the video cuts between walks that do not agree, so trim it to one",
    "Trim the video to one walk, or get each one's height with egoheight track.",
)
NO_VERTICAL = Refusal(
    "no floor: the footage does not show which way is up, and may not play upright",
    "Turn the video so that it plays upright, and keep the floor in view.",
)
STAIRS = Refusal(
    "no floor: the walk is on stairs, so trim it to a level part",
    "Trim the video to a level part, or let egoheight track find one.",
)
ZOOM = Refusal(
    "no scale: the lens zooms or changes, so trim the video to a part with one field of view",
    "Trim the video to one side of the zoom, or film again without touching it.",
)
TOO_SHORT = Refusal(
    "no travel: the video is too short to show any", "Film at least five seconds of walking."
)
TOO_SMALL = Refusal(
    "no travel: the frames are too small or too narrow to be followed",
    "Use the whole picture, at least 200 pixels across.",
)
PANORAMA = Refusal(
    "no floor: this is 360-degree video, so export an ordinary view of it",
    "Export a flat view that looks ahead, with a fixed field of view, from the camera's own app.",
)
SPLIT_SCREEN = Refusal(
    "no travel: the frame holds several pictures, and none is the main one, so crop it to one",
    "Crop the video to the picture of the walk.",
)
# Tables hold a refusal's place here, so new ones go at the end.
REFUSALS = (
    None, NO_TRAVEL, NO_FLOOR, MIXED_SHOTS, NO_VERTICAL, STAIRS, ZOOM, TOO_SHORT, TOO_SMALL,
    PANORAMA, SPLIT_SCREEN,
)  # fmt: skip
_NEAR_FLOOR = 5.0  # camera heights, within which the path has not drifted against its floor


def _empty(*shape: int, dtype: type = float) -> Any:
    return field(default_factory=lambda: np.empty((0, *shape), dtype), repr=False)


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
    frame_indices, times, step_signal, pitches_deg : ndarray of shape (m,)
        The frames that were followed, their times in seconds, the camera's rise at each, and its
        tilt below the horizon.
    step_times : ndarray of shape (n_steps,)
        When the camera is lowest in each step, just after the heel strikes.
    path, rotations : ndarray of shape (m, 3) and (m, 3, 3)
        The camera at those frames. The floor is y = 0, y points down, and the first frame faces
        along z. A rotation takes the picture's right, down and forward to these axes.
    parts : ndarray of shape (m,)
        Which unbroken part of the path each frame is in. A part starts where the last one ended,
        whatever was walked between them.
    intrinsics : ndarray of shape (m, 5)
        Each frame's focal length, distortion, principal point and aspect, for :meth:`project`.
    floor, doors : ndarray of shape (n, 3) and (k, 4, 3)
        Points found on the floor, and the corners of the doors that were used.
    floor_parts, door_parts : ndarray of shape (n,) and (k,)
        The part of the path from which each was seen.
    measured_fov : float
        The field of view that the footage itself suggests. Its error is that of the focal length.
    sidestep_deg : float
        The mean angle between the line of sight and the travel: 180 for walking backwards.
    lift : float
        The deviation of the camera's height over the clip, steps aside.
    accelerometer_cm, gps_cm : float
        The height that each sensor gives, if the video has it and it matches the picture.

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
    horizon: Floats = _empty(2)
    floor_points: Floats = _empty(2)
    frame_indices: Integers = _empty(dtype=int)
    step_times: Floats = _empty()
    step_signal: Floats = _empty()
    pitches_deg: Floats = _empty()
    measured_fov: float = math.nan
    sidestep_deg: float = math.nan
    lift: float = math.nan
    times: Floats = _empty()
    path: Floats = _empty(3)
    rotations: Floats = _empty(3, 3)
    parts: Integers = _empty(dtype=int)
    intrinsics: Floats = _empty(5)
    floor: Floats = _empty(3)
    floor_parts: Integers = _empty(dtype=int)
    doors: Floats = _empty(4, 3)
    door_parts: Integers = _empty(dtype=int)
    accelerometer_cm: float = math.nan
    gps_cm: float = math.nan

    def project(self, place: int, points: Floats) -> Floats:
        """Return the displayed (x, y) of points in frame `frame_indices[place]`; NaN behind it."""
        focal, k1, x, y, aspect = self.intrinsics[place]
        rays = (points - self.path[place]) @ self.rotations[place]
        return np.where(
            rays[..., 2:] > 0, Camera(1, 1, focal, k1, (x, y), aspect).pixels(rays), np.nan
        )

    def horizon_at(self, place: int) -> Floats:
        """Return the horizon of frame `frame_indices[place]`, which may run outside it."""
        bearings = math.atan2(*self.rotations[place, ::2, 2]) + np.radians(np.arange(-88, 89))
        level = np.column_stack([np.sin(bearings), 0 * bearings, np.cos(bearings)])
        return self.project(place, self.path[place] + level)

    def floor_at(self, place: int) -> Floats:
        """Return the pixels of the floor's points near frame `frame_indices[place]`."""
        near = np.linalg.norm(self.floor - self.path[place], axis=1) < _NEAR_FLOOR
        return self.project(place, self.floor[near & (self.floor_parts == self.parts[place])])

    @property
    def quality(self) -> dict[str, float]:
        """Each measure's quality: 0 if it is missing, 0.5 at an error of 5 %, 1 if it is exact."""
        return {
            name: round(1 / (1 + (self.errors.get(name, math.inf) / 0.05) ** 2), 3)
            for name in MEASURES
        }


MEASURES = (
    *("cadence_hz", "speed_over_height", "step_over_height", "distance_over_height", "bob", "sway"),
    *("ceiling_over_height", "door_over_height", "width_over_height"),
    *("nod_deg", "swing_deg", "rock_deg"),
)


def with_measures(walk: WalkMeasurement, measures: dict[str, Measure]) -> WalkMeasurement:
    """Return the walk with each measure's value in its field, and its error in `errors`."""
    values: dict[str, Any] = {name: measure.value for name, measure in measures.items()}
    errors = {name: measure.error for name, measure in measures.items()}
    return replace(walk, errors=walk.errors | errors, **values)
