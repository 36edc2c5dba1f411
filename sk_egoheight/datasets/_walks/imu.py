"""What a consumer accelerometer and gyroscope record of a course."""

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.constants import g
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from sk_egoheight.datasets._walks.motion import RATE, Course
from sk_egoheight.datasets._walks.surfaces import UP

_SAMPLE_RATE = 100  # Hz
_JITTER_S = 0.0005  # of each sample's moment
_CLOCK_DRIFT = 5e-5  # A quartz clock is off by some tens of parts in a million.
_LATEST_START_S, _LATEST_ORIGIN_S = 0.5, 1000.0  # The logger starts late, and not from zero.
# Deviations: of each axis's gain, of its bias, and of each sample's noise.
_ACCELEROMETER = 0.01, 0.1, 0.05  # the last two in m/s^2
_GYROSCOPE = 0.01, 0.01, 0.005  # the last two in rad/s


def record_imu(rng: Generator, course: Course) -> pd.DataFrame:
    """Return time, specific force and rate of rotation, in axes that are turned at random."""
    times = np.arange(rng.uniform(0, _LATEST_START_S), course.times[-1], 1 / _SAMPLE_RATE)
    times += rng.normal(0, _JITTER_S, len(times))
    mounting = Rotation.from_quat(rng.normal(size=4))
    attitudes = Rotation.from_matrix(course.poses(course.times)[0]) * mounting
    force = attitudes.inv().apply(
        CubicSpline(course.times, course.positions)(course.times, 2) + g * UP
    )
    angular_velocity = (attitudes[:-1].inv() * attitudes[1:]).as_rotvec() * RATE
    readings = {
        "accel": (CubicSpline(course.times, force)(times), _ACCELEROMETER),
        "gyro": (CubicSpline(course.times[1:] - 0.5 / RATE, angular_velocity)(times), _GYROSCOPE),
    }
    clock = rng.uniform(0, _LATEST_ORIGIN_S) + times * rng.normal(1, _CLOCK_DRIFT)
    table = {"time_s": clock}
    for name, (values, (gain, bias, noise)) in readings.items():
        values = values * rng.normal(1, gain, 3) + rng.normal(0, bias, 3)
        values += rng.normal(0, noise, values.shape)
        table |= {f"{name}_{axis}": column for axis, column in zip("xyz", values.T, strict=True)}
    return pd.DataFrame(table).round(5)
