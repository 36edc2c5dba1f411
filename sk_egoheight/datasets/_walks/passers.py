"""Other people, drawn as rounded cut-outs that turn to the camera, one for each body part."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from sk_egoheight.datasets._walks.motion import Course
from sk_egoheight.datasets._walks.place import Place
from sk_egoheight.datasets._walks.route import level_axes
from sk_egoheight.datasets._walks.surfaces import UP, Material, random_tint

_ELBOW_ROOM = 0.56  # Metres between the middles of two people who pass.


@dataclass(frozen=True)
class _Passer:
    """Someone who is at `meeting` metres along the route at `time`. Oncoming speed is negative."""

    time: float
    meeting: float
    speed: float
    far_lane: float
    near_lane: float
    stature: float
    girth: float
    phase: float


class Crowd:
    """People who come the other way, overtake, or walk on ahead. `materials` has a row a part."""

    def __init__(self, rng: Generator, place: Place, course: Course) -> None:
        self.course, self.place, self.path = course, place, place.path()
        self.passers: list[_Passer] = []
        self.materials: list[Material] = []
        edge = place.clear_half_width if place.table_height else place.width / 2 - 0.28
        lanes = np.linspace(-edge, edge, 41)
        gaps = np.abs(lanes - course.across)
        lanes = lanes[gaps >= min(_ELBOW_ROOM, gaps.max())]  # In a narrow aisle they squeeze by.
        end = course.times[-1]
        own_speed = np.ptp(course.progress) / end
        time = rng.uniform(0.5, 3.5)
        while time < end + 5:
            meeting = course.progress[0] + own_speed * time
            oncoming = rng.random() < 0.85
            speed = -rng.uniform(0.9, 1.6) if oncoming else own_speed + rng.uniform(0.3, 0.6)
            self._add(rng, time, meeting, speed, (rng.uniform(-edge, edge), rng.choice(lanes)))
            time += 1 + rng.exponential(2.2)
        if rng.random() < 0.5:
            ahead = course.progress[0] + rng.uniform(2.5, 6)
            speed = own_speed * rng.uniform(0.9, 1.15)
            lane = course.across + rng.normal(0, 0.2)
            self._add(rng, 0, ahead, speed, (lane, rng.choice(lanes)))

    def _add(
        self, rng: Generator, time: float, meeting: float, speed: float, lanes: tuple[float, float]
    ) -> None:
        body = rng.normal(1.71, 0.09), rng.uniform(0.9, 1.25), rng.uniform(0, 2 * np.pi)
        self.passers.append(_Passer(time, meeting, speed, *lanes, *body))
        cloth = str(rng.choice(["plain cloth", "patterned cloth"]))
        top = Material(cloth, rng.uniform(35, 190), random_tint(rng, 16), cutout=True)
        legs = Material("plain cloth", rng.uniform(30, 110), (rng.uniform(-4, 14), -3), cutout=True)
        skin = Material("head", rng.uniform(65, 170), (-13, 17), cutout=True)
        dark = Material("head", rng.uniform(25, 80), (-3, 3), cutout=True)
        sleeve = replace(top, shade=top.shade * 0.88)
        forearm = sleeve if rng.random() < 0.6 else replace(skin, texture="plain cloth")
        face = skin if speed < 0 else dark
        shadow = Material("head", 10, opacity=0.22, cutout=True, solid=False)
        self.materials += [shadow, *[dark, legs, legs, sleeve, forearm, skin] * 2]
        self.materials += [legs, skin, top, dark, face]

    def frames(self, times: np.ndarray) -> np.ndarray:
        """Return every part at each time, as `(times, parts, 3, 3)` like `Surfaces.frames`."""
        cameras = self.course.resample(self.course.positions, times)
        progress = self.course.resample(self.course.progress, times)
        parts = [self._parts(passer, times, cameras, progress) for passer in self.passers]
        return np.concatenate(parts, axis=1)

    def _parts(
        self, passer: _Passer, times: np.ndarray, cameras: np.ndarray, progress: np.ndarray
    ) -> np.ndarray:
        along = passer.meeting + passer.speed * (times - passer.time)
        right, forward = level_axes(self.path.headings(along))
        closeness = expit((3.2 - np.abs(along - progress)) / 0.7)
        lane = passer.far_lane + closeness * (passer.near_lane - passer.far_lane)
        feet = self.path.points(along) + lane[:, None] * right
        feet[:, 2] += self.place.elevation(feet)
        feet[(along < 0) | (along > self.path.length - 0.3)] -= UP * 1000  # Out of sight.
        cadence = np.sqrt(abs(passer.speed) / 0.382)
        starts, ends, widths = _limbs(np.pi * cadence * times + passer.phase)
        axes = np.stack([right, forward * np.sign(passer.speed), 0 * right + UP], axis=1)
        starts, ends = (feet[:, None] + passer.stature * joints @ axes for joints in (starts, ends))
        widths = widths[:, None] * passer.stature * passer.girth
        length = ends - starts
        side = np.cross(length, starts - cameras[:, None])
        side *= widths / np.linalg.norm(side, axis=-1, keepdims=True)
        parts = np.stack([length, side, starts - side / 2], axis=2)
        shadow = np.stack([forward * 0.8, right * 0.6, feet - 0.4 * forward - 0.3 * right], axis=1)
        return np.concatenate([shadow[:, None], parts], axis=1)


def _limbs(phase: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each part's two ends (right, forward, up) and its width, in statures."""
    zero = np.zeros_like(phase)
    hips = np.stack([0.012 * np.cos(phase), zero, 0.52 + 0.008 * np.cos(2 * phase)], axis=-1)

    def hang(angle: np.ndarray) -> np.ndarray:
        return np.stack([zero, np.sin(angle), -np.cos(angle)], axis=-1)

    parts = []
    for side in (-1, 1):
        swing = side * np.sin(phase)
        thigh = hang(0.1 + 0.38 * swing)
        shin = hang(0.05 + 0.38 * swing - 0.9 * np.maximum(side * np.cos(phase + 0.4), 0) ** 2)
        upper, lower = hang(-0.3 * swing), hang(0.3 - 0.45 * swing)
        hip, shoulder = hips + np.array([[side * 0.048, 0, 0], [side * 0.122, 0, 0.29]])[:, None]
        knee, elbow = hip + 0.245 * thigh, shoulder + 0.175 * upper + [side * 0.012, 0, 0]
        ankle, wrist = knee + 0.24 * shin, elbow + 0.15 * lower
        parts += [
            (ankle + np.array([0, -0.03, 0.02]), ankle + np.array([0, 0.09, -0.04]), 0.06),
            (knee - 0.04 * shin, ankle + 0.01 * shin, 0.066),
            (hip - 0.04 * thigh, knee + 0.04 * thigh, 0.094),
            (shoulder - 0.025 * upper, elbow + 0.03 * upper, 0.06),
            (elbow - 0.03 * lower, wrist + 0.01 * lower, 0.048),
            (wrist - 0.01 * lower, wrist + 0.08 * lower, 0.04),
        ]
    for low, high, ahead, width in [
        (-0.07, 0.1, 0, 0.19),
        (0.29, 0.39, 0, 0.06),
        (-0.02, 0.335, 0.005, 0.225),
        (0.37, 0.485, 0, 0.1),
        (0.34, 0.46, 0.012, 0.085),
    ]:
        bottom, top = hips + np.array([[0, ahead, low], [0, ahead, high]])[:, None]
        parts.append((bottom, top, width))
    starts, ends, widths = zip(*parts, strict=True)
    return np.stack(starts, axis=1), np.stack(ends, axis=1), np.array(widths)
