"""What a GoPro's own sensors say. Coordinates are dropped as each payload is read."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Lock

import numpy as np
from av.stream import Discard
from cachetools import LRUCache, cached

from sk_egoheight.io._telemetry.gpmf import MAX_PAYLOAD_BYTES, Record, read_settings, streams
from sk_egoheight.io._video.errors import VideoError
from sk_egoheight.io._video.file.container import open_video
from sk_egoheight.io._video.file.index import FileIndex
from sk_egoheight.io._video.limits import MAX_HOURS
from sk_egoheight.io._video.probe import locate
from sk_egoheight.io._video.source import Video, file_signature

_CACHE_BYTES = 2**28
_MALFORMED = (LookupError, ValueError, ArithmeticError)  # A record that raises one is passed over.
_SENSORS = {b"ACCL": "accel", b"GYRO": "gyro", b"GRAV": "gravity", b"GPS5": "gps", b"GPS9": "gps"}
_GROUND_SPEED, _DILUTION, _FIX = 3, 7, 8  # fields of a GPS sample; GPS5 lacks the last two
_XYZ = [0, 1, 2]  # fields of any other sample
_3D_FIX, _MAX_DILUTION = 3, 5.0  # GoPro calls a dilution of precision under 5 good.
_MAX_ACCEL_RATE = 300.0  # Hz. It is 200, so more means that the video plays faster than life.
_MAX_GYRO_RATE = 400.0  # Hz; some models record eight times this
_MAX_SAMPLES = 8_000_000  # of all sensors together: five hours, which fit in the cache
_UPRIGHT = math.cos(math.radians(30))  # Beyond this roll, horizon lock may have turned the picture.
_MIN_GRAVITY = 0.25  # of a unit vector, within the picture's plane. The HERO8 writes zeros.
# The side at which the stored picture's bottom shows, after each quarter turn, as (right, down).
_BOTTOMS = ((0, 1), (1, 0), (0, -1), (-1, 0))


@dataclass(frozen=True, eq=False)
class GoProTelemetry:
    """The first column of each array is seconds on the file's own clock."""

    imu: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))  # as from an IMU table
    speeds: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))  # m/s, with a good fix
    gravity: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))  # right, down, forward
    bottom: tuple[int, int] | None = None  # where the camera's own bottom is in the picture
    fov: float | None = None  # degrees across the longer side

    def image_down(self, start: float, end: float) -> np.ndarray | None:
        """Return the side of the picture that is lowest between two times, if gravity tells."""
        during = self.gravity[(start <= self.gravity[:, 0]) & (self.gravity[:, 0] <= end), 1:3]
        if self.bottom is None or not len(during):
            return None
        right, down = during.mean(0)
        is_upright = down > max(_UPRIGHT * math.hypot(right, down), _MIN_GRAVITY)
        return np.array([*self.bottom, 0.0]) if is_upright else None


def read_gopro(video: Video) -> GoProTelemetry:
    """Return the file's telemetry, as far as it has any that is sound. A file is read once."""
    index = locate(video)
    return _read(video.source, index) if isinstance(index, FileIndex) else GoProTelemetry()


@cached(
    LRUCache(_CACHE_BYTES, lambda t: 2**10 + t.imu.nbytes + t.speeds.nbytes + t.gravity.nbytes),
    key=lambda path, index: file_signature(path),
    lock=Lock(),
)
def _read(path: str, index: FileIndex) -> GoProTelemetry:
    parts: dict[str, list[np.ndarray]] = {name: [] for name in _SENSORS.values()}
    count = 0
    with suppress(VideoError):  # What came before the damage is still good.
        for start, duration, payload in _payloads(path):
            for name, values in _readings(payload, duration).items():
                times = start + duration * np.arange(len(values)) / len(values)
                parts[name].append(np.column_stack([times, values])[np.isfinite(values).all(1)])
                count += len(values)
            if count > _MAX_SAMPLES:
                break
    if not count:
        return GoProTelemetry()
    imu, gyro, gravity = (_joined(parts[name], 4) for name in ("accel", "gyro", "gravity"))
    if len(gyro):
        imu = np.column_stack([imu, *(np.interp(imu[:, 0], gyro[:, 0], w) for w in gyro.T[1:])])
    settings = read_settings(path)
    # Only for a camera that recorded the right way up are gravity's axes known to be the picture's.
    is_upright = b"OREN" in settings and settings[b"OREN"].text == "U"
    bottom = _BOTTOMS[index.display.quarter_turns] if is_upright else None
    return GoProTelemetry(
        imu, _joined(parts["gps"], 2), gravity, bottom, _fov(settings, index.display.size)
    )


