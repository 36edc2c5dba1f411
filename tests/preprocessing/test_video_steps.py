import numpy as np
import pytest

from sk_egoheight import FrameSampler, OpticalFlowStacker, Video, VideoError, bin_heights
from tests.footage import encode, numbered, numbers_of, panning


def clips_of(frames, fps=15, **params):
    return OpticalFlowStacker(**params).fit_transform([Video(frames, fps=fps)])[0]


@pytest.mark.parametrize(("seconds", "count"), [(4, 1), (5.9, 1), (6, 2), (12, 5)])
def test_four_second_clips_start_every_two(seconds, count):
    clips = clips_of(panning(seconds, 30), 30)
    assert clips.shape == (count, 3, 60, 32, 32)
    assert clips.dtype == np.float32
    np.testing.assert_array_equal(clips[1:, :, :30], clips[:-1, :, 30:])


@pytest.mark.parametrize(
    ("fps", "size"),
    [(15, (48, 64)), (24, (270, 480)), (60, (120, 68)), (10, (96, 96)), (5, (64, 64))],
)
def test_flow_is_in_cells_a_step_at_any_size_and_rate(fps, size):
    flow = clips_of(panning(4, fps, size, velocity=(0.1, -0.05)), fps)[0, 1:, :, 4:-4, 4:-4]
    expected = np.array([0.1, -0.05]) * 32 / 15
    assert np.abs(np.median(flow, axis=(2, 3)) - expected[:, None]).max() < 0.03


def test_flow_is_local():
    frames = panning(size=(96, 96), velocity=(0.2, 0))
    frames[:, 48:] = frames[0, 48:]
    flow_x = clips_of(frames)[0, 1]
    assert flow_x[:, 2:12].mean() == pytest.approx(0.2 * 32 / 15, rel=0.15)
    assert np.abs(flow_x[:, 20:]).mean() < 0.02


def test_a_short_video_or_one_with_no_rate_is_named(tmp_path):
    with pytest.raises(VideoError, match=r"short\.mp4: too short: it lasts 1\.00 s"):
        OpticalFlowStacker().fit([encode(tmp_path / "short.mp4", numbered(30))])
    with pytest.raises(VideoError, match="frame rate is needed"):
        OpticalFlowStacker().fit([panning()])


def test_a_black_lead_in_changes_nothing():
    frames = panning()
    led = np.concatenate([np.full((15, 48, 64), 3, np.uint8), frames])
    np.testing.assert_array_equal(clips_of(led), clips_of(frames))
    np.testing.assert_array_equal(*FrameSampler().transform([led, frames]))
    assert len(FrameSampler(trim_black=False).transform([led])[0]) == 5


def test_a_scene_cut_is_not_motion():
    clips = clips_of(np.concatenate([panning(2), panning(2, seed=1)]))
    assert np.abs(clips[0, 1:]).mean(axis=(0, 2, 3)).max() < 0.2


def test_sampling_by_step_or_by_rate():
    video = Video(numbered(40), fps=10)
    assert numbers_of(FrameSampler().transform([video])[0]) == [0, 15, 30]
    assert numbers_of(FrameSampler(fps=0.5).transform([video])[0]) == [0, 20]
    with pytest.raises(ValueError, match="step or fps"):
        FrameSampler(2, fps=2).transform([video])


def test_bins_have_fixed_edges():
    heights = np.arange(85, 189)
    assert np.bincount(bin_heights(heights, 5)).tolist() == [15, 25, 25, 25, 14]
    assert np.bincount(bin_heights(heights, 11)).tolist() == [5, *[10] * 9, 9]
    assert bin_heights([40, 130, 230], 11).tolist() == [0, 5, 10]
    with pytest.raises(ValueError, match="mounts"):
        bin_heights(heights, 3)
    with pytest.raises(ValueError, match="NaN"):
        bin_heights([np.nan])


def test_numpy_integers_are_parameters_too():
    assert clips_of(panning(), grid=np.int64(8)).shape == (1, 3, 60, 8, 8)


def test_a_subclass_is_fitted_by_its_own_fit():
    class Brightness(FrameSampler):
        def fit(self, X, y=None):
            self.gain_ = max(y)
            return super().fit(X, y)

        def transform(self, X):
            return np.array([[self.gain_ * row.mean()] for row in super().transform(X)])

    videos = [np.full((20, 48, 27), level, np.uint8) for level in (50, 100)]
    assert Brightness().fit_transform(videos, [1, 2]).tolist() == [[100], [200]]
