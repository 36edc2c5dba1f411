import numpy as np
import pytest

from sk_egoheight import Video, VideoError, estimate_height
from sk_egoheight._core.cache import clear_memory_cache
from sk_egoheight.geometry import _footage, track_height
from sk_egoheight.geometry._recording import table as table_module
from sk_egoheight.geometry._recording.activity import _change_points
from tests.geometry import corridor as truth
from tests.geometry.corridor import film
from tests.geometry.test_faults import simulated

RUN = {"seconds": 4.0, "speed": 3.0, "cadence": 2.7, "bob": 0.08}


def track(frames, **options):
    return track_height(Video(frames, fps=truth.RATE), truth.FOV, **options)


@pytest.fixture(scope="module")
def day():
    low, black = film(height=0.9)[:, :, ::-1], np.zeros_like(film()[:30])
    return np.concatenate([film(), low, black, film(**RUN), film()[[20] * 30, :, ::-1]])


def test_segments_cover_the_recording_and_match_each_clip_alone(day):
    table = track(day)
    assert table.activity.tolist() == ["walking", "walking", "unknown", "running", "standing"]
    np.testing.assert_allclose(table.end, [6, 12, 15, 19, 22], atol=0.2)
    np.testing.assert_array_equal(table.start, [0, *table.end[:-1]])
    for row in table.iloc[[0, 1, 3]].itertuples():
        alone = estimate_height(Video(day, fps=10), truth.FOV, start=row.start, end=row.end)
        assert (row.height_cm, row.low_cm) == pytest.approx((alone.height_cm, alone.low_cm), 0.01)
    np.testing.assert_allclose(table.speed[[0, 1, 3]], [1.25, 1.25, 3], rtol=0.08)
    np.testing.assert_allclose(table.cadence_hz[[0, 1, 3]], [1.8, 1.8, 2.7], rtol=0.02)
    assert table.steps[[0, 1, 3, 4]].tolist() == [11, 11, 11, 0]
    assert table.refused.notna().tolist() == table.height_cm.isna().tolist() == [0, 0, 1, 0, 1]


def test_a_stop_shares_the_scale_of_the_walk_around_it():
    frames, known = simulated(mount="chest", stops=True, duration=16)
    table = track_height(Video(frames, fps=10), known["fov"], known["speed"])
    assert table.activity.tolist() == ["walking", "standing", "walking"]
    np.testing.assert_allclose(table.height_cm, known["height_cm"], rtol=0.04)


def test_stairs_get_no_height():
    frames, known = simulated(mount="head", stairs=True)
    table = track_height(Video(frames, fps=10), known["fov"])
    assert table.height_cm.isna().all()


def test_real_stairs_are_named(real_data):
    table = track_height(real_data / "handheld" / "no-truth" / "stairs.mov")
    assert table.height_cm.isna().all()
    assert (table.end - table.start)[table.activity == "stairs"].sum() > 5


def test_a_walk_longer_than_a_window_is_one_segment(monkeypatch):
    monkeypatch.setattr(_footage, "_WINDOW_FRAMES", 40)
    table = track(film(seconds=9.0), speed=truth.SPEED)
    clear_memory_cache()
    assert table.height_cm.tolist() == pytest.approx([100 * truth.HEIGHT], rel=0.03)


def test_start_and_end_bound_the_table(day):
    table = track(day, start=7, end=14.5)
    assert [*table.start, table.end.iloc[-1]] == pytest.approx([7, 12, 14.5])


def test_it_resumes_from_the_cache(day, tmp_path, monkeypatch):
    first = track(day, memory=tmp_path)
    clear_memory_cache()
    monkeypatch.setattr(table_module, "measure_window", None)
    assert track(day, memory=tmp_path, n_jobs=1).equals(first)


@pytest.mark.parametrize("shape", [(2, 90, 160), (3, 90, 160), (30, 2, 2), (30, 91, 161)])
def test_noise_of_any_shape_is_one_refusal(shape):
    table = track(np.random.default_rng(0).integers(0, 256, shape, np.uint8))
    assert table.refused.notna().all()
    assert (table.start.iloc[0], table.end.iloc[-1]) == pytest.approx((0, shape[0] / 10))


def test_it_needs_a_clock():
    with pytest.raises(VideoError, match="frame rate is needed"):
        track_height(film())


def test_a_lasting_change_is_a_change_point_and_a_brief_one_is_not():
    assert _change_points(np.repeat([0, 1.5], [70, 50])[:, None]) == [70]
    assert _change_points(np.repeat([0, 3, 0], [60, 8, 60])[:, None]) == []


def test_a_cut_between_two_samples_is_placed_on_its_frame():
    first, second = (np.repeat(walk, 3, axis=0) for walk in (film(), film(height=0.9)[:, :, ::-1]))
    video = Video(np.concatenate([first[:-2], second]), fps=3 * truth.RATE)
    table = track_height(video, truth.FOV)
    assert table.start.tolist() == pytest.approx([0, (len(first) - 2) / 30])
    trimmed = estimate_height(Video(second, fps=3 * truth.RATE), truth.FOV)
    spanned = estimate_height(video, truth.FOV, start=table.start[1])
    assert spanned.height_cm == pytest.approx(trimmed.height_cm, rel=1e-4)
    assert table.height_cm[1] == pytest.approx(trimmed.height_cm, rel=0.005)
