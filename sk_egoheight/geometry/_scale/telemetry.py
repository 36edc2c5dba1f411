"""Matching a video's sensors with its walk."""

import math
import os
from threading import Lock
from typing import TYPE_CHECKING, Any

from cachetools import LRUCache, cached

from sk_egoheight._core.fingerprint import fingerprint
from sk_egoheight.geometry._camera import Floats
from sk_egoheight.geometry._measurement import Measure, WalkMeasurement, with_measures
from sk_egoheight.geometry._scale.gps import height_from_speed
from sk_egoheight.geometry._scale.priors import HEIGHTS
from sk_egoheight.io._telemetry.gopro import read_gopro
from sk_egoheight.io._video.probe import probe_video
from sk_egoheight.io._video.source import Video, file_signature

if TYPE_CHECKING:
    from sk_egoheight.geometry._scale.inertial import Displacement

_CACHE_BYTES = 2**28
_OWN_CLOCK_SLACK = 0.2  # seconds between a camera's sensor and its frames: under half a step
_MIN_OWN_SAMPLES = 400  # two seconds
# Each of these includes the floor's error, so the least of their errors is an upper bound on it.
_LENGTHS = ("distance_over_height", "speed_over_height", "width_over_height")
_USUAL_FLOOR_ERROR = 0.03  # where none of them shows


def add_sensors(walk: WalkMeasurement, video: Video) -> WalkMeasurement:
    """Return the walk with the height that each sensor gives, if it matches the picture.

    The walk may cover any part of the video. Sensors are read once, and then kept in memory.
    """
    if walk.refusal or not len(walk.times) or math.isnan(walk.times[0]):
        return walk
    floor = min((walk.errors[n] for n in _LENGTHS if n in walk.errors), default=_USUAL_FLOOR_ERROR)
    found = {
        name: Measure(measure.value, math.hypot(measure.error, floor))
        for name, measure in _sensor_heights(walk, video).items()
        if measure and HEIGHTS[0] < measure.value < HEIGHTS[1]
    }
    return with_measures(walk, found)


def check_imu(video: Video) -> None:
    """Raise if the video's IMU table cannot be read."""
    if video.imu is not None:
        _displacement(video.imu)


def file_times(video: Video) -> Floats:
    """Return each frame's time on the clock of the file's own sensors, whatever `fps` says."""
    return probe_video(Video(video.source)).times


def _sensor_heights(walk: WalkMeasurement, video: Video) -> dict[str, Measure | None]:
    own, heights = read_gopro(video), {}
    own_times = file_times(video)[walk.frame_indices]
    sources = [] if video.imu is None else [(video.imu, walk.times, math.inf)]
    if len(own.imu) >= _MIN_OWN_SAMPLES:
        sources.append((own.imu, own_times, _OWN_CLOCK_SLACK))
    if sources:  # SciPy's signal processing takes half a second to load.
        from sk_egoheight.geometry._scale.accelerometer import height_from_rise

        tried = (height_from_rise(walk, t, _displacement(imu), slack) for imu, t, slack in sources)
        heights["accelerometer_cm"] = next(filter(None, tried), None)
    if len(own.speeds):
        heights["gps_cm"] = height_from_speed(walk, own_times, own.speeds)
    return heights


def _imu_key(imu: str | Floats) -> Any:
    is_file = isinstance(imu, str) and os.path.isfile(imu)
    return file_signature(str(imu)) if is_file else fingerprint(imu)


@cached(LRUCache(_CACHE_BYTES, lambda found: 4 * found.metres.nbytes), key=_imu_key, lock=Lock())
def _displacement(imu: str | Floats) -> "Displacement":
    from sk_egoheight.geometry._scale.inertial import integrate

    if isinstance(imu, str):
        from sk_egoheight.io._telemetry.imu_table import read_imu_table  # It loads pandas.

        imu = read_imu_table(imu)
    return integrate(imu)
