"""Invented motion: walking and jogging in a circle, and boxing on the spot."""

from dataclasses import dataclass

import numpy as np

from sk_egoheight.datasets._figures.figure import ANKLE_HEIGHT
from sk_egoheight.pose._kinematics import forward_kinematics
from sk_egoheight.pose._rotations import wrap_degrees
from sk_egoheight.pose._skeleton import JOINT_NAMES, Skeleton

ACTIONS = ("walk", "jog", "box")
ANKLES = [JOINT_NAMES.index("left_ankle"), JOINT_NAMES.index("right_ankle")]
_TORSO, _HEAD = 0, 1
# The upper part of each limb, left then right. Its lower part comes next.
_ARMS, _LEGS = (2, 4), (6, 8)


@dataclass(frozen=True)
class Style:
    """How one subject is built and moves."""

    skeleton: Skeleton
    posture: np.ndarray  # (10, 3) degrees, added to every pose
    amplitudes: np.ndarray  # (10, 3), scaling each angle's swing
    tempo: float


def make_style(rng: np.random.Generator) -> Style:
    """Draw a subject's proportions and style of movement."""
    adult = Skeleton().scaled(rng.uniform(0.92, 1.1))
    trunk, arms, legs = rng.uniform(0.95, 1.05, 3)
    lengths = adult.lengths * np.repeat([trunk, arms, legs], [2, 4, 4])
    skeleton = Skeleton(lengths, adult.sockets * (rng.uniform(0.9, 1.1), trunk, 1))
    return Style(
        skeleton, rng.normal(0, 2.5, (10, 3)), rng.uniform(0.8, 1.2, (10, 3)), rng.uniform(0.9, 1.1)
    )


def perform(
    action: str, style: Style, times: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the angles (n, 30) and the pelvis's positions (n, 3) of one trial."""
    beats = times * style.tempo
    if action == "box":
        angles, heading, root = _box(beats, rng)
    else:
        angles, heading, root = _circle(beats, action == "jog", style.amplitudes, rng)
    angles += style.posture + 2 * _drift(times, rng, 30).reshape(-1, 10, 3)
    angles[:, _HEAD] += _drift(times, rng, 3) * (6, 3, 0)
    angles[:, _TORSO, 0] += heading
    angles = wrap_degrees(angles.reshape(-1, 30))
    ankles = forward_kinematics(angles, style.skeleton)[:, ANKLES, 1]
    root[:, 1] += ANKLE_HEIGHT - ankles.min(axis=1)
    return angles, root


def _drift(times: np.ndarray, rng: np.random.Generator, count: int) -> np.ndarray:
    """Return `count` slow, never repeating curves of about unit size."""
    rates, phases = rng.uniform(0.3, 2.5, (3, count)), rng.uniform(0, 2 * np.pi, (3, count))
    return 0.8 * np.sin(times[:, None, None] * rates + phases).sum(axis=1)


def _bump(phase: np.ndarray, centre: float, sharpness: float) -> np.ndarray:
    return np.exp(sharpness * (np.cos(phase - 2 * np.pi * centre) - 1))


def _circle(
    times: np.ndarray, jogging: bool, amplitudes: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    def by_gait(walk: float, jog: float) -> float:
        return jog if jogging else walk

    # Phase 0 is the left heel's strike.
    phase = 2 * np.pi * (by_gait(0.9, 1.35) * times + rng.random())
    phase += 0.15 * _drift(times, rng, 1)[:, 0]
    swing, mean_pose = np.zeros((len(times), 10, 3)), np.zeros((10, 3))
    for arm, leg, own in zip(_ARMS, _LEGS, (phase, phase + np.pi), strict=True):
        swing[:, leg, 0] = by_gait(21, 27) * np.cos(own + 0.35)
        swing[:, leg, 1] = -3 * np.sin(own)
        swing[:, leg + 1, 0] = by_gait(14, 35) * _bump(own, 0.14, 5)
        swing[:, leg + 1, 0] += by_gait(58, 85) * _bump(own, 0.72, by_gait(2.6, 1.7))
        swing[:, arm, 0] = -by_gait(18, 28) * np.cos(own)
        swing[:, arm + 1, 0] = -by_gait(11, 14) * np.cos(own - 0.4)
        mean_pose[leg : leg + 2] = (by_gait(9, 22), 0, 6), (5, 0, 0)
        mean_pose[arm] = by_gait(-3, -15), by_gait(-26, -20), -by_gait(10, 20)
        mean_pose[arm + 1, 0] = by_gait(26, 90)
    swing[:, _TORSO, 0] = by_gait(4, 9) * np.cos(phase)
    swing[:, _HEAD, 0] = -0.7 * swing[:, _TORSO, 0]
    mean_pose[_TORSO, 1] = by_gait(2, 9)

    radius = rng.uniform(1.3, 1.6)
    bearing = rng.uniform(0, 2 * np.pi) + by_gait(1.2, 2.2) * times / radius
    flight = by_gait(0, 0.06) * _bump(2 * phase, 0.85, 2)
    root = np.column_stack([radius * np.sin(bearing), flight, radius * np.cos(bearing)])
    return mean_pose + amplitudes * swing, np.degrees(bearing) + 90, root


def _box(times: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    angles = np.zeros((len(times), 10, 3))
    drift = _drift(times, rng, 5)
    crouch = 6 * np.sin(2 * np.pi * 1.4 * times) + 4 * drift[:, 0]
    angles[:, _TORSO, 1] = 10 + 3 * drift[:, 1]
    for arm, leg, lead in zip(_ARMS, _LEGS, (1, -1), strict=True):
        angles[:, arm : arm + 2] = (38, -20, -8), (120, 0, 0)
        angles[:, leg : leg + 2] = (22 + 13 * lead, 9, 10), (26, 0, 0)
        angles[:, leg : leg + 2, 0] += crouch[:, None] * (0.5, 1)

    jab, hook, uppercut = np.array(
        [[(48, 22, -40), (-105, 0, 0)], [(35, 35, -45), (-35, 0, 0)], [(45, 0, 5), (-35, 0, 0)]]
    )
    moment = rng.uniform(0, 0.5)
    while moment < times[-1] + 0.5:
        side = rng.integers(2)
        reach = rng.uniform(0.8, 1) * np.exp(-(((times - moment) / rng.uniform(0.11, 0.16)) ** 2))
        punch = (jab, jab, hook, uppercut)[rng.integers(4)]
        angles[:, _ARMS[side] : _ARMS[side] + 2] += reach[:, None, None] * punch
        # The torso turns into the punch, over legs that stay put and under a steady gaze.
        yaw = (25 if side else -18) * reach
        angles[:, _TORSO, 0] += yaw
        angles[:, _HEAD, 0] -= 0.8 * yaw
        angles[:, _LEGS, 2] += 0.6 * yaw[:, None] * (-1, 1)
        moment += rng.uniform(0.4, 0.9)
    root = 0.2 * drift[:, 2:] * (1, 0, 1)
    return angles, rng.uniform(20, 80) + 20 * drift[:, 3], root
