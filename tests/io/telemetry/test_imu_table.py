import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.constants import g

from sk_egoheight import Video, load_model, save_model
from sk_egoheight._core.fingerprint import fingerprint
from sk_egoheight.io._telemetry.imu_table import read_imu_table

T = np.arange(400) / 100
FORCE = np.column_stack([0.3 * np.sin(5 * T), g + np.sin(11 * T), 0.5 + 0 * T])
CLOCK = [f"14:03:{int(t):02d}:{round(t % 1 * 1000):03d}" for t in T]


def table(clock="time", times=T, axes="accel_{}", force=FORCE):
    return pd.DataFrame({clock: times} | {axes.format(a): force[:, i] for i, a in enumerate("xyz")})


EXPORTS = {
    "Sensor Logger": table("time", 1_700_000_000 * 10**9 + np.arange(400) * 10**7, "{}").iloc[
        :, ::-1
    ],
    "phyphox": table("Time (s)", axes="Acceleration {} (m/s²)"),
    "Physics Toolbox": table(axes="gF{}", force=FORCE / g),
    "Physics Toolbox, time of day": table(times=CLOCK, axes="a{} (m/s^2)"),
    "Ego4D": table("canonical_timestamp_ms", 1000 * T - 40, "accl_{}").sample(
        frac=1, random_state=0
    ),
    "Aria": table("#timestamp [ns]", 1e9 * (T + 80), "a_RS_S_{} [m s^-2]"),
    "unnamed ms": table("timestamp", 1e3 * (T + 1.7e9)),
    "unnamed us": table("t", 1e6 * T),
    "dates": table(times=pd.Timestamp("2024-05-01") + pd.to_timedelta(np.arange(400) * 10, "ms")),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_exports_give_seconds_and_si_units_from_a_file_and_from_memory(name, tmp_path):
    EXPORTS[name].to_csv(tmp_path / "imu.csv", index=False)
    for samples in read_imu_table(tmp_path / "imu.csv"), Video("a.mp4", imu=EXPORTS[name]).imu:
        np.testing.assert_allclose(samples, np.column_stack([T, FORCE]), atol=1e-5)


@pytest.mark.parametrize("separator", ",;")
def test_a_large_table_reads_as_a_small_one_does(separator, tmp_path, monkeypatch):
    monkeypatch.setattr("sk_egoheight.io._telemetry.imu_table._LARGE_BYTES", 0)
    table().to_csv(tmp_path / "imu.csv", index=False, sep=separator)
    np.testing.assert_allclose(read_imu_table(tmp_path / "imu.csv"), table())


def test_semicolons_decimal_commas_and_rows_of_other_sensors(tmp_path):
    frame = table().assign(gyro_x=0.1, gyro_y=0.2, gyro_z=0.3)
    frame.loc[5, "accel_x"] = np.nan
    frame.to_csv(tmp_path / "imu.csv", index=False, sep=";", decimal=",")
    samples = read_imu_table(tmp_path / "imu.csv")
    np.testing.assert_allclose(samples, frame.dropna())


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (table().drop(columns="accel_z"), "accel_z"),
        (table().drop(columns="time"), "time"),
        (table().head(5), "only 5 rows"),
        (table("time_s", 100 * T), "1 samples a second"),
        (table(times=np.r_[0, 1.7e9 + T[1:]]), "hours"),
        (table(force=1000 * FORCE), "not in m/s"),
        (table().astype(object).replace(0.5, "high").head(30), "'high', which is not a number"),
    ],
)
def test_a_bad_table_is_named_with_its_cause(frame, cause, tmp_path):
    frame.to_csv(tmp_path / "imu.csv", index=False)
    with pytest.raises(ValueError, match=f"(?s)imu.csv.*{cause}"):
        read_imu_table(tmp_path / "imu.csv")
    with pytest.raises(ValueError, match=f"(?s)a.mp4.*{cause}"):
        Video("a.mp4", imu=frame)


def test_a_video_keeps_its_table_and_is_keyed_by_it(tmp_path):
    frames = np.zeros((2, 4, 4), np.uint8)
    video = Video(frames, imu=table())
    save_model(video, tmp_path / "video")
    stored = load_model(tmp_path / "video")
    for copy in Video(video), pickle.loads(pickle.dumps(video)), stored:
        assert fingerprint(copy) == fingerprint(video)
    others = Video(frames), Video(frames, imu=table(force=-FORCE))
    assert fingerprint(video) not in map(fingerprint, others)
    assert Video(frames, imu=np.nan).imu is None

    path = tmp_path / "imu.csv"
    table().to_csv(path)
    before = fingerprint(Video(frames, imu=path))
    table().head(300).to_csv(path)
    assert fingerprint(Video(frames, imu=path)) != before


TURN = np.column_stack([0.4 * np.sin(5 * T), 0.2 * np.cos(3 * T), 0.1 + 0 * T])


@pytest.mark.parametrize(
    ("axes", "factor"),
    [
        ("Gyro {} (°/s)", 180 / np.pi),
        ("{}_gyro [dps]", 180 / np.pi),
        ("g{}", 180 / np.pi),
        ("field.angular_velocity.{}", 1),
        ("gyroRotation{}(rad/s)", 1),
    ],
)
def test_a_gyroscope_in_any_unit(axes, factor):
    frame = table(axes="Acc{} (mg)", force=1000 * FORCE / g)
    frame = frame.merge(table(axes=axes, force=factor * TURN))
    np.testing.assert_allclose(Video("a.mp4", imu=frame).imu, np.column_stack([T, FORCE, TURN]))


def test_two_clocks_that_agree_a_row_of_units_and_a_code_for_a_gap(tmp_path):
    frame = table("seconds_elapsed").assign(timestamp=1.7e9 + T // 1)
    frame.loc[5, "accel_y"] = -9999
    header, body = frame.to_csv(index=False).split("\n", 1)
    (tmp_path / "imu.csv").write_text(f"{header}\ns,m/s^2,m/s^2,m/s^2,s\n{body}")
    np.testing.assert_allclose(read_imu_table(tmp_path / "imu.csv"), table().drop(5))


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ({"timestamp": T**2}, "both time and timestamp"),
        ({"acc_x": 1.0}, "both accel_x and acc_x"),
        ({"gyro_x": 0.1, "gyro_y": 0.1}, "gyro_z"),
        ({f"gyro_{axis} (rpm)": 1.0 for axis in "xyz"}, r"unit of gyro_x \(rpm\)"),
        ({f"gyro_{axis}": 900.0 for axis in "xyz"}, "rad/s or deg/s"),
    ],
)
def test_unclear_columns_are_named(extra, cause):
    with pytest.raises(ValueError, match=cause):
        Video("a.mp4", imu=table().assign(**extra))


def test_of_two_accelerometers_the_one_with_gravity_is_used():
    frame = table(axes="a{}", force=FORCE - FORCE.mean(0)).merge(
        table(axes="gF{}", force=FORCE / g)
    )
    with pytest.warns(UserWarning, match="not using ax, ay, az: gFx gives"):
        np.testing.assert_allclose(Video("a.mp4", imu=frame).imu, table())
