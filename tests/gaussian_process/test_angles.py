import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from sk_egoheight import GaussianProcessPoseRegressor
from sk_egoheight.pose import wrap_degrees
from tests.gaussian_process.problems import FIXED, coverage, make_problem


@pytest.fixture(scope="module")
def turning():
    rng = np.random.default_rng(0)
    heading = rng.uniform(-np.pi, np.pi, 600)
    X = np.column_stack([np.cos(heading), np.sin(heading)])
    y = wrap_degrees(np.degrees(heading) + rng.normal(0, 4, 600))
    return GaussianProcessPoseRegressor(angular=True).fit(X[:150], y[:150]), X[150:], y[150:]


def test_a_torso_that_turns_through_180(turning):
    model, X, y = turning
    mean, std = model.predict(X, return_std=True)
    errors = wrap_degrees(mean - y)
    assert np.abs(mean).max() <= 180
    assert np.abs(errors).max() < 16
    assert np.median(std) == pytest.approx(4, rel=0.2)
    assert 0.85 < coverage(errors, std) < 0.95
    assert model.log_marginal_likelihood_value_.shape == (1,)


def test_an_unknown_heading_gets_the_whole_circle_and_no_more(turning):
    _, X, y = turning
    model = GaussianProcessPoseRegressor(angular=True).fit(X[:100], y[100:200])
    assert_allclose(norm.ppf(0.95) * model.predict(X[200:], return_std=True)[1], 180)


def test_samples_wrap(turning):
    samples = turning[0].sample_y([[-1, 0]], 500)
    assert -180 <= samples.min() < -178
    assert 178 < samples.max() <= 180
    assert np.abs(samples).min() > 160


def test_score_ignores_whole_turns(turning):
    model, X, y = turning
    turns = 360 * np.random.default_rng(0).integers(-2, 3, len(y))
    assert model.score(X, y) > 0.99
    assert model.score(X, y + turns) == pytest.approx(model.score(X, y))
    assert model.score(X, y + 180) < 0
    with pytest.raises(ValueError, match="shape"):
        model.score(X, y[1:])


@pytest.mark.parametrize("centre", [0, 100, 180, -175])
def test_angles_within_an_arc_lose_nothing_wherever_it_lies(centre):
    X, y = make_problem(130, 5)
    y *= 130 / np.abs(y).max()
    plain = GaussianProcessPoseRegressor(hyperparameters=FIXED).fit(X[:100], y[:100])
    angular = GaussianProcessPoseRegressor(angular=True, hyperparameters=FIXED)
    angular.fit(X[:100], wrap_degrees(y[:100] + centre))
    (mean, std), (turned, turned_std) = plain.predict(X, True), angular.predict(X, True)
    assert_allclose(wrap_degrees(turned - centre), mean, atol=1e-8)
    assert_allclose(turned_std, std)
    assert angular.score(X, wrap_degrees(y + centre)) == pytest.approx(plain.score(X, y))


def test_an_angle_locked_at_180_is_constant():
    X, noise = make_problem(40, 3, 1)
    model = GaussianProcessPoseRegressor(angular=True).fit(X, wrap_degrees(180 + 1e-4 * noise))
    mean, std = model.predict(X, return_std=True)
    assert_allclose(np.abs(mean), 180, atol=1e-3)
    assert std.max() < 1e-3