def _payloads(path: str) -> Iterator[tuple[float, float, bytes]]:
    """Yield the start, the duration and the bytes of each packet of telemetry."""
    with open_video(path) as file:
        tracks = [s for s in file.container.streams.data if "GoPro MET" in str(s.metadata)]
        if not tracks:
            return
        for stream in file.container.streams:  # The demuxer then seeks past the pictures.
            stream.discard = Discard.default if stream is tracks[0] else Discard.all
        origin = (file.stream.start_time or 0) * file.tick
        for packet in file.container.demux(tracks[0]):
            if packet.pts is not None and packet.duration and packet.size <= MAX_PAYLOAD_BYTES:
                tick = float(packet.time_base)
                if (start := packet.pts * tick - origin) < MAX_HOURS * 3600:
                    yield start, packet.duration * tick, bytes(packet)


def _readings(payload: bytes, duration: float) -> dict[str, np.ndarray]:
    """Return each sensor's samples in SI units. They are spread evenly over the payload."""
    readings = {}
    for stream in streams(payload):
        for key in _SENSORS.keys() & stream.keys():
            with suppress(*_MALFORMED), np.errstate(all="raise"):
                layout = stream[b"TYPE"].text if b"TYPE" in stream else ""
                values = stream[key].numbers(layout) / stream[b"SCAL"].numbers().ravel()
                sensor = _SENSORS[key]
                readings[sensor] = _speeds(values, stream) if sensor == "gps" else values[:, _XYZ]
    readings = {name: values for name, values in readings.items() if len(values)}
    if "gyro" in readings:
        thinning = max(round(len(readings["gyro"]) / duration / _MAX_GYRO_RATE), 1)
        readings["gyro"] = readings["gyro"][::thinning]
    is_time_lapse = len(readings.get("accel", ())) > _MAX_ACCEL_RATE * duration
    return {} if is_time_lapse else readings


def _speeds(samples: np.ndarray, stream: dict[bytes, Record]) -> np.ndarray:
    """Return the speed over the ground, which is NaN where the fix is poor."""
    if b"GPS9" in stream:
        fix, dilution = samples[:, _FIX], samples[:, _DILUTION]
    else:
        fix, dilution = stream[b"GPSF"].numbers()[0], stream[b"GPSP"].numbers()[0] / 100
    is_good = (fix == _3D_FIX) & (dilution < _MAX_DILUTION)
    return np.where(is_good, samples[:, _GROUND_SPEED], np.nan)[:, None]


def _joined(parts: list[np.ndarray], width: int) -> np.ndarray:
    rows = np.concatenate([np.empty((0, width)), *parts])
    return rows[np.unique(rows[:, 0], return_index=True)[1]]


def _fov(settings: dict[bytes, Record], size: tuple[int, int]) -> float | None:
    """Convert the stated diagonal, for the modes whose projection is known and with no zoom."""
    with suppress(*_MALFORMED):
        diagonal, share = settings[b"ZFOV"].numbers()[0, 0], max(size) / math.hypot(*size)
        if 0 < diagonal < 180 and not settings[b"DZST"].numbers().any():
            linear = 2 * math.degrees(math.atan(share * math.tan(math.radians(diagonal / 2))))
            return {"L": linear, "W": float(share * diagonal)}[settings[b"VFOV"].text]
    return None
