import math
import struct
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.constants import g
from scipy.interpolate import CubicSpline

import sk_egoheight as sk
from sk_egoheight.geometry._camera import Camera
from sk_egoheight.geometry._odometry.lens import LensEstimate
from sk_egoheight.geometry._scale.gps import height_from_speed
from sk_egoheight.geometry._scale.telemetry import add_sensors
from sk_egoheight.geometry._walk.window import _improves_on
from tests.datasets.walks.samples import one

FRAMES = np.zeros((2, 4, 4), np.uint8)
LEVELLED = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])  # from z up to y down
ACCEL = ["accel_x", "accel_y", "accel_z"]


def seen(walk, start=0.0, end=math.inf):
    """The true path at 10 uneven frames a second, with the noise of odometry."""
    rng = np.random.default_rng(0)
    times = walk.times[np.round(np.arange(0, len(walk.times) - 1, 2.4)).astype(int)]
    times = times[(start <= times) & (times < end)]
    rotations, positions = walk.course.poses(times)
    return sk.WalkMeasurement(
        times=times,
        frame_indices=np.zeros(len(times), int),
        path=positions @ LEVELLED.T / walk.height + rng.normal(0, 3e-4, positions.shape),
        rotations=LEVELLED @ rotations,
        parts=np.zeros(len(times), int),
    )


def height(picture, imu):
    return add_sensors(picture, sk.Video(FRAMES, imu=imu)).accelerometer_cm


def without_gravity(walk, unit=1.0):
    course = walk.course
    motion = CubicSpline(course.times, course.positions)(course.times, 2)
    x, y, z = np.einsum("ni,nij->jn", motion, course.poses(course.times)[0]) / unit
    return pd.DataFrame({"time": course.times + 77, "x": z, "y": -x, "z": -y})


@pytest.fixture(scope="module")
def walk():
    return one(duration=12, fps=24, place="outdoors")


@pytest.mark.parametrize(
    "table",
    [
        lambda walk: walk.imu(),
        lambda walk: walk.imu()[["time_s", *ACCEL]],
        lambda walk: walk.imu()[["time_s", *ACCEL]] * [1, -1 / g, -1 / g, -1 / g],
        lambda walk: walk.imu()[::4],
        lambda walk: walk.imu().drop(range(500, 600)),
        without_gravity,
        lambda walk: without_gravity(walk, g),
    ],
    ids=[
        "whole",
        "no gyroscope",
        "iOS signs in g",
        "25 Hz",
        "gap",
        "no gravity",
        "no gravity in g",
    ],
)
def test_the_rise_gives_the_height(walk, table):
    assert height(seen(walk), table(walk)) == pytest.approx(100 * walk.height, rel=0.03)


def test_a_noisy_sensor_does_not_raise_the_height():
    walk = one("head", duration=12, fps=24, place="outdoors")
    imu, picture = walk.imu(), seen(walk)
    noises = np.random.default_rng(0).normal(0, 1.0, (8, len(imu), 3))
    tables = [imu.assign(**dict((imu[ACCEL] + noise).items())) for noise in noises]
    found = np.nanmean([height(picture, table) for table in tables])
    assert found == pytest.approx(100 * walk.height, rel=0.05)


def test_any_part_of_a_long_recording_finds_its_place_in_a_drifting_clock():
    walk = one(duration=300, fps=24, place="outdoors")
    imu = walk.imu().assign(time_s=lambda table: table.time_s * 1.00005)
    for span in (0, 10), (200, 215), (0, 300):
        assert height(seen(walk, *span), imu) == pytest.approx(100 * walk.height, rel=0.03)


def test_a_table_that_does_not_match_is_dropped(walk):
    imu, times = walk.imu(), walk.imu().time_s
    metronome = g + np.sin(2 * np.pi * walk.gait.cadence * times)
    for wrong in (
        one("chest", "dynamic", duration=12, place="outdoors").imu(),  # the same person, again
        imu.assign(time_s=1.1 * times),
        pd.DataFrame({"time": times, "x": 0, "y": metronome, "z": 0}),
        pd.DataFrame({"time": times, "x": 0, "y": 0, "z": 0}),
        imu.head(250),
    ):
        assert math.isnan(height(seen(walk), wrong))


