"""How people walk, and how that moves a camera at the waist, chest or head, or in the hand.

The figures are fitted to 23 straight walks and 6 jogs from mocap.cs.cmu.edu, a database funded by
NSF EIA-0196217. Those of the hand follow summary statistics of five real hand-held clips.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri

# The range of a mount's height, as a share of stature.
MOUNTS = {"waist": (0.52, 0.59), "chest": (0.70, 0.78), "head": (0.95, 1.0)}
_MEAN_STATURE = 1.73
_STATURE_SPREAD = 0.095

# Each wave is (axis, cycles per stride, amplitude, phase). Axes 0 to 2 are right, up and forward
# in cm; axes 3 to 5 are yaw, pitch and roll in degrees.
_SWAY, _BOB = 0, 1
_WALKING_BOB = [(1, 2, 0.95, 3.0), (1, 1, 0.38, -0.9), (1, 4, 0.3, -2.6)]
_WALKING = {
    "waist": [
        *[(0, 1, 2.4, -1.5), (2, 2, 1.43, 1.5), (3, 1, 4.3, 0.2), (3, 3, 0.55, -1.6)],
        *[(4, 1, 0.65, -0.6), (4, 2, 1.16, -0.6), (4, 4, 0.21, -1.8)],
        *[(5, 1, 5.2, 2.3), (5, 3, 1.07, 2.5)],
    ],
    "chest": [
        *[(0, 1, 2.5, -1.4), (2, 2, 1.1, 1.5), (3, 1, 3.5, 2.7), (3, 3, 0.71, -1.6)],
        *[(4, 1, 0.64, -1.9), (4, 2, 1.07, -1.3), (4, 4, 0.27, -1.8)],
        *[(5, 1, 1.9, -2.9), (5, 3, 0.33, -1.3)],
    ],
    "head": [
        *[(0, 1, 2.6, -1.6), (2, 2, 0.83, 1.5), (3, 1, 2.4, 2.8), (3, 3, 0.19, 0.7)],
        *[(4, 1, 0.95, -3.1), (4, 2, 0.78, -2.3), (4, 4, 0.24, 0.1)],
        *[(5, 1, 1.1, -3.0), (5, 3, 0.28, 0.7)],
    ],
}
_RUNNING_BOB = [(1, 2, 4.6, -0.4), (1, 1, 0.5, 0.2)]
_RUNNING = {
    "waist": [
        *[(0, 1, 0.42, 0.6), (2, 2, 1.85, 0.5), (3, 1, 5.5, -2.6), (4, 2, 1.63, -1.2)],
        *[(4, 4, 0.56, -0.1), (5, 1, 3.5, 2.2), (5, 3, 1.41, -2.2)],
    ],
    "chest": [
        *[(0, 1, 0.75, -1.3), (2, 2, 1.24, 0.7), (3, 1, 12.1, -3.0), (4, 1, 1.33, -3.0)],
        *[(4, 2, 1.78, 3.0), (5, 1, 1.8, -1.8)],
    ],
    "head": [
        *[(0, 1, 1.1, -1.1), (2, 2, 1.14, 0.8), (3, 1, 7.2, -3.0), (4, 1, 1.23, -1.2)],
        *[(4, 2, 0.45, -0.8), (5, 1, 0.53, 0.6)],
    ],
}
# The arm absorbs much of the bob, and the eye keeps the picture steady.
_HAND = [
    *[(0, 1, 2.4, -1.5), (1, 2, 0.75, 3.0), (1, 1, 0.25, -0.9), (2, 2, 0.7, 1.5)],
    *[(3, 1, 0.9, 2.7), (4, 2, 0.35, -1.3), (5, 1, 0.6, -2.9)],
]
_HAND_CADENCE_HZ, _HAND_RANGE_HZ = 1.5, 0.35  # The real clips bob at 1.0 to 1.8 Hz.
_HAND_STEP_M_PER_HZ, _HAND_STEP_SPREAD = 0.31, 0.12  # They show 0.5 m at 1.45 Hz and at 1.8 Hz.
# Deviation of the log of each axis's amplitude, beyond what step length and cadence explain.
_AMPLITUDE_SPREAD = np.array([0.16, 0.23, 0.2, 0.45, 0.45, 0.4])
_PERSONAL = 0.8  # So much of a deviation stays with the person; the rest is new with each walk.


@dataclass(frozen=True)
class Person:
    """A wearer. `traits` are standard normal: cadence, step length, and the six amplitudes."""

    stature: float
    mount_heights: dict[str, float]
    traits: np.ndarray
    phases: np.ndarray


@dataclass(frozen=True)
class Gait:
    """One walk's steps per second, metres per step, and waves (as above, but in metres)."""

    cadence: float
    step_length: float
    waves: np.ndarray

    def sample(self, strides: np.ndarray) -> np.ndarray:
        """Return the `(n, 6)` displacements after so many strides."""
        axes, cycles, amplitudes, phases = self.waves.T
        values = amplitudes * np.cos(2 * np.pi * strides[:, None] * cycles - phases)
        return values @ np.eye(6)[axes.astype(int)]


