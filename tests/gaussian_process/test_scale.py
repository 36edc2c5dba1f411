"""Many rows: inducing points, the memory estimate and batches."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import lapack
from threadpoolctl import ThreadpoolController

from sk_egoheight import GaussianProcessPoseRegressor
from sk_egoheight.gaussian_process._memory import CACHE_SHARE, plan
from tests.gaussian_process.problems import FIXED, coverage, make_problem


def peak_megabytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def test_enough_inducing_points_give_the_exact_model():
    X, y = make_problem(330, 2)
    exact = GaussianProcessPoseRegressor(hyperparameters=FIXED).fit(X[:300], y[:300])
    sparse = GaussianProcessPoseRegressor(hyperparameters=FIXED, n_inducing=100)
    sparse.fit(X[:300], y[:300])
    assert (exact.n_inducing_, sparse.n_inducing_) == (None, 100)
    assert_allclose(sparse.predict(X[300:], True), exact.predict(X[300:], True), atol=1e-4)
    assert_allclose(sparse.sample_y(X[300:], 2), exact.sample_y(X[300:], 2), atol=1e-4)
    assert_allclose(
        sparse.log_marginal_likelihood_value_, exact.log_marginal_likelihood_value_, atol=0.02
    )


@pytest.mark.parametrize("n_features", [8, 200])
def test_learning_through_inducing_points_nears_the_exact_model(n_features):
    X, y = make_problem(900, n_features, 2)
    exact = GaussianProcessPoseRegressor().fit(X[:410], y[:410])
    sparse = GaussianProcessPoseRegressor(n_inducing=150).fit(X[:410], y[:410])
    assert sparse.score(X[410:], y[410:]) > exact.score(X[410:], y[410:]) - 0.02
    mean, std = sparse.predict(X[410:], return_std=True)
    assert 0.85 < coverage(mean - y[410:], std) < 0.96


def test_the_likelihood_through_inducing_points_is_a_lower_bound():
    X, y = make_problem(200, 8)
    sparse = GaussianProcessPoseRegressor(n_inducing=25).fit(X, y)
    exact = GaussianProcessPoseRegressor(hyperparameters=sparse.hyperparameters_).fit(X, y)
    assert np.all(sparse.log_marginal_likelihood_value_ < exact.log_marginal_likelihood_value_)


def test_the_seed_picks_the_inducing_points():
    X, y = make_problem(100, 8)
    first, again, other = (
        GaussianProcessPoseRegressor(hyperparameters=FIXED, n_inducing=20, random_state=seed)
        .fit(X, y)
        .predict(X)
        for seed in (0, 0, 1)
    )
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize(
    ("shape", "n_points"),
    [((3000, 4000, 31), None), ((3001, 60, 30), 2000), ((50_000, 60, 30), 1000)],
)
def test_default_plan(shape, n_points):
    assert plan(shape, "auto", GaussianProcessPoseRegressor().max_memory_mb)[0] == n_points


def test_many_rows_move_to_inducing_points_that_fit_in_the_memory():
    X, y = make_problem(5200, 6, 2)
    model = GaussianProcessPoseRegressor(max_memory_mb=35)
    groups = np.arange(5000) // 100
    assert peak_megabytes(lambda: model.fit(X[:5000], y[:5000], groups)) < 35
    assert model.n_inducing_ >= 100
    assert model.score(X[5000:], y[5000:]) > 0.85


@pytest.mark.parametrize("shape", [(450, 6), (300, 2000)])
def test_the_estimate_of_an_exact_fit_holds(shape):
    X, y = make_problem(*shape)
    model = GaussianProcessPoseRegressor()
    peak = peak_megabytes(lambda: model.fit(X, y, groups=np.arange(len(X)) % 2))
    assert model.memory_estimate_mb_ / 3 < peak < model.memory_estimate_mb_


@pytest.mark.parametrize("setting", [{"n_inducing": None}, {"max_memory_mb": 5}])
def test_a_fit_that_is_too_large_is_refused_before_it_starts(setting):
    X, y = make_problem(20_000, 2, 1)

    def fit():
        with pytest.raises(ValueError, match="20,000 rows needs max_memory_mb of about"):
            GaussianProcessPoseRegressor(**setting).fit(X, y)

    assert peak_megabytes(fit) < 10


def test_prediction_is_batched():
    X, y = make_problem(20_000, 4)
    model = GaussianProcessPoseRegressor(hyperparameters=FIXED, max_memory_mb=10)
    model.fit(X[:150], y[:150])
    assert peak_megabytes(lambda: model.predict(X, return_std=True)) < 10 * (1 - CACHE_SHARE)
    assert_allclose(np.array(model.predict(X, True))[:, -5:], model.predict(X[-5:], True))
    with pytest.raises(ValueError, match="fewer rows"):
        model.sample_y(X)


@pytest.mark.parametrize("n_inducing", [None, 20])
def test_factorisations_take_one_thread_and_give_the_rest_back(n_inducing, monkeypatch):
    pools = ThreadpoolController().select(user_api="blas")
    seen = set()

    def watched(routine):
        def call(*args, **options):
            seen.update(pool.num_threads for pool in pools.lib_controllers)
            return routine(*args, **options)

        return call

    for name in ("dpotrf", "dsytrd", "dtrtri", "dpotri"):
        monkeypatch.setattr(lapack, name, watched(getattr(lapack, name)))
    X = np.random.default_rng(0).normal(size=(40, 2))
    with pools.limit(limits=2):
        before = pools.info()
        model = GaussianProcessPoseRegressor(n_inducing=n_inducing)
        model.fit(X, np.sin(X), np.arange(40) % 2).predict(X, return_std=True)
        assert pools.info() == before
    assert seen == {1}