def test_gps_scales_the_travel_unless_it_shows_another(walk):
    picture, course = seen(walk), walk.course
    speeds = np.column_stack([course.times, np.gradient(course.progress, course.times)])[::7]
    found = height_from_speed(picture, picture.times, speeds)
    assert found.value == pytest.approx(100 * walk.height, rel=0.02)
    erratic = np.column_stack([speeds[:, 0], 2 + 1.4 * np.sin(speeds[:, 0])])
    for wrong in erratic, speeds[:60], speeds * [1, 0.1]:
        assert height_from_speed(picture, picture.times, wrong) is None


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    settings = {"place": "outdoors", "duration": 8, "fps": 15, "size": (270, 480), "running": True}
    folder = tmp_path_factory.mktemp("imu")
    return sk.make_egoheights(folder, n_people=1, backgrounds=["static"], imu=True, **settings)


def test_a_sensor_leads_the_estimate_and_can_contradict_the_user(filmed):
    video, truth = filmed.videos[1], filmed.heights[1]
    for span in {}, {"start": 2, "end": 7.5}:
        result = sk.estimate_height(video, **span)
        assert result.height_cm == pytest.approx(truth, rel=0.04)
        assert result.cues[0].name == "accelerometer"
        assert result.cues[0].low_cm < truth < result.cues[0].high_cm
    with pytest.raises(sk.UnsupportedFootageError, match="from gait, accelerometer"):
        sk.estimate_height(video, speed=1.6 * filmed.frame.speed[1])


def test_a_regressor_follows_the_sensor_beyond_its_labels(filmed):
    model = sk.GeometricHeightRegressor().fit(filmed.videos[:2], filmed.heights[:2])
    assert model.predict(filmed.videos[2:]) == pytest.approx(filmed.heights[2:], rel=0.04)


def test_a_bad_table_is_reported_before_any_frame_is_decoded(filmed, decoded):
    with pytest.raises(FileNotFoundError, match="absent"):
        sk.estimate_height(replace(filmed.videos[0], imu="absent.csv", fov=63))
    assert not decoded()


def test_a_gopro_needs_nothing_given(real_data):
    result = sk.estimate_height(real_data / "walks" / "max-heromode.mp4")
    cues = {cue.name: cue.height_cm for cue in result.cues}
    assert result.high_cm - result.low_cm <= 15
    assert cues["accelerometer"] == pytest.approx(cues["GPS"], rel=0.05)


def test_a_gopro_with_damaged_telemetry_is_still_measured(real_data, tmp_path):
    data = (real_data / "walks" / "max-heromode.mp4").read_bytes()
    (tmp_path / "a.mp4").write_bytes(
        data.replace(b"ACCLs\x06", b"ACCLf\x0c").replace(b"GPSFL", b"GPSF!")
    )
    assert [cue.name for cue in sk.estimate_height(tmp_path / "a.mp4").cues] == ["gait"]


def test_sensors_load_no_table_library():
    code = (
        "from sk_egoheight import estimate_height; import sys; assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("fov", "error", "used"), [(115, 0.1, True), (115, 0.02, False), (70, 0.1, False)]
)
def test_a_files_lens_serves_where_the_footage_is_unsure_and_agrees(fov, error, used):
    lens = LensEstimate(Camera.from_fov((270, 480), fov), error)
    assert _improves_on(120, [SimpleNamespace(lens=lens)]) is used


def test_gravity_follows_a_rotation_tag(real_data, tmp_path, monkeypatch):
    data = bytearray((real_data / "walks" / "max-heromode.mp4").read_bytes())
    matrix = data.find(b"tkhd", data.rfind(b"moov")) + 44
    struct.pack_into(">5i", data, matrix, 0, 2**16, 0, -(2**16), 0)
    (tmp_path / "sideways.mp4").write_bytes(data)
    monkeypatch.delattr("sk_egoheight.geometry._walk.window.find_image_down")
    assert sk.estimate_height(tmp_path / "sideways.mp4").height_cm == pytest.approx(172, abs=5)