def top_speed(running: bool) -> float:
    """Return the speed in m/s that nobody exceeds, and for which routes are long enough."""
    return 5.5 if running else 2.3


def draw_people(rng: Generator, count: int) -> list[Person]:
    """Draw adults, one from each equal share of the statures, so that a few span the range."""
    shares = (rng.permutation(count) + rng.uniform(0.15, 0.85, count)) / count
    statures = np.clip(_MEAN_STATURE + _STATURE_SPREAD * ndtri(shares), 1.5, 1.97)
    return [
        Person(
            round(stature, 3),
            {mount: stature * rng.uniform(*share) for mount, share in MOUNTS.items()},
            rng.normal(size=8),
            rng.normal(0, 0.35, (6, 5)),
        )
        for stature in statures.tolist()
    ]


def draw_gait(rng: Generator, person: Person, mount: str, running: bool) -> Gait:
    """Draw how `person` moves on one occasion."""
    deviations = _PERSONAL * person.traits + np.sqrt(1 - _PERSONAL**2) * rng.normal(size=8)
    size = person.stature / _MEAN_STATURE
    gains = np.exp(_AMPLITUDE_SPREAD * np.clip(deviations[2:], -2, 2) * (0.5 if running else 1))
    if mount == "hand":  # Someone who films takes slow, short, soft steps.
        cadence = _HAND_CADENCE_HZ + _HAND_RANGE_HZ * np.tanh(deviations[0])
        size *= np.exp(_HAND_STEP_SPREAD * np.clip(deviations[1], -2, 2))
        step_length, typical = _HAND_STEP_M_PER_HZ * cadence * size, _HAND
    else:
        pace = np.tanh(0.7 * deviations[0])
        cadence = 2.7 + 0.2 * pace if running else 1.8 + 0.3 * pace
        # With stature's 5.5 %, step length at a given cadence varies by 10 %.
        step_length = (0.466 if running else 0.382) * cadence * size * np.exp(0.084 * deviations[1])
        step_length = min(step_length, top_speed(running) / cadence)
        if not running:
            gains[_BOB] *= min(size * (step_length / size / 0.665) ** 3.7, 3.0)
            gains[_SWAY] *= (cadence / 1.74) ** -2.8
        typical = _RUNNING_BOB + _RUNNING[mount] if running else _WALKING_BOB + _WALKING[mount]
    waves = np.array(typical)
    axes, cycles = waves[:, :2].astype(int).T
    waves[:, 2] *= gains[axes] * np.where(axes < 3, 0.01, 1)
    waves[:, 3] += person.phases[axes, cycles] + rng.normal(0, 0.15, len(waves))
    return Gait(float(cadence), float(step_length), waves)
