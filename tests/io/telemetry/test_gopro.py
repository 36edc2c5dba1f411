import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sk_egoheight import Video
from sk_egoheight.io._telemetry.gopro import GoProTelemetry, _readings, read_gopro


def record(key, kind, data, count=1):
    header = struct.pack(">4scBH", key, kind, len(data) // count, count)
    return header + data + bytes(-len(data) % 4)


def nest(key, *parts):
    return record(key, b"\0", data := b"".join(parts), len(data))


def accel(count=200):
    samples = record(b"ACCL", b"s", struct.pack(">3h", 0, 980, 10) * count, count)
    return nest(b"STRM", record(b"SCAL", b"s", struct.pack(">h", 100)), samples)


def gps5(fix, dilution):
    return nest(
        b"STRM",
        record(b"GPSF", b"L", struct.pack(">I", fix)),
        record(b"GPSP", b"S", struct.pack(">H", dilution)),
        record(b"SCAL", b"l", struct.pack(">5i", 10, 10, 10, 1000, 100), 5),
        record(b"GPS5", b"l", struct.pack(">5i", 515, 12, 70, 1250, 130)),
    )


def gps9(fix, dilution):
    return nest(
        b"STRM",
        record(b"TYPE", b"c", b"lllllllSS"),
        record(b"SCAL", b"l", struct.pack(">9i", 10, 10, 10, 1000, 100, 1, 1000, 100, 1), 9),
        record(b"GPS9", b"?", struct.pack(">7i2H", 515, 12, 70, 1250, 130, 1, 1, dilution, fix)),
    )


@pytest.mark.parametrize("gps", [gps5, gps9])
@pytest.mark.parametrize(
    ("fix", "dilution", "speed"), [(3, 150, 1.25), (2, 150, np.nan), (3, 900, np.nan)]
)
def test_gps_gives_only_its_speed_and_only_with_a_good_fix(gps, fix, dilution, speed):
    readings = _readings(nest(b"DEVC", accel(), gps(fix, dilution)), 1.0)
    np.testing.assert_array_equal(readings["gps"], [[speed]])
    np.testing.assert_array_equal(readings["accel"][0], [0, 9.8, 0.1])


def test_a_time_lapse_gives_nothing():
    assert not _readings(nest(b"DEVC", accel(400), gps5(3, 150)), 1.0)


@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 255)), max_size=6))
def test_a_damaged_payload_raises_nothing(damage):
    payload = bytearray(nest(b"DEVC", gps9(3, 150), gps5(3, 150), accel()))
    for place, value in damage:
        payload[place] = value
    assert _readings(bytes(payload), 1.0).keys() <= {"accel", "gps"}


@pytest.mark.parametrize(
    ("gravity", "expected"),
    [((0.1, 0.9, 0.4), [1, 0, 0]), ((1, 0, 0), None), ((0, -1, 0), None), ((0, 0, 0), None)],
)
def test_gravity_tells_down_only_for_an_upright_camera(gravity, expected):
    telemetry = GoProTelemetry(gravity=np.array([[0.5, *gravity]]), bottom=(1, 0))
    np.testing.assert_array_equal(telemetry.image_down(0, 1), expected)


def test_a_real_file(real_data):
    video = Video(real_data / "walks" / "max-heromode.mp4")
    found = read_gopro(video)
    assert np.linalg.norm(found.imu[:, 1:4].mean(0)) == pytest.approx(9.8, abs=0.2)
    assert found.speeds[:, 1].mean() == pytest.approx(1.23, abs=0.04)
    assert found.image_down(0, 10).tolist() == [0, 1, 0]
    assert found.fov == pytest.approx(121, abs=3)
    assert read_gopro(video) is found
