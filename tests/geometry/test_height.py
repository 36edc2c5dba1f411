import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from sk_egoheight import UnsupportedFootageError, Video, estimate_height
from sk_egoheight._core.cache import clear_memory_cache
from sk_egoheight.io._video.writer import write_video
from tests.geometry import corridor as truth
from tests.geometry.corridor import film

HEIGHT_CM = 100 * truth.HEIGHT


def estimate(frames, fps=truth.RATE, fov=truth.FOV, **known):
    return estimate_height(Video(frames, fps=fps), fov, **known)


def test_with_nothing_known():
    result = estimate(film(), fov=None)
    assert result.height_cm == pytest.approx(HEIGHT_CM, rel=0.04)
    assert result.low_cm < HEIGHT_CM < result.high_cm < 1.25 * result.low_cm
    assert result.speed_low < truth.SPEED < result.speed_high
    assert result.cues[0].name == "doors"
    assert {cue.name for cue in result.cues[1:]} == {"gait", "usual ceiling"}
    assert sum(cue.share for cue in result.cues) == pytest.approx(1)
    assert result.stature_cm is None


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("speed", truth.SPEED),
        ("distance", truth.SPEED * 5.9),
        ("step_length", truth.SPEED / truth.CADENCE),
        ("ceiling", 100 * truth.CEILING),
        ("path_width", truth.WIDTH),
    ],
)
def test_a_known_size_sets_the_scale(name, size):
    result = estimate(film(), **{name: size})
    assert result.height_cm == pytest.approx(HEIGHT_CM, rel=0.03)
    assert result.cues[0].name == name.replace("_", " ")
    with pytest.raises(UnsupportedFootageError, match=name.replace("_", " ") + " that was given"):
        estimate(film(), **{name: size / 2})
    halved = estimate(film(), **{name: size / 2}, insist=True)
    assert halved.height_cm == pytest.approx(result.height_cm / 2, rel=0.015)


def test_facts_come_from_the_row_unless_given():
    row = Video(film(), fps=10, fov=truth.FOV, speed=truth.SPEED / 2)
    assert estimate_height(row, insist=True).height_cm == pytest.approx(HEIGHT_CM / 2, rel=0.03)
    assert estimate_height(row, speed=truth.SPEED).height_cm == pytest.approx(HEIGHT_CM, rel=0.02)


def test_an_unknown_fov_widens_what_rests_on_travel():
    known, unknown = (estimate(film(), fov=fov, speed=truth.SPEED) for fov in (truth.FOV, None))
    assert unknown.high_cm - unknown.low_cm > known.high_cm - known.low_cm


def test_a_speed_needs_no_gait_and_a_distance_no_clock():
    glide = estimate(film(bob=0.0), speed=truth.SPEED)
    assert glide.walk.activity == "unknown"
    assert glide.height_cm == pytest.approx(HEIGHT_CM, rel=0.03)
    timeless = estimate(film(), fps=None, distance=truth.SPEED * 5.9)
    assert timeless.height_cm == pytest.approx(HEIGHT_CM, rel=0.02)
    assert timeless.speed is None


def test_the_mount_gives_the_stature():
    result = estimate(film(), speed=truth.SPEED, mount="chest")
    assert result.stature_low_cm < result.stature_cm < result.stature_high_cm
    assert 175 < result.stature_cm < HEIGHT_CM / 0.72
    assert "stature" in [cue.name for cue in result.cues]


def test_a_stature_that_is_only_the_populations_is_left_out():
    assert estimate(film(pitch=22.0), mount="hand").stature_cm is None


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"ceiling": 2.7}, "ceiling is in cm"),
        ({"step_length": 70}, "step_length is in m"),
        ({"path_width": 220}, "path_width is in m"),
        ({"speed": 125}, "speed is in m/s"),
        ({"distance": float("nan")}, "distance is in m"),
        ({"fov": 1.2}, "degrees"),
        ({"mount": "ankle"}, "mount must be"),
    ],
)
def test_a_value_in_the_wrong_unit_is_named(wrong, message):
    with pytest.raises(ValueError, match=message):
        estimate(film(), **wrong)


def test_refusals_say_what_is_missing():
    with pytest.raises(UnsupportedFootageError, match="no travel"):
        estimate(film(seconds=3.0, speed=0.0), speed=1.2)
    with pytest.raises(UnsupportedFootageError, match="no floor"):
        estimate(film(pitch=-25.0), speed=truth.SPEED)
    with pytest.raises(UnsupportedFootageError, match="no scale"):
        estimate(film(bob=0.0, pitch=22.0))


