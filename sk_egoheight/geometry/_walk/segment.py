"""Everything that is measured on one reconstruction, after which its frames can be dropped."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from sk_egoheight.geometry._camera import Floats, Images, Integers, Mask, Trajectory
from sk_egoheight.geometry._footage import Window
from sk_egoheight.geometry._measurement import Measure
from sk_egoheight.geometry._odometry.lens import LensEstimate
from sk_egoheight.geometry._odometry.reconstruction import Reconstruction
from sk_egoheight.geometry._scene.gait import Gait, measure_gait
from sk_egoheight.geometry._scene.ground import Ground, GroundSearch, level, level_roughly
from sk_egoheight.geometry._scene.planes import find_ceiling
from sk_egoheight.geometry._scene.room import measure_room
from sk_egoheight.geometry._scene.stairs import (
    bends_like_stairs,
    bounces_like_stairs,
    climbs_past_lines,
)
from sk_egoheight.geometry._scene.sweep import halve
from sk_egoheight.geometry._scene.vertical import fit_down
from sk_egoheight.geometry._signals import runs, trend

MIN_FRAMES = 12  # two steps
_MIN_EXTENT = 0.35  # camera heights across the path; with less, the camera only stands and turns
_MIN_BISECTED_FRAMES = 60  # Shorter halves gather too few votes for a floor.
_MIN_FLIGHT_FRAMES = 30  # A flight of stairs takes longer.
_MAX_ACCELERATION = 8.0  # camera heights a second squared: about gravity
_POSE_NOISE = 10.0  # a second: the acceleration that noise in the poses adds, over the speed
_PATH_SMOOTHING = 0.25  # seconds; bob, sway and jitter are no part of the way walked
_UNTIMED_SMOOTHING = 0.1  # one frame: with no clock, frames may be far apart
_MIRRORED_WALK_RATIO = 0.14  # step over height over cadence: less means a mirrored ceiling
_MIRROR_SYMMETRY = 0.03  # of the reflection's depth, by which the floor may be off midway
_FLOOR_POINTS = 5  # for each frame, that are kept to be drawn
_SURFACE_OVERCONFIDENCE = 3.0  # factor on the surface's error, which takes every pose as exact
_DRIFT_LEFT = 0.1  # share of a drift of scale that stays after the ground has corrected it
_CADENCE_WANDER, _CADENCE_GAIN = 0.003, 0.15  # relative errors: a floor, and for 1 s at unit SNR
_SPEED_GAIN = 0.05  # relative error of the speed of one second
_GAIT_ERRORS = {"bob": 0.1, "sway": 0.15, "nod_deg": 0.2, "swing_deg": 0.2, "rock_deg": 0.2}


@dataclass(frozen=True)
class Segment:
    """A part of a walk with one ground surface. Lengths are in its median camera height."""

    indices: Integers  # of its frames in the video
    trajectory: Trajectory  # levelled
    travel: Floats  # from each frame to the next
    gait: Gait
    lens: LensEstimate
    intrinsics: Floats  # as a `Camera` has them, in displayed pixels
    zooms: bool
    on_stairs: bool = False  # Then its unit is only rough, and it has none of the rest.
    error: float = math.inf  # relative, of every length against the height
    measures: dict[str, Measure] = field(default_factory=dict)
    floor: Floats = field(default_factory=lambda: np.empty((0, 3)))  # some of its points
    doors: Floats = field(default_factory=lambda: np.empty((0, 4, 3)))


def measure_segments(
    window: Window, reconstruction: Reconstruction, image_down: Floats, timed: bool
) -> list[Segment]:
    """Measure a reconstruction, in parts if no one surface fits it all.

    Someone who fills the view, a blank wall or a flight of stairs can leave the rest at another
    scale or tilt. Each side is then levelled by itself.
    """
    frames = reconstruction.frames
    if len(frames) < MIN_FRAMES:
        return []
    images, times = window.images[frames[0] : frames[-1] + 1], window.times[frames]
    half_images = halve(images)
    down = fit_down(reconstruction.trajectory, image_down)
    search = GroundSearch(half_images, reconstruction, down)
    ground = search.floor()
    valid = ~(ground.slips | _jumps(ground, times)) if ground else np.zeros(len(frames), bool)
    if ground is None or not valid.all():
        rough = level_roughly(reconstruction, down)
        if len(frames) >= _MIN_FLIGHT_FRAMES and climbs_past_lines(images, rough, image_down):
            flight = _bare_segment(window, reconstruction, rough, timed)
            return [replace(flight, on_stairs=True)]
        parts = [slice(run[0], run[-1] + 1) for run in runs(valid) if valid[run[0]]]
        return [
            segment
            for part in (parts if ground else _bisect(search, len(frames)))
            for segment in measure_segments(window, reconstruction[part], image_down, timed)
        ]
    trajectory, points = level(ground)
    segment = _bare_segment(window, reconstruction, trajectory, timed)
    if above := _glossy_floor(search, ground, segment, half_images):
        ground, (trajectory, points) = above, level(above)
        segment = _bare_segment(window, reconstruction, trajectory, timed)
    if np.hypot(*np.ptp(trajectory.centres[:, ::2], axis=0)) < _MIN_EXTENT:
        return []
    on_stairs = bends_like_stairs(ground.surface) or bounces_like_stairs(segment.gait)
    if on_stairs or climbs_past_lines(images, trajectory, image_down):
        return [replace(segment, on_stairs=True)]
    drift = float(ground.surface.log_scales.std())
    error = math.hypot(_SURFACE_OVERCONFIDENCE * ground.error, _DRIFT_LEFT * drift)
    room, doors = measure_room(images, half_images, trajectory)
    lengths = room | _gait_lengths(segment.gait, timed)
    measures = {name: Measure(v, math.hypot(e, error)) for name, (v, e) in lengths.items()}
    measures |= rhythm_measures(segment.gait)
    floor = points[:: math.ceil(len(points) / len(frames) / _FLOOR_POINTS)].astype(np.float32)
    return [replace(segment, error=error, measures=measures, floor=floor, doors=doors)]


def _glossy_floor(
    search: GroundSearch, ground: Ground, segment: Segment, half_images: Images
) -> Ground | None:
    """Return the floor above this ground, if the ground is only the ceiling's reflection in it.

    The steps are then far too short. With no steps, the floor lies midway up to the real ceiling.
    """
    if not math.isnan(walk_ratio := segment.gait.walk_ratio):
        return search.floor_above(ground) if walk_ratio < _MIRRORED_WALK_RATIO else None
    ceiling = find_ceiling(half_images, segment.trajectory)
    if ceiling is None or (above := search.floor_above(ground)) is None:
        return None
    height = 1 - np.median(above.surface.distances / ground.surface.distances)
    return above if abs(height - ceiling.value / 2) < _MIRROR_SYMMETRY else None


def _bare_segment(
    window: Window, reconstruction: Reconstruction, levelled: Trajectory, timed: bool
) -> Segment:
    times = window.times[reconstruction.frames]
    course = trend(levelled.centres, times, _PATH_SMOOTHING if timed else _UNTIMED_SMOOTHING)
    return Segment(
        indices=window.indices[reconstruction.frames],
        trajectory=levelled,
        travel=np.linalg.norm(np.diff(course, axis=0), axis=1),
        gait=measure_gait(levelled, times, timed),
        lens=reconstruction.lens,
        intrinsics=window.displayed(levelled.camera),
        zooms=reconstruction.zooms,
    )


def _jumps(ground: Ground, times: Floats) -> Mask:
    """Mark the frames at which the camera changes pace faster than a person can."""
    velocities = level(ground)[0].displacements[:, ::2] / np.diff(times)[:, None]
    changes = np.linalg.norm(np.diff(velocities, axis=0), axis=1) / (times[2:] - times[:-2]) * 2
    limit = _MAX_ACCELERATION + _POSE_NOISE * np.median(np.linalg.norm(velocities, axis=1))
    return np.pad(changes > limit, 1)


def _bisect(search: GroundSearch, count: int) -> list[slice]:
    """Split frames in two that no one surface fits, unless furniture was what fitted."""
    is_furniture = search.strongest is not None and search.strongest.is_clear
    if is_furniture or count < _MIN_BISECTED_FRAMES:
        return []
    return [slice(0, count // 2 + 1), slice(count // 2, count)]


def _cadence_error(gait: Gait) -> float:
    """A sine's frequency is known better with the length to the power 3/2 (Cramer-Rao)."""
    noise_over_signal = 1 / gait.rhythm - 1
    return math.hypot(_CADENCE_WANDER, _CADENCE_GAIN * noise_over_signal / gait.seconds**1.5)


def rhythm_measures(gait: Gait) -> dict[str, Measure]:
    """Return the measures that need no floor."""
    if math.isnan(gait.cadence):
        return {}
    angles = {"nod_deg": gait.nod, "swing_deg": gait.swing, "rock_deg": gait.rock}
    measures = {name: Measure(value, _GAIT_ERRORS[name]) for name, value in angles.items()}
    return measures | {"cadence_hz": Measure(gait.cadence, _cadence_error(gait))}


def _gait_lengths(gait: Gait, timed: bool) -> dict[str, Measure]:
    # What a user calls the steady speed is as uncertain as the speed is uneven.
    speed = Measure(gait.speed, math.hypot(gait.unevenness / 2, _SPEED_GAIN / gait.seconds))
    measures = {"speed_over_height": speed} if timed else {}
    if not math.isnan(gait.cadence):
        step_error = math.hypot(speed.error, _cadence_error(gait))
        measures["step_over_height"] = Measure(gait.step, step_error)
        measures["bob"] = Measure(gait.bob, _GAIT_ERRORS["bob"])
        measures["sway"] = Measure(gait.sway, _GAIT_ERRORS["sway"])
    return measures
