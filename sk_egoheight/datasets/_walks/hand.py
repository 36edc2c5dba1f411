"""The course of a phone in the hand of someone who films.

Speeds, cadences, bob, sway and heights follow summary statistics of the tracked paths of five real
hand-held clips. Those paths hold no rotations, so the angles and the arm's length are assumed.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy.integrate import cumulative_trapezoid
from scipy.ndimage import gaussian_filter1d

from sk_egoheight.datasets._walks.bouts import Bout, draw_bouts
from sk_egoheight.datasets._walks.climb import Climb
from sk_egoheight.datasets._walks.gait import Gait
from sk_egoheight.datasets._walks.motion import RATE, Course, smooth_noise, smooth_noises
from sk_egoheight.datasets._walks.place import Place
from sk_egoheight.datasets._walks.route import level_axes
from sk_egoheight.datasets._walks.surfaces import UP

HEIGHT_SHARE = (0.74, 0.90)  # Of stature. The real clips' medians are 127 to 153 cm.
_CADENCE_EXPONENT = 0.4  # Of speed. A slower pace shortens steps more than it slows them.

_ARM_M = (0.25, 0.38)  # From the body's axis to the phone, with the elbow bent.
_CLEARANCE_M = 0.15  # Beyond the arm, for sway and for cutting corners.
_RUN_UP_M = 3.0  # More route behind the start, for backing away.
_STEP_RESPONSE_S = 0.3  # Gaussian deviation: starting or stopping takes about two steps.
_TURN_RESPONSE_S = 0.7  # Gaussian deviation: keeps a pan under about 70 degrees a second.
_UNDER_WAY = 0.95  # Share of the smoothing window spent moving that counts as a steady pace.
_SPEED_SPREAD, _SPEED_DRIFT_S = 0.08, 2.0  # Within a bout, as a share of its speed.
_LIFT_LIMIT_M = 0.15  # Either way: the real hands rise and fall by 12 to 30 cm.
_LIFT_SPREAD_M, _LIFT_DRIFT_S = (0.04, 0.13), 3.5  # Before the limit; differs between walks.
# Degrees of yaw, pitch and roll. People aim a phone below the horizon.
_AIM_DEG, _AIM_SPREAD_DEG = (0, 14, 0), (3, 6, 1.5)
_AIM_DRIFT_DEG, _AIM_DRIFT_S = (5, 6, 1.2), 3.0
# Metres and degrees on the six axes, by seconds of correlation: the arm's drift, and tremor.
_UNSTEADINESS = {
    0.6: (0.006, 0.004, 0.006, 0.6, 0.5, 0.4),
    0.08: (0.0003, 0.0003, 0.0003, 0.05, 0.05, 0.04),
}


def plan_hand_course(
    rng: Generator,
    place: Place,
    gait: Gait,
    height: float,
    start: float,
    duration: float,
    climb: Climb | None,
    *,
    crowded: bool,
) -> Course:
    """Hold a phone at a median of `height` metres, from about `start` metres along the route."""
    times = Course.clock(duration)
    arm, usual_speed = rng.uniform(*_ARM_M), gait.cadence * gait.step_length
    reach = place.clear_half_width - _CLEARANCE_M
    arm = min(arm, reach)  # The phone is drawn in between tables.
    room = reach - arm
    lanes = (0.0 if crowded else -room, room)  # The left is then for passers-by.
    bouts = draw_bouts(rng.spawn(1)[0], usual_speed, lanes, forward_only=climb is not None)
    speed, lane, facing, pace = _follow(bouts, times)
    speed *= 1 + _SPEED_SPREAD * smooth_noise(rng, times, _SPEED_DRIFT_S)

    effort = np.hypot(speed, np.gradient(lane, times)) / usual_speed
    stride_rate = gait.cadence * effort**_CADENCE_EXPONENT / 2
    strides = rng.random() + cumulative_trapezoid(stride_rate, times, initial=0)
    progress = start + _RUN_UP_M + cumulative_trapezoid(speed, times, initial=0)
    path = place.path()
    if climb:
        progress, strides = climb.retime(path, progress, strides, gait.step_length)

    moves = gait.sample(strides) * effort[:, None]
    for seconds, spreads in _UNSTEADINESS.items():
        moves += smooth_noises(rng, times, 6, seconds) * spreads
    lift = rng.uniform(*_LIFT_SPREAD_M) * smooth_noise(rng, times, _LIFT_DRIFT_S)
    lift = _LIFT_LIMIT_M * np.tanh(lift / _LIFT_LIMIT_M) + moves[:, 1]

    headings = path.headings(progress)
    angles = rng.normal(_AIM_DEG, _AIM_SPREAD_DEG) + moves[:, 3:]
    angles += smooth_noises(rng, times, 3, _AIM_DRIFT_S) * _AIM_DRIFT_DEG
    angles[:, 0] += np.degrees(headings) + facing

    body = path.points(progress) + lane[:, None] * level_axes(headings)[0]
    right, forward = level_axes(headings + np.radians(facing))
    positions = body + moves[:, :1] * right + (arm + moves[:, 2:3]) * forward
    positions += UP * (height + lift - np.median(lift[times < duration]))[:, None]
    return Course(times, positions, angles, progress, pace, strides, float(lane.mean()))


def _follow(bouts: Iterator[Bout], times: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the speed, lane, facing and pace at `times`, easing from each bout to the next."""
    done, ends = [], [0.0]
    while ends[-1] <= times[-1]:
        done.append(next(bouts))
        ends.append(ends[-1] + done[-1].seconds)
    speeds, lanes, facings = np.array([(bout.speed, bout.lane, bout.facing) for bout in done]).T
    lanes = np.r_[lanes[0], lanes]
    moving = ((speeds != 0) | (np.diff(lanes) != 0)).astype(float)
    current = np.searchsorted(ends, times, side="right") - 1

    def ease(values: np.ndarray, seconds: float = _STEP_RESPONSE_S) -> np.ndarray:
        return gaussian_filter1d(values, seconds * RATE, mode="nearest")

    return (
        ease(speeds[current]),
        ease(np.interp(times, ends, lanes)),
        ease(facings[current], _TURN_RESPONSE_S),
        np.minimum(ease(moving[current]) / _UNDER_WAY, 1),
    )
