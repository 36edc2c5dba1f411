import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sk_egoheight import GaussianProcessPoseRegressor
from sk_egoheight.gaussian_process._exact import ExactFit, ExactPosterior
from sk_egoheight.gaussian_process._inducing import InducingFit, InducingPosterior
from sk_egoheight.gaussian_process._kernel import Hyperparameters
from sk_egoheight.pose import wrap_degrees
from tests.gaussian_process.problems import FIXED, coverage, make_problem, make_trials, reference


@pytest.mark.parametrize("n_inducing", [None, 150])
def test_bands_cover_new_trials(n_inducing):
    new_X, new_y, _ = make_trials(500, n_frames=2, seed=100)
    model = GaussianProcessPoseRegressor(angular=True, n_inducing=n_inducing)
    covered = []
    # One fit's coverage varies by about 3 points with the trials that it happens to see.
    for seed in range(6):
        mean, std = model.fit(*make_trials(100, 3, seed)).predict(new_X, return_std=True)
        covered.append(coverage(wrap_degrees(mean - new_y), std))
    assert 0.85 < np.mean(covered) < 0.95
    assert np.all(model.predict(new_X + 0.5, return_std=True)[1].mean(axis=0) > std.mean(axis=0))


def test_groups_mend_bands_that_are_too_narrow_and_leave_the_means():
    X, y, groups = make_trials(40, n_frames=10)
    new_X, new_y, _ = make_trials(200, n_frames=5, seed=1)
    model = GaussianProcessPoseRegressor(angular=True, hyperparameters=FIXED | {"noise": 1e-3})
    plain_mean, plain_std = model.fit(X, y).predict(new_X, return_std=True)
    mean, std = model.fit(X, y, groups).predict(new_X, return_std=True)
    assert_array_equal(mean, plain_mean)
    assert coverage(wrap_degrees(mean - new_y), plain_std) < 0.6
    assert 0.85 < coverage(wrap_degrees(mean - new_y), std) < 0.95
    spread = wrap_degrees(model.sample_y(new_X[:3], 4000) - mean[:3, :, None]).std(axis=2)
    assert_allclose(spread, std[:3], rtol=0.05)


@pytest.mark.parametrize("exact", [True, False])
def test_closed_form_equals_refitting_without_each_group(exact):
    X, y = make_problem(45, 4, 2)
    groups, kernel = np.arange(45) % 3, Hyperparameters(**FIXED)
    fit = ExactFit(X, y) if exact else InducingFit(X, y, 45, 0, np.random.RandomState(0))
    posterior = (ExactPosterior if exact else InducingPosterior)(
        fit.condition(np.tile(kernel, (2, 1))), 0
    )
    rows, mean, variance = posterior.held_out(X, y, groups, kernel)
    for group in range(3):
        theirs = reference(**FIXED, optimizer=None)
        theirs.fit(X[groups != group], y[groups != group])
        held = groups[rows] == group
        their_mean, their_std = theirs.predict(X[rows[held]], return_std=True)
        assert_allclose(mean[held], their_mean, atol=1e-5)
        standardised = their_std[:, 0] / y[groups != group, 0].std()
        assert_allclose(variance[held] + kernel.noise, standardised**2, atol=1e-5)


def test_one_group_is_cut_into_stretches_and_its_bands_allow_for_having_only_three():
    X, y, _ = make_trials(4)
    model = GaussianProcessPoseRegressor(hyperparameters=FIXED)
    far = X + 3
    alone = model.fit(X, y, ["walk"] * 100).predict(far, return_std=True)
    mean, std = model.fit(X, y, np.arange(100) * 3 // 100).predict(far, return_std=True)
    # Student's t with three degrees of freedom, and with nine. The floors differ too.
    assert_array_equal(alone[0], mean)
    assert np.median(alone[1] / std) == pytest.approx(2.3534 / 1.8331, rel=0.03)


def test_one_group_gives_no_narrow_band_to_a_row_that_only_looks_familiar():
    X, y, _ = make_trials(4)
    model = GaussianProcessPoseRegressor(hyperparameters=FIXED | {"noise": 1e-3})
    errors = cross_val_predict(model, X, y, cv=3) - y
    std = model.fit(X, y, ["walk"] * 100).predict(X, return_std=True)[1]
    assert coverage(errors, std) > 0.85


def test_groups_and_return_std_are_routed_by_default():
    X, y, groups = make_trials(6, n_frames=10)
    model = GaussianProcessPoseRegressor(hyperparameters=FIXED)
    pipeline = make_pipeline(FunctionTransformer(), sklearn.clone(model))
    expected = model.fit(X, y, groups).predict(X, return_std=True)
    pipeline.fit(X, y, gaussianprocessposeregressor__groups=groups)
    assert_allclose(pipeline.predict(X, return_std=True), expected)
    with sklearn.config_context(enable_metadata_routing=True):
        assert_allclose(pipeline.fit(X, y, groups=groups).predict(X, return_std=True), expected)
        search = GridSearchCV(model, {"angular": [False]}, cv=GroupKFold(2))
        nested = cross_validate(
            search,
            X,
            y,
            params={"groups": groups},
            cv=GroupKFold(2),
            return_estimator=True,
            return_indices=True,
        )
    train = nested["indices"]["train"][0]
    assert_allclose(
        nested["estimator"][0].best_estimator_.predict(X, return_std=True),
        model.fit(X[train], y[train], groups[train]).predict(X, return_std=True),
    )
