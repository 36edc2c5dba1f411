"""Inputs on which a Gaussian process commonly goes wrong."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sk_egoheight import GaussianProcessPoseRegressor
from tests.gaussian_process.problems import FIXED, coverage, make_problem

both_models = pytest.mark.parametrize("n_inducing", [None, 40])


def test_targets_near_170_on_500_features():
    X, y = make_problem(180, 500, 1)
    heights = 170 + 10 * y[:, 0]
    model = GaussianProcessPoseRegressor().fit(X[:140], heights[:140])
    assert model.score(X[140:], heights[140:]) > 0.8


def test_each_deviation_is_in_its_own_targets_units():
    X, y = make_problem(400, 5, 1)
    y = y * [1e-6, 1, 1e6]
    mean, std = GaussianProcessPoseRegressor().fit(X[:120], y[:120]).predict(X[120:], True)
    assert_allclose(std / std[:, 1:2], np.tile([1e-6, 1, 1e6], (280, 1)), rtol=1e-3)
    assert 0.82 < coverage(mean - y[120:], std) < 0.97


@both_models
@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e6)])
def test_the_units_of_the_features_do_not_leave_it_at_all_noise(scale, offset, n_inducing):
    X, y = make_problem(200, 8)
    model = GaussianProcessPoseRegressor(n_inducing=n_inducing)
    usual, rescaled = (
        model.fit(rows[:130], y[:130]).score(rows[130:], y[130:])
        for rows in (X, X * scale + offset)
    )
    assert usual > 0.4
    assert rescaled == pytest.approx(usual, abs=0.05 if offset else 1e-3)


def test_copied_rows_change_nothing():
    X, y = make_problem(80, 5)
    copies = np.repeat(np.arange(60), 3)
    once = GaussianProcessPoseRegressor().fit(X[:60], y[:60]).predict(X[60:], True)
    thrice = GaussianProcessPoseRegressor().fit(X[copies], y[copies]).predict(X[60:], True)
    assert_allclose(once, thrice)


@both_models
def test_a_frozen_frame_with_a_moving_pose(n_inducing):
    X, y = make_problem(200, 5)
    X[:20], y[:20] = X[0], y[0] + 0.1 * y[:20]
    model = GaussianProcessPoseRegressor(n_inducing=n_inducing).fit(X[:140], y[:140])
    assert model.score(X[140:], y[140:]) > 0.7
    assert np.isfinite(model.sample_y(X[:30])).all()


@both_models
def test_nearly_repeated_rows_without_noise(n_inducing):
    X = np.repeat(np.linspace(0, 3, 30), 2)[:, None] + np.tile([[0], [1e-9]], (30, 1))
    y = np.column_stack([np.sin(X), 2 * X])
    model = GaussianProcessPoseRegressor(n_inducing=n_inducing).fit(X, y, np.arange(60) // 10)
    mean, std = model.predict([[1.234]], return_std=True)
    assert_allclose(mean, [[np.sin(1.234), 2.468]], atol=1e-3)
    assert np.all((std > 0) & (std < 0.05))
    assert np.isfinite(model.sample_y(X)).all()


@pytest.mark.parametrize("n_inducing", [None, 150])
def test_tight_clusters_far_apart(n_inducing):
    rng = np.random.default_rng(0)
    within = rng.uniform(size=(260, 1))
    X, y = 3e3 * rng.integers(4, size=(260, 1)) + within, np.sin(5 * within[:, 0])
    model = GaussianProcessPoseRegressor(n_inducing=n_inducing).fit(X[:220], y[:220])
    assert model.score(X[220:], y[220:]) > 0.99
    assert np.isfinite(model.sample_y(X)).all()


def test_samples_far_outside_the_training_rows():
    X, y = make_problem(30, 2)
    model = GaussianProcessPoseRegressor().fit(X + 1e9, y)
    queries = np.vstack([X + 1e9, X + 2e9])
    std = model.predict(queries, return_std=True)[1]
    assert_allclose(model.sample_y(queries, 2000).std(axis=2)[30:], std[30:], rtol=0.5)


def test_values_that_would_overflow_are_refused():
    X, y = make_problem(20, 3)
    with pytest.raises(ValueError, match="X holds values beyond"):
        GaussianProcessPoseRegressor().fit(X * 1e200, y)
    with pytest.raises(ValueError, match="y holds values beyond"):
        GaussianProcessPoseRegressor().fit(X, y * 1e200)


def test_a_singular_fixed_kernel_is_explained():
    model = GaussianProcessPoseRegressor(hyperparameters=FIXED | {"noise": 1e-300})
    with pytest.raises(ValueError, match="rows repeat"):
        model.fit(np.ones((30, 2)), np.arange(30.0))


@both_models
@pytest.mark.parametrize("value", [0, 3])
def test_features_that_never_vary_give_the_mean_and_spread(value, n_inducing):
    y = np.random.default_rng(0).normal(5, 2, 60)
    model = GaussianProcessPoseRegressor(n_inducing=n_inducing).fit(np.full((60, 3), value), y)
    assert_allclose(model.predict([[value] * 3], True), [[y.mean()], [y.std()]], rtol=0.03)


@both_models
@pytest.mark.parametrize("angular", [False, True])
@pytest.mark.parametrize("varying", [0, 1])
def test_a_constant_output_is_predicted_exactly(varying, angular, n_inducing):
    X, y = make_problem(60, 4, 2)
    y[:, varying:] = 12.3
    model = GaussianProcessPoseRegressor(angular=angular, n_inducing=n_inducing)
    mean, std = model.fit(X, y, groups=np.arange(60) // 20).predict(X + 1, return_std=True)
    assert_array_equal(mean[:, 1], 12.3)
    assert_array_equal(std[:, 1], 0)
    assert_array_equal(model.sample_y(X[:3], 2)[:, 1], 12.3)
    assert np.isfinite(model.log_marginal_likelihood_value_).all()
    assert np.all(std[:, :varying] > 0)


def test_blank_rows_are_left_out_and_get_no_number():
    X, y = make_problem(70, 5)
    X[:10] = 0
    model = GaussianProcessPoseRegressor(skip_blank=True).fit(X, y, groups=np.arange(70) // 10)
    mean, std = model.predict(X, return_std=True)
    assert np.isnan([mean[:10], std[:10], model.sample_y(X[:10])[..., 0]]).all()
    assert 0 < model.score(X, y) < model.score(X[10:], y[10:])
    assert_allclose(mean[10:], GaussianProcessPoseRegressor().fit(X[10:], y[10:]).predict(X[10:]))
    with pytest.raises(ValueError, match="no person"):
        model.fit(X[:10], y[:10])


def test_gaps_and_unequal_lengths_are_named():
    X, y = make_problem(20, 3)
    model = GaussianProcessPoseRegressor()
    with pytest.raises(ValueError, match=r"\[20, 19\]"):
        model.fit(X, y[1:])
    with pytest.raises(ValueError, match="each of 20 rows"):
        model.fit(X, y, groups=[1, 2])
    with pytest.raises(ValueError, match="no label in row 19"):
        model.fit(X, y, groups=["a"] * 19 + [None])
    y[[7, 8], 1] = np.nan
    with pytest.raises(ValueError, match="2 of 20 rows, first in row 7"):
        model.fit(X, y)


@pytest.mark.parametrize(
    "setting",
    [
        {"angular": "yes"},
        {"n_inducing": 0},
        {"n_inducing": "many"},
        {"n_inducing": 0.5},
        {"max_memory_mb": -1},
        {"hyperparameters": {"noise": 1}},
        {"hyperparameters": FIXED | {"noise": 0}},
        {"hyperparameters": FIXED | {"linear": -1}},
        {"hyperparameters": FIXED | {"length_scale": [1, 2]}},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        GaussianProcessPoseRegressor(**setting).fit(*make_problem(20, 3))


@both_models
def test_saved_state_holds_no_factorisation(n_inducing):
    X, y = make_problem(150, 4)
    model = GaussianProcessPoseRegressor(n_inducing=n_inducing).fit(X, y)
    expected = model.predict(X, return_std=True)
    saved = pickle.dumps(model)
    assert len(saved) < 8 * len(X) ** 2 / 4
    assert_array_equal(pickle.loads(saved).predict(X, return_std=True), expected)


def test_the_model_keeps_its_own_copy_of_float32_rows():
    X, y = make_problem(60, 5)
    single = X.astype(np.float32)
    model = GaussianProcessPoseRegressor().fit(single, y)
    single[:] = 0
    assert_allclose(
        model.predict(X, True), GaussianProcessPoseRegressor().fit(X, y).predict(X, True), atol=1e-2
    )
