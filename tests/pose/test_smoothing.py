import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import make_smoothing_spline

from sk_egoheight import smooth_poses, wrap_degrees
from sk_egoheight.pose import _spline


def noisy_swing(count=240, seed=0):
    rng = np.random.default_rng(seed)
    times = np.sort(rng.uniform(0, 4, count))
    truth = np.column_stack([40 * np.sin(2 * np.pi * times), 100 * times, np.full(count, 179)])
    std = rng.choice([2.0, 12.0], truth.shape)
    return times, truth, wrap_degrees(truth + std * rng.normal(size=truth.shape)), std


def error(poses, truth):
    return np.abs(wrap_degrees(poses - truth)).mean(axis=0)


def test_jitter_goes_at_irregular_times_and_across_the_wrap():
    times, truth, mean, std = noisy_swing()
    weighted = error(smooth_poses(mean, std, times), truth)
    assert (weighted < 0.2 * error(mean, truth)).all()
    unweighted = error(smooth_poses(mean, np.full_like(std, 8), times), truth)
    assert weighted.sum() < 0.7 * unweighted.sum()


def test_it_is_scipys_smoothing_spline(monkeypatch):
    monkeypatch.setattr(_spline, "_PROCESS_NOISES", np.array([0.01]))
    rng = np.random.default_rng(0)
    times, mean = np.arange(40.0), rng.normal(size=40)
    std = rng.permutation([0.5, 2.0] * 20)
    expected = make_smoothing_spline(times, mean, std**-2, lam=100)(times)
    np.testing.assert_allclose(smooth_poses(mean, std, times, angular=False), expected, atol=1e-5)


def test_a_wide_band_around_a_clean_curve_does_not_flatten_it():
    times = np.arange(120) / 60
    swing = 15 * np.sin(4 * np.pi * times)
    np.testing.assert_allclose(smooth_poses(swing, np.full(120, 20), times), swing, atol=0.5)


@given(st.integers(0, 1000), st.floats(-180, 180))
def test_row_order_other_sequences_and_a_turn_change_nothing(seed, offset):
    times, _, mean, std = noisy_swing(30, seed)
    sequences = np.repeat(["b", "a"], 15)
    expected = np.vstack([smooth_poses(mean[s], std[s], times[s]) for s in np.s_[:15, 15:]])
    order = np.random.default_rng(seed).permutation(30)
    found = smooth_poses(mean[order] + offset, std[order], times[order], sequences[order])
    assert error(found - offset, expected[order]).max() < 1e-4


def test_positions_do_not_depend_on_their_unit():
    times, _, mean, std = noisy_swing(50)
    millimetres = smooth_poses(1000 * mean + 5000, 1000 * std, times, angular=False)
    metres = smooth_poses(mean, std, times, angular=False)
    np.testing.assert_allclose(millimetres, 1000 * metres + 5000, atol=0.01)


def test_missing_certain_and_repeated_frames():
    times, truth, mean, std = noisy_swing()
    mean[0] = mean[50:55] = np.nan
    mean[:, 2], std[:, 2] = np.where(np.isnan(mean[:, 0]), np.nan, 179), 0
    std[100], std[110] = 0, np.inf
    times[121] = times[120]
    smoothed = smooth_poses(mean, std, times)
    np.testing.assert_array_equal(np.isnan(smoothed), np.isnan(mean))
    np.testing.assert_array_equal(smoothed[std == 0], mean[std == 0])
    np.testing.assert_allclose(smoothed[120], smoothed[121])
    assert error(smoothed[60:], truth[60:]).max() < 3


@pytest.mark.parametrize("count", [0, 1, 2])
def test_too_few_frames_are_left_alone(count):
    mean = np.arange(2.0 * count).reshape(count, 2)
    np.testing.assert_allclose(smooth_poses(mean, mean + 1, np.arange(count)), mean)


@pytest.mark.parametrize(
    ("std", "times", "message"),
    [
        ([1, 1], [0, 1, 2], "one shape"),
        ([1, 1, 1], [0, 1], "times needs one value"),
        ([1, 1, 1], [0, np.nan, 2], "give its fps"),
        ([1, -1, 1], [0, 1, 2], "negative"),
    ],
)
def test_bad_input_is_named(std, times, message):
    with pytest.raises(ValueError, match=message):
        smooth_poses([1, 2, 3], std, times)
