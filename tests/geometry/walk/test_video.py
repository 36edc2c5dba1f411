import tracemalloc

import numpy as np
import pytest

from sk_egoheight import Video, VideoError, WalkGeometryTransformer, measure_walk
from sk_egoheight._core.cache import clear_memory_cache
from sk_egoheight.geometry import _footage
from sk_egoheight.geometry._camera import Camera
from tests.geometry import corridor as truth
from tests.geometry.corridor import film


def measure(frames, fov=truth.FOV, fps=truth.RATE):
    return measure_walk(Video(frames, fps=fps), fov)


def test_every_measure_matches_the_scene():
    walk = measure(film())
    assert (walk.activity, walk.refusal) == ("walking", None)
    assert walk.cadence_hz == pytest.approx(truth.CADENCE, rel=0.01)
    sizes = {
        "speed_over_height": truth.SPEED,
        "step_over_height": truth.SPEED / truth.CADENCE,
        "distance_over_height": truth.SPEED * 5.9,
        "ceiling_over_height": truth.CEILING,
        "width_over_height": truth.WIDTH,
        "door_over_height": truth.DOOR,
    }
    for name, size in sizes.items():
        assert getattr(walk, name) * truth.HEIGHT == pytest.approx(size, rel=0.035), name
        assert walk.quality[name] > 0.5
    assert walk.bob * truth.HEIGHT == pytest.approx(truth.BOB, rel=0.25)
    assert walk.sway * truth.HEIGHT == pytest.approx(truth.BOB, rel=0.25)
    assert walk.pitch_deg == pytest.approx(truth.PITCH, abs=0.5)


def test_the_report_is_drawn_in_the_displayed_pixels():
    walk = measure(film())
    level = 67.5 - 120 / np.tan(np.radians(truth.FOV / 2)) * np.tan(np.radians(truth.PITCH))
    assert walk.horizon[:, 1].mean() == pytest.approx(level, abs=4)
    assert np.ptp(walk.horizon[:, 0]) == pytest.approx(240, abs=12)
    assert len(walk.floor_points) > 20
    assert (walk.floor_points[:, 1] > level).all()
    rise = np.sin(2 * np.pi * truth.CADENCE * walk.times)
    assert np.corrcoef(rise, walk.step_signal)[0, 1] > 0.9


def test_the_path_the_steps_and_the_doors_are_where_they_were():
    walk = measure(film())
    np.testing.assert_allclose(walk.path[:, 2] * truth.HEIGHT, truth.SPEED * walk.times, atol=0.15)
    np.testing.assert_allclose(walk.path[:, 1], -1, atol=0.03)
    np.testing.assert_allclose(walk.step_times, (np.arange(10) + 0.75) / truth.CADENCE, atol=0.04)
    np.testing.assert_allclose(-walk.doors[:, 1:3, 1] * truth.HEIGHT, truth.DOOR, rtol=0.05)
    assert np.abs(walk.floor[:, 1]).mean() < 0.03


def test_start_and_end_choose_the_part_that_is_measured():
    video = Video(np.concatenate([film(height=0.9)[:, :, ::-1], film()]), fps=10)
    walk = measure_walk(video, truth.FOV, start=6, end=12)
    assert walk.times[[0, -1]] == pytest.approx([6, 11.9])
    assert walk.distance_over_height == pytest.approx(measure(film()).distance_over_height)
    with pytest.raises(ValueError, match=r"lasts 12\.0 s"):
        measure_walk(video, start=20)
    with pytest.raises(ValueError, match="in that order"):
        measure_walk(video, start=5, end=2)


def test_a_fisheye_calibrates_itself():
    walk = measure(film(fov=120.0, fisheye=1.0), fov=None)
    assert walk.fov == pytest.approx(120, abs=5)
    assert walk.speed_over_height * truth.HEIGHT == pytest.approx(truth.SPEED, rel=0.06)


def test_a_stop_is_left_out_of_speed_and_cadence():
    walk = measure(film(seconds=9.0, stop=(3.5, 5.5)))
    assert walk.speed_over_height * truth.HEIGHT == pytest.approx(truth.SPEED, rel=0.03)
    assert walk.cadence_hz == pytest.approx(truth.CADENCE, rel=0.03)
    assert walk.distance_over_height * truth.HEIGHT == pytest.approx(6.9 * truth.SPEED, rel=0.05)


