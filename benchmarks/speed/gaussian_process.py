"""The Gaussian process beside scikit-learn's and GPyTorch's, on simulated features."""

import warnings
from collections.abc import Iterator
from functools import cache, partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from benchmarks._scikit_learn_gp import paper_kernel_model
from benchmarks.speed._timing import Comparison
from sk_egoheight import GaussianProcessPoseRegressor

N_OUTPUTS = 30
_CALLS = {
    "means of 1,000 rows": lambda model, new: model.predict(new),
    "deviations of 1,000 rows": lambda model, new: model.predict(new, True),
    "calibrated deviations of 1,000 rows": lambda model, new: model.predict(new, True),
    "10 draws at 300 rows": lambda model, new: model.sample_y(new[:300], 10),
}


def make_problem(n_rows: int, n_features: int) -> tuple[np.ndarray, np.ndarray]:
    """Return features and outputs of five hidden causes; outputs differ in roughness and noise."""
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(5, N_OUTPUTS)) * rng.uniform(0.2, 0.8, N_OUTPUTS)
    phases, noises = rng.uniform(0, 6, N_OUTPUTS), rng.uniform(0.02, 0.3, N_OUTPUTS)
    mixing, hidden = rng.normal(size=(5, n_features)), rng.normal(size=(n_rows, 5))
    X = np.tanh(hidden @ mixing / 2) + 0.1 * rng.normal(size=(n_rows, n_features))
    return X, np.sin(hidden @ directions + phases) + noises * rng.normal(size=(n_rows, N_OUTPUTS))


def _fit(X: np.ndarray, y: np.ndarray) -> GaussianProcessPoseRegressor:
    return GaussianProcessPoseRegressor().fit(X, y)


def _fit_each(X: np.ndarray, y: np.ndarray) -> list:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return [paper_kernel_model(X).fit(X, values) for values in y.T]


def _fitting(n_rows: int, n_features: int, timed: int, threads: int | None = None) -> Comparison:
    X, y = make_problem(n_rows, n_features)
    return Comparison(
        f"Gaussian process fit, {n_rows:,} x {n_features:,}, 30 outputs"
        + ", one thread" * (threads == 1),
        f"scikit-learn, a model per output ({timed} of the 30 timed)",
        partial(_fit, X, y),
        partial(_fit_each, X, y[:, :timed]),
        repeats=1,
        threads=threads,
        peer_scale=N_OUTPUTS / timed,
        warm_up=n_rows == 200,
    )


def _fitting_at_scale() -> Iterator[Comparison]:
    from benchmarks.speed._gpytorch import GPYTORCH_STEPS, gpytorch_step

    X, y = make_problem(1500, 60)
    yield Comparison(
        "Gaussian process fit, 1,500 x 60, 30 outputs, against a batch",
        f"GPyTorch, batched exact model (1 of the {GPYTORCH_STEPS} steps that it needs timed)",
        partial(_fit, X, y),
        partial(gpytorch_step, X, y),
        repeats=1,
        peer_scale=GPYTORCH_STEPS,
        warm_up=False,
    )
    yield Comparison(
        "Gaussian process fit, 50,000 x 60, 30 outputs",
        "two minutes",
        partial(_fit, *make_problem(50_000, 60)),
        120.0,
        repeats=1,
        warm_up=False,
    )


def _predicting(works: list[str]) -> Iterator[Comparison]:
    X, y = make_problem(2500, 60)
    X, y, new = X[:1500], y[:1500], X[1500:]

    @cache
    def ours(grouped: bool) -> GaussianProcessPoseRegressor:
        if not grouped:
            return _fit(X, y)
        model = GaussianProcessPoseRegressor(hyperparameters=ours(False).hyperparameters_)
        return model.fit(X, y, groups=np.arange(len(X)) // 150)

    # The time of a prediction does not depend on the hyperparameters.
    theirs = paper_kernel_model(X).set_params(optimizer=None).fit(X, y[:, 0])
    for work in works:
        call, grouped = partial(_CALLS[work], new=new), "calibrated" in work
        yield Comparison(
            f"Gaussian process {work}, 30 outputs",
            "scikit-learn, a model per output (1 of the 30 timed)",
            lambda call=call, grouped=grouped: call(ours(grouped)),
            partial(call, theirs),
            peer_scale=N_OUTPUTS,
        )


def headline() -> Iterator[Comparison]:
    yield _fitting(200, 60, timed=5, threads=1)  # At this size, more threads slow the peer.
    yield _fitting(1500, 60, timed=2)
    yield from _predicting(["deviations of 1,000 rows"])


def further() -> Iterator[Comparison]:
    yield _fitting(500, 2000, timed=2)
    yield from _predicting([work for work in _CALLS if work != "deviations of 1,000 rows"])
    yield from _fitting_at_scale()