def test_a_black_lead_in_changes_nothing():
    frames = np.concatenate([np.zeros_like(film()[:15]), film()])
    assert estimate(frames).height_cm == pytest.approx(estimate(film()).height_cm, rel=0.015)


def test_a_cut_within_a_walk_is_bridged_and_one_between_walks_refused():
    skipping = np.concatenate([film()[:28], film()[::-1, :, ::-1][:30][::-1]])
    assert estimate(skipping, speed=truth.SPEED).height_cm == pytest.approx(HEIGHT_CM, rel=0.03)
    with pytest.raises(UnsupportedFootageError, match="cuts between walks"):
        estimate(np.concatenate([film(), film(height=0.9)[:, :, ::-1]]))


@pytest.mark.parametrize("speed", [None, truth.SPEED])
@pytest.mark.parametrize(("step", "fps"), [(1, 2.5), (1, 5), (2, 10), (4, 10)])
def test_slow_motion_and_time_lapse_are_right_or_refused(step, fps, speed):
    try:
        outcome = estimate(film(seconds=9.0)[::step], fps=fps, speed=speed).height_cm
    except UnsupportedFootageError as refusal:
        outcome = str(refusal).split(": ")[1]
    assert outcome in ("no scale", pytest.approx(HEIGHT_CM, rel=0.06))


def test_mirroring_and_encoding_move_it_little(tmp_path):
    write_video(tmp_path / "mirrored.mp4", film()[:, :, ::-1].repeat(3, axis=0), 30, crf=20)
    moved = estimate_height(tmp_path / "mirrored.mp4", truth.FOV, memory=tmp_path / "cache")
    assert moved.height_cm == pytest.approx(estimate(film()).height_cm, rel=0.03)
    clear_memory_cache()
    again = estimate_height(tmp_path / "mirrored.mp4", truth.FOV, memory=tmp_path / "cache")
    assert again.height_cm == moved.height_cm


def test_it_imports_nothing_heavy():
    code = "import sys, sk_egoheight as sk; sk.estimate_height; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "numba" in loaded.split()
    assert not {"torch", "sklearn", "pandas", "matplotlib"} & set(loaded.split())


def test_a_real_pavement_walk(real_data):
    result = estimate_height(real_data / "walks" / "max-heromode.mp4")
    assert result.walk.cadence_hz == pytest.approx(1.66, rel=0.03)
    assert result.speed_low < 1.23 < result.speed_high
    assert [cue.name for cue in result.cues] == ["accelerometer", "GPS", "gait"]


def test_a_real_drone_is_refused(real_data):
    with pytest.raises(UnsupportedFootageError, match=r"karma\.mp4: no (floor|scale)"):
        estimate_height(real_data / "walks" / "karma.mp4")


def test_a_real_head_camera_among_tables(real_data):
    folder = real_data / "hololens"
    centres = np.loadtxt(folder / "poses.txt")[:, [3, 7, 11]]
    length = np.linalg.norm(np.diff(centres, axis=0), axis=1).sum()
    whole, half = (estimate_height(folder / "images", 57.2, distance=length / k) for k in (1, 2))
    true_height = 100 * pd.read_csv(folder / "floor.csv").height_m.mean()
    assert whole.height_cm == pytest.approx(true_height, abs=10)
    assert half.height_cm == pytest.approx(whole.height_cm / 2, rel=0.02)


@pytest.mark.parametrize("clip", ["statue", "plaza", "playground", "desk"])
def test_real_phone_clips_with_their_distance(real_data, clip):
    truth = pd.read_csv(real_data / "handheld" / "labels.csv", index_col="person").loc[clip]
    path = real_data / "handheld" / truth.video
    found = estimate_height(path, truth.fov, distance=truth.distance_m)
    assert found.height_cm == pytest.approx(truth.height_cm, abs=float(truth.tolerance_cm))
    assert found.low_cm < truth.height_cm < found.high_cm


def test_a_real_corridor_from_its_doors(real_data):
    found = estimate_height(real_data / "handheld" / "corridor.mp4", 61.5)
    assert found.height_cm == pytest.approx(127, abs=6)
    assert found.cues[0].name == "doors"


@pytest.mark.parametrize("clip", ["backwards.m4v", "crossing.m4v", "pavement.mp4", "run.avi"])
def test_real_walks_with_nothing_known(real_data, clip):
    assert 120 < estimate_height(real_data / "handheld" / "no-truth" / clip).height_cm < 175


def test_real_stairs_are_refused(real_data):
    with pytest.raises(UnsupportedFootageError, match="on stairs"):
        estimate_height(real_data / "handheld" / "no-truth" / "stairs.mov")
