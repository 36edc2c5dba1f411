"""The camera's course through a place."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from sk_egoheight.datasets._walks.climb import Climb
from sk_egoheight.datasets._walks.gait import Gait
from sk_egoheight.datasets._walks.place import Place
from sk_egoheight.datasets._walks.route import level_axes
from sk_egoheight.datasets._walks.surfaces import UP

RATE = 120  # The course is worked out at this rate, so that it is the same at any frame rate.
_GLANCE = {"waist": 0.1, "chest": 0.25, "head": 1.0}  # How much of a glance a mount follows.
_LEVEL_CAMERA = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])


@dataclass(frozen=True)
class Course:
    """Where the camera is at each of `times`.

    `angles` are yaw (to the right), pitch (down) and roll (clockwise from behind), in degrees.
    `progress` is metres along the path, and `pace` is 1 when under way and 0 in a stop.
    """

    times: np.ndarray
    positions: np.ndarray
    angles: np.ndarray
    progress: np.ndarray
    pace: np.ndarray
    strides: np.ndarray
    across: float

    @staticmethod
    def clock(duration: float) -> np.ndarray:
        """Return the `times` of a course, which outlasts the last frame's exposure."""
        return np.arange(int((duration + 0.2) * RATE)) / RATE

    def resample(self, values: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Return one of the fields at other times."""
        columns = values.reshape(len(values), -1).T
        samples = np.stack([np.interp(times, self.times, column) for column in columns], axis=-1)
        return samples.reshape(len(times), *values.shape[1:])

    def poses(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return rotations from camera axes (right, down, ahead) to the world, and positions."""
        angles = self.resample(self.angles, times) * [-1, -1, 1]
        rotations = Rotation.from_euler("ZXY", angles, degrees=True).as_matrix() @ _LEVEL_CAMERA
        return rotations, self.resample(self.positions, times)

    def stabilised(self) -> "Course":
        """Smooth the rotation as a gimbal does. It can do nothing about bob and sway."""
        smooth = gaussian_filter1d(self.angles, 0.5 * RATE, axis=0)
        return replace(self, angles=0.96 * smooth + 0.04 * self.angles)


def smooth_noise(rng: Generator, times: np.ndarray, seconds: float) -> np.ndarray:
    """Draw a smooth signal of about unit deviation, with a correlation time of `seconds`."""
    knots = np.arange(-2, times[-1] / seconds + 3) * seconds - rng.uniform(0, seconds)
    return CubicSpline(knots, rng.normal(size=len(knots)))(times)


def smooth_noises(rng: Generator, times: np.ndarray, count: int, seconds: float) -> np.ndarray:
    """Draw `count` independent signals as `smooth_noise` does, one a column."""
    return np.stack([smooth_noise(rng, times, seconds) for _ in range(count)], axis=1)


def _pulse(times: np.ndarray, start: float, hold: float, ramp: float) -> np.ndarray:
    rise = np.clip(np.minimum(times - start, start + hold + 2 * ramp - times) / ramp, 0, 1)
    return rise * rise * (3 - 2 * rise)


def _stops(rng: Generator, times: np.ndarray, duration: float) -> np.ndarray:
    """Return the pace of a walk that stops once in every 12 s or so."""
    count = max(round(duration / 12), 1)
    span = duration / count
    starts = (np.arange(count) + rng.uniform(0.2, 0.5, count)) * span
    ramp = min(0.8, span / 10)
    stops = [_pulse(times, at, span * rng.uniform(0.12, 0.22), ramp) for at in starts]
    return 1 - np.sum(stops, axis=0)


def _glances(rng: Generator, times: np.ndarray) -> np.ndarray:
    """Return the yaw and pitch of looks to the side and at the floor."""
    angles, start = np.zeros((len(times), 2)), rng.uniform(-1, 6)
    while start < times[-1]:
        target = np.clip(rng.normal([0, 2], [17, 5]), -35, 35)
        angles += _pulse(times, start, *rng.uniform([0.2, 0.35], [1, 0.6]))[:, None] * target
        start += 2.2 + rng.exponential(3)
    return angles


def plan_course(
    rng: Generator,
    place: Place,
    gait: Gait,
    height: float,
    start: float,
    duration: float,
    climb: Climb | None,
    *,
    mount: str,
    stops: bool,
) -> Course:
    """Carry a camera at a mean of `height` metres, from `start` metres along the route."""
    times = Course.clock(duration)
    room = place.clear_half_width - 0.35
    across = rng.uniform(-room, room)
    aim = rng.normal([0, 6, 0], [4, 5, 2.5])
    pace = _stops(rng.spawn(1)[0], times, duration) if stops else np.ones_like(times)

    cadence = gait.cadence * (
        1 + 0.012 * smooth_noise(rng, times, 2.5) + 0.015 * smooth_noise(rng, times, 0.5)
    )
    step_length = gait.step_length * (1 + 0.02 * smooth_noise(rng, times, 2))
    strides = rng.random() + cumulative_trapezoid(cadence * pace**0.3 / 2, times, initial=0)
    progress = start + cumulative_trapezoid(cadence * step_length * pace, times, initial=0)
    path = place.path(across)
    if climb:
        progress, strides = climb.retime(path, progress, strides, gait.step_length)

    moves = gait.sample(strides) * (1 + 0.12 * smooth_noises(rng, times, 6, 0.7)) * pace[:, None]
    moves += smooth_noises(rng, times, 6, 0.8) * [0.004, 0.0025, 0.006, 0.8, 0.6, 0.45]
    moves[:, 0] += 0.05 * smooth_noise(rng, times, 3.5)
    moves[:, 3:] += smooth_noises(rng, times, 3, 4) * [1.5, 0.8, 0.5]
    # The strap shakes.
    moves[:, 3:] += smooth_noises(rng, times, 3, 0.07) * 0.05 * (0.3 + pace[:, None])
    moves[:, 3:5] += _GLANCE[mount] * _glances(rng, times)

    headings = path.headings(progress)
    right, forward = level_axes(headings)
    positions = path.points(progress) + moves[:, :1] * right + moves[:, 2:3] * forward
    positions += UP * (height + moves[:, 1:2] - moves[:, 1].mean())
    angles = aim + moves[:, 3:]
    angles[:, 0] += np.degrees(headings)
    return Course(times, positions, angles, progress, pace, strides, across)