def test_running_and_standing_are_named():
    assert measure(film(seconds=4.0, speed=3.0, cadence=2.7, bob=0.08)).activity == "running"
    standing = measure(film(seconds=3.0, speed=0.0))
    assert standing.activity == "standing"
    assert np.isnan(standing.speed_over_height)
    assert standing.quality["speed_over_height"] == 0


def test_a_reflection_is_not_the_floor():
    walk = measure(film(gloss=3.0, pitch=15.0))
    assert walk.speed_over_height * truth.HEIGHT == pytest.approx(truth.SPEED, rel=0.05)


def test_a_reflection_is_not_the_floor_of_a_walk_with_no_clock():
    walk = measure(film(gloss=3.0), fps=None)
    assert walk.distance_over_height * truth.HEIGHT == pytest.approx(5.9 * truth.SPEED, rel=0.05)


def test_walking_backwards():
    walk = measure(film()[::-1])
    assert walk.speed_over_height * truth.HEIGHT == pytest.approx(truth.SPEED, rel=0.03)


def test_a_long_video_is_measured_a_window_at_a_time(monkeypatch):
    whole = measure(film())
    clear_memory_cache()
    monkeypatch.setattr(_footage, "_WINDOW_FRAMES", 30)
    pieces = measure(film())
    clear_memory_cache()
    assert pieces.distance_over_height != whole.distance_over_height
    assert pieces.distance_over_height == pytest.approx(whole.distance_over_height, rel=0.02)
    np.testing.assert_array_equal(pieces.frame_indices, np.arange(60))


def test_old_windows_are_let_go(monkeypatch):
    monkeypatch.setattr(_footage, "_WINDOW_FRAMES", 10)
    video = Video(np.tile(film(), (5, 1, 1)), fps=10)
    measure(film()[:5])
    tracemalloc.start()
    measure_walk(video)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    clear_memory_cache()
    assert peak < 300 * 272 * 480 / 2  # half of all the frames, at the working size


def test_steps_are_timed_with_no_floor_in_view():
    floorless = film().copy()
    floorless[:, 60:] = 90
    walk = measure(floorless)
    assert walk.refusal.startswith("no floor")
    assert walk.cadence_hz == pytest.approx(truth.CADENCE, rel=0.02)


@pytest.mark.parametrize("shape", [(1, 90, 160), (20, 2, 2), (20, 3, 500), (20, 91, 161)])
def test_noise_of_any_shape_is_refused(shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert measure(noise).refusal.startswith(("no travel", "no floor"))


@pytest.mark.parametrize(("fov", "k1"), [(60, 0.0), (120, 0.3), (170, 0.35)])
def test_a_lens_spans_its_fov_and_inverts(fov, k1):
    lens = Camera.from_fov((270, 480), fov, k1)
    pixels = np.array([[479.5, 134.5], [10.0, 20.0]])
    rays = lens.rays(pixels)
    assert np.degrees(np.arccos(rays[0, 2])) == pytest.approx(fov / 2)
    np.testing.assert_allclose(lens.pixels(rays), pixels)


def test_the_transformer_gives_missing_cues_for_a_hard_video():
    rows = [Video(film(), fps=10, speed=1.25), Video(np.zeros((20, 160, 90), np.uint8), fps=10)]
    transformer = WalkGeometryTransformer(truth.FOV).set_output(transform="pandas")
    table = transformer.fit_transform(rows)
    assert table.cadence_hz[0] == measure(film()).cadence_hz
    assert table.known_speed[0] == 1.25
    assert np.isnan(table.cadence_hz[1])
    assert table.refusal.tolist() == table.portrait.tolist() == [0, 1]


def test_an_unreadable_file_stays_an_error(tmp_path):
    (tmp_path / "empty.mp4").touch()
    with pytest.raises(VideoError, match=r"empty\.mp4"):
        WalkGeometryTransformer().transform([tmp_path / "empty.mp4"])
    with pytest.raises(VideoError, match=r"empty\.mp4"):
        measure_walk(tmp_path / "empty.mp4")
