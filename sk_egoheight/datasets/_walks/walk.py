"""One simulated walk: its frames, and the truth about them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import product
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
from cachetools import LRUCache, cached
from scipy.integrate import trapezoid
from scipy.ndimage import gaussian_filter1d

from sk_egoheight.datasets._walks.climb import LEVEL_SHARE, plan_climb
from sk_egoheight.datasets._walks.gait import Person, draw_gait, draw_people, top_speed
from sk_egoheight.datasets._walks.hallway import Hallway
from sk_egoheight.datasets._walks.hand import HEIGHT_SHARE, plan_hand_course
from sk_egoheight.datasets._walks.imu import record_imu
from sk_egoheight.datasets._walks.lens import Lens
from sk_egoheight.datasets._walks.motion import RATE, Course, plan_course
from sk_egoheight.datasets._walks.passers import Crowd
from sk_egoheight.datasets._walks.place import Place, furnish, plan_place
from sk_egoheight.datasets._walks.sensor import record
from sk_egoheight.datasets._walks.settings import BACKGROUNDS, MOUNTS, Settings
from sk_egoheight.datasets._walks.stage import Stage
from sk_egoheight.datasets._walks.stairs import plan_flight
from sk_egoheight.datasets._walks.street import Street
from sk_egoheight.datasets._walks.surfaces import Scenery
from sk_egoheight.datasets._walks.tables import add_tables

# Each concern has its own stream of random numbers, so that one option changes one thing.
_PEOPLE, _PLACE, _BODY, _COURSE, _CROWD, _SENSOR, _HAND, _TABLES, _FLIGHT, _CLIMB = range(10)
_IMU = 10
_LATEST_START = 12.0  # Metres along the route.
_LANDING_M = 3.0  # Level floor beyond the furthest that a walk on stairs can go.
_PATH_SMOOTHING_S = 0.25  # Takes the bob out of a path's length, as for the real clips.


def plan_walks(settings: Settings) -> Iterator["Walk"]:
    """Yield a set's walks in the order of its table. Nothing is drawn until it is asked for."""
    people = draw_people(np.random.default_rng([settings.random_state, _PEOPLE]), settings.n_people)
    for number, mount, background in product(
        range(settings.n_people), settings.mounts, settings.backgrounds
    ):
        yield Walk(settings, number, people[number], mount, background)


class Walk:
    """One person's walk with one mount and background."""

    def __init__(
        self, settings: Settings, number: int, person: Person, mount: str, background: str
    ) -> None:
        self.settings, self.number, self.person = settings, number, person
        self.mount, self.background = mount, background
        self.person_id = f"p{number + 1:02d}"
        self.name = f"{self.person_id}_{mount}_{background}.mp4"
        self.imu_name = self.name.replace(".mp4", "_imu.csv")
        self._key = [number + 1, MOUNTS.index(mount), BACKGROUNDS.index(background)]
        self.times = np.arange(round(settings.duration * settings.fps)) / settings.fps

        rng = self._rng(_BODY)
        if mount == "hand":
            self.height = round(person.stature * self._rng(_HAND).uniform(*HEIGHT_SHARE), 3)
        else:
            self.height = round(person.mount_heights[mount] + rng.normal(0, 0.005), 3)
        self.gait = draw_gait(rng, person, mount, settings.running)
        fov = round(rng.uniform(*settings.fov), 2)
        self.lens = Lens(*settings.size, fov, settings.distortion)
        self._start = rng.uniform(2, _LATEST_START)
        self.place = self._plan_place()

    @cached_property
    def course(self) -> Course:
        return self._unstabilised.stabilised() if self.settings.stabilised else self._unstabilised

    @cached_property
    def _unstabilised(self) -> Course:
        rng, settings, flight = self._rng(_COURSE), self.settings, self.place.flight
        climb = plan_climb(self._rng(_CLIMB), flight, self.number) if flight else None
        carried = rng, self.place, self.gait, self.height, self._start, settings.duration, climb
        if self.mount == "hand":
            course = plan_hand_course(*carried, crowded=self.background == "dynamic")
        else:
            course = plan_course(*carried, mount=self.mount, stops=settings.stops)
        if climb:
            course.positions[:, 2] += climb.lift(course.positions, course.strides)
        return course

    @cached_property
    def stage(self) -> Stage:
        dynamic = self.background == "dynamic"
        crowd = Crowd(self._rng(_CROWD), self.place, self.course) if dynamic else None
        coarseness = int(self.lens.focal < 200) + int(self.lens.focal < 100)
        return Stage(_scenery(self.place, coarseness), crowd, self.course, self.lens)

    def truth(self) -> dict[str, Any]:
        """Return the walk's row of the table."""
        course = self.course
        filmed = course.times <= self.times[-1]
        under_way = filmed & (course.pace == 1)
        speeds, stride_rates = np.gradient([course.progress, course.strides], course.times, axis=1)
        distance = np.ptp(course.resample(course.progress, self.times))
        if self.mount == "hand" or self.place.flight:  # The route's length is not the camera's.
            speeds[filmed] = _smoothed_speeds(course.positions[filmed])
            distance = trapezoid(speeds[filmed], course.times[filmed])
        row = {
            "video": self.name,
            "height_cm": round(100 * self.height, 1),
            "person": self.person_id,
            "mount": self.mount,
            "background": self.background,
            "fov": self.lens.fov,
            "speed": round(_mean(speeds[under_way]), 3),
            "cadence_hz": round(2 * _mean(stride_rates[under_way]), 3),
            "pitch": round(course.angles[filmed, 1].mean(), 2),
            "ceiling_cm": round(100 * self.place.ceiling, 1),
            "width_cm": round(100 * self.place.width, 1),
            "stature_cm": round(100 * self.person.stature, 1),
            "distance": round(distance, 3),
        }
        if self.place.table_height:
            row["table_cm"] = round(100 * self.place.table_height, 1)
        if self.place.flight:
            on_flight = self.place.flight.weight(course.positions[filmed, 1])
            row["stairs_share"] = round(on_flight.mean(), 2)
        if self.settings.imu:
            row["imu"] = self.imu_name
        return row

    def imu(self) -> pd.DataFrame:
        """Return the table of an accelerometer and a gyroscope that are fixed to the camera."""
        # The sensor shakes with the body, whatever the picture does.
        return record_imu(self._rng(_IMU), self._unstabilised)

    def frames(self) -> Iterator[np.ndarray]:
        """Yield the RGB frames, as they are before encoding."""
        return record(self._rng(_SENSOR), self.stage, self.times, self.place.outdoors)

    def poses(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each frame's rotation from camera to world, and its position in metres."""
        return self.course.poses(self.times)

    def angles(self) -> np.ndarray:
        """Return each frame's yaw (right), pitch (down) and roll (clockwise), in degrees."""
        return self.course.resample(self.course.angles, self.times)

    def flow(self, first: int, second: int) -> np.ndarray:
        """Return where each pixel of frame `first` has moved by frame `second`.

        The result is `(height, width, 2)`, x then y in pixels, and includes the passers-by.
        """
        times = self.times[[first, second]]
        _, owner = next(self.stage.images(times[:1], shutter=0))
        before, after = self.stage.seen_from_camera(times)
        rotations, _ = self.course.poses(times)
        # Pixels that show nothing are infinitely far off, so only the rotation moves them.
        moves = np.concatenate([np.linalg.pinv(before) @ after, [rotations[0].T @ rotations[1]]])
        rows, columns = np.mgrid[: self.lens.height, : self.lens.width]
        rays = np.stack([*self.lens.rays(columns, rows), np.ones(owner.shape)], axis=-1)
        x, y, z = np.einsum("hwi,hwij->jhw", rays, moves[owner])
        moved = self.lens.pixels(x / z, y / z)
        return np.stack([moved[0] - columns, moved[1] - rows], axis=-1, dtype=np.float32)

    def _rng(self, concern: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.random_state, concern, *self._key])

    def _place_rng(self, concern: int) -> np.random.Generator:
        if self.settings.place == "hallway":  # It is the same for everyone.
            return np.random.default_rng([self.settings.random_state, concern])
        return self._rng(concern)

    def _plan_place(self) -> Place:
        settings, flight = self.settings, None
        furthest = top_speed(settings.running) * settings.duration
        reach = _LATEST_START + furthest + 3
        if settings.stairs:
            landing = _LANDING_M + max(LEVEL_SHARE) * furthest
            flight = plan_flight(self._place_rng(_FLIGHT), landing, settings.duration)
            reach = flight.run + 2 * landing
        rng = self._place_rng(_PLACE)
        place = plan_place(rng, reach, settings.place == "outdoors", settings.turns)
        if settings.furniture:
            place = furnish(self._place_rng(_TABLES), place)
        return replace(place, flight=flight)


def _smoothed_speeds(positions: np.ndarray) -> np.ndarray:
    smooth = gaussian_filter1d(positions, _PATH_SMOOTHING_S * RATE, axis=0, mode="nearest")
    return np.linalg.norm(np.gradient(smooth, axis=0), axis=1) * RATE


def _mean(values: np.ndarray) -> float:
    """Return NaN for no values: a short hand-held clip may never get under way."""
    return values.mean() if values.size else np.nan


@cached(LRUCache(1), key=lambda *arguments: repr(arguments), lock=Lock())
def _scenery(place: Place, coarseness: int) -> Scenery:
    """Build a place, or reuse the last one, as every walk in a shared hallway can."""
    scenery = (Street if place.outdoors else Hallway)(place, coarseness)
    if place.table_height:
        add_tables(scenery, place, place.table_height)
    return scenery
