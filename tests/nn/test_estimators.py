import itertools
import pickle
import tracemalloc

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone, config_context
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from sk_egoheight import TwoStreamClassifier, TwoStreamRegressor, VideoClassifier
from sk_egoheight._core.cache import clear_memory_cache
from sk_egoheight.nn import _training


def quick(**params):
    return TwoStreamRegressor(**{"epochs": 1, "random_state": 0, **params})


@pytest.fixture(scope="module")
def fitted(walks):
    return quick(epochs=2).fit(*walks)


@pytest.fixture
def table():
    X = np.random.default_rng(0).normal(size=(24, 3))
    return X, 150 + 20 * X[:, 0], np.arange(24) % 4


@pytest.fixture
def loads(monkeypatch):
    """The stream and the number of clips of every batch that is made."""
    clear_memory_cache()
    seen, original = [], _training.stream_input

    def record(name, clips, *args):
        seen.append((name, len(clips)))
        return original(name, clips, *args)

    monkeypatch.setattr(_training, "stream_input", record)
    return seen


@pytest.mark.parametrize("streams", ["temporal", "spatial", "both"])
def test_it_learns_from_a_1d_target(walks, streams):
    X, heights = walks
    model = quick(streams=streams, epochs=30, augment=False).fit(X, heights)
    error = np.abs(model.predict(X) - heights).mean()
    assert error < 0.3 * np.abs(heights - heights.mean()).mean()


def test_the_classifier_learns_and_its_features_feed_an_svc(walks):
    X, heights = walks
    labels = np.where(heights > 140, "tall", "short")
    network = TwoStreamClassifier(streams="spatial", epochs=20, augment=False, random_state=0)
    assert_array_equal(
        make_pipeline(network, VideoClassifier(SVC())).fit(X, labels).predict(X), labels
    )
    assert_array_equal(network.predict(X), labels)
    assert_allclose(network.predict_proba(X).sum(axis=1), 1)
    assert network.predict_clips(X)[1].tolist() == ["tall", "tall"]
    assert network.transform(X)[1].shape == (2, 50)


def test_a_video_is_the_mean_of_its_clips(fitted, walks):
    X, _ = walks
    clips = fitted.predict_clips(X)
    assert [len(row) for row in clips] == [len(row) for row in X]
    assert_allclose(fitted.predict(X), [row.mean() for row in clips])
    assert [row.shape for row in fitted.transform(X[:2])] == [(1, 100), (2, 100)]


def test_other_rows_and_float64_change_nothing(fitted, walks):
    X, _ = walks
    expected = fitted.predict(X)
    assert_array_equal(fitted.predict(X[[4, 1]]), expected[[4, 1]])
    assert_allclose(fitted.predict([row.astype(float) for row in X]), expected, rtol=1e-6)


def test_random_state_alone_decides_the_result(fitted, walks):
    X, heights = walks
    clear_memory_cache()
    torch.manual_seed(123)
    assert_array_equal(clone(fitted).fit(X, heights).predict(X), fitted.predict(X))
    other = clone(fitted).set_params(random_state=1).fit(X, heights)
    assert not np.allclose(other.predict(X), fitted.predict(X))


def test_global_generators_are_left_alone(walks):
    clear_memory_cache()
    before = torch.get_rng_state(), pickle.dumps(np.random.get_state())  # noqa: NPY002
    pickle.loads(pickle.dumps(quick(early_stopping=True).fit(*walks))).predict(walks[0])
    assert torch.equal(torch.get_rng_state(), before[0])
    assert pickle.dumps(np.random.get_state()) == before[1]  # noqa: NPY002


def test_streams_are_trained_once_and_reuse_changes_nothing(walks, loads):
    X, heights = walks
    variants = [{"streams": "spatial"}, {"streams": "temporal"}, {"fusion": 1}, {"fusion": 50}]
    models = [quick(epochs=3, batch_size=9, **params).fit(X, heights) for params in variants]
    assert loads.count(("spatial", 9)) == loads.count(("temporal", 9)) == 3 + 2
    for model in models:
        clear_memory_cache()
        assert_array_equal(clone(model).fit(X, heights).predict(X), model.predict(X))


def test_changed_clips_targets_or_weights_are_not_reused(table):
    X, y, _ = table
    first = quick(streams="spatial").fit(X, y)
    expected = first.predict(X)
    assert not np.allclose(clone(first).fit(X, y[::-1]).predict(X), expected)
    assert not np.allclose(clone(first).fit(X[::-1], y).predict(X), expected)
    first.net_.module_.head.weight.detach().zero_()
    assert_array_equal(clone(first).fit(X, y).predict(X), expected)


def test_every_clip_is_trained_on_in_a_new_order(table, monkeypatch):
    X, y, _ = table
    clear_memory_cache()
    seen, original = [], _training.stream_input

    def record(name, clips, *args):
        seen.extend(clip[0] for clip in clips)
        return original(name, clips, *args)

    monkeypatch.setattr(_training, "stream_input", record)
    quick(streams="spatial", epochs=2, batch_size=5).fit(X, y)
    assert sorted(seen[:24]) == sorted(seen[24:]) == sorted(X[:, 0])
    assert seen[:24] != seen[24:]


def test_ctrl_c_propagates_and_leaves_no_model(table, monkeypatch):
    X, y, _ = table
    model = quick().fit(X, y)
    clear_memory_cache()

    def interrupt(*args):
        raise KeyboardInterrupt

    monkeypatch.setattr(_training, "stream_input", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_early_stopping_keeps_the_best_epoch(table):
    X, y, groups = table
    y = y[::-1]
    model = quick(streams="spatial", early_stopping=True, epochs=200, patience=3).fit(X, y, groups)
    losses = [epoch["valid_loss"] for epoch in model.history_["spatial"]]
    assert len(losses) == np.argmin(losses) + 4
    held = model.held_out_
    errors = torch.tensor(model.predict(X[held]) - y[held]) / model.y_scale_
    assert model.net_.criterion_(errors, 0 * errors).item() == pytest.approx(min(losses), rel=1e-4)


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_early_stopping(table, routing):
    X, y, groups = table
    model = quick(streams="spatial", early_stopping=True)
    options = {"params": {"groups": groups}, "return_estimator": True, "return_indices": True}
    if routing:
        model = GridSearchCV(model, {"epochs": [1]}, cv=LeaveOneGroupOut())
    else:
        options["groups"] = groups
    with config_context(enable_metadata_routing=routing):
        result = cross_validate(model, X, y, cv=LeaveOneGroupOut(), **options)
    for estimator, train in zip(result["estimator"], result["indices"]["train"], strict=True):
        held = getattr(estimator, "best_estimator_", estimator).held_out_
        assert_array_equal(held, groups[train] == groups[train][held][0])


def test_state_is_plain_and_restores_the_model(fitted, walks):
    def is_plain(value):
        if isinstance(value, dict | list | tuple):
            return all(map(is_plain, value.values() if isinstance(value, dict) else value))
        return isinstance(value, int | float | str | np.ndarray | None)

    assert is_plain(fitted.__getstate__())
    assert_array_equal(
        pickle.loads(pickle.dumps(fitted)).predict(walks[0]), fitted.predict(walks[0])
    )


def test_mapped_clips_are_never_held_together(walks, tmp_path):
    np.save(tmp_path / "clips.npy", np.repeat(walks[0][0], 60, axis=0))
    clips = np.load(tmp_path / "clips.npy", mmap_mode="r")
    model = quick(streams="spatial", batch_size=4).fit(*walks)
    tracemalloc.start()
    model.fit([clips, clips], [100, 150])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < clips.nbytes / 3


def test_blank_clips_and_one_height_give_that_height():
    X = np.zeros((2, 1, 3, 34, 32, 32), np.float32)
    assert_array_equal(quick().fit(X, [150, 150]).predict(X), 150)


def test_rows_with_nan_are_named(fitted, walks):
    X, heights = [row.copy() for row in walks[0]], walks[1]
    X[3][1, 2, 5, 5, 5] = np.nan
    with pytest.raises(ValueError, match="row 3 of X contains NaN"):
        quick().fit(X, heights)
    with pytest.raises(ValueError, match="row 3 of X contains NaN"):
        fitted.predict(X)


@pytest.mark.parametrize(
    ("shape", "message"), [((4, 32, 32), "OpticalFlowStacker"), ((1, 3, 30, 32, 32), "34 steps")]
)
def test_unusable_clips_are_refused(shape, message):
    with pytest.raises(ValueError, match=message):
        quick().fit([np.zeros(shape)] * 2, [100, 150])


def test_clips_of_another_shape_are_refused(fitted):
    with pytest.raises(ValueError, match="fit saw"):
        fitted.predict([np.zeros((1, 3, 32, 34, 32))])


@pytest.mark.parametrize(
    "params",
    [
        {"streams": "flow"},
        {"fusion": 2},
        {"epochs": 0},
        {"learning_rate": 1e12, "epochs": 5},
        {"validation_fraction": 1},
        {"device": "abacus"},
        {"device": "cuda:99"},
    ],
)
def test_bad_parameters_are_named(table, params):
    with pytest.raises(ValueError, match=next(iter(params))):
        quick(**params).fit(*table)


@pytest.mark.parametrize(("seed", "inside"), [(0, (False, True)), (None, (True, False))])
def test_a_seed_makes_cudnn_repeatable_for_the_call_alone(table, seed, inside, monkeypatch):
    cudnn, seen, original = torch.backends.cudnn, set(), _training.stream_input

    def record(*args):
        seen.add((cudnn.benchmark, cudnn.deterministic))
        return original(*args)

    clear_memory_cache()
    monkeypatch.setattr(cudnn, "benchmark", True)
    monkeypatch.setattr(_training, "stream_input", record)
    quick(random_state=seed).fit(*table).predict(table[0])
    assert seen == {inside}
    assert (cudnn.benchmark, cudnn.deterministic) == (True, False)


@pytest.mark.parametrize("batch", [1, 6])
def test_ctrl_c_is_not_taken_for_early_stopping(table, batch, monkeypatch):
    count, original = itertools.count(1), _training.stream_input

    def interrupt(*args):
        if next(count) == batch:
            raise KeyboardInterrupt
        return original(*args)

    clear_memory_cache()
    monkeypatch.setattr(_training, "stream_input", interrupt)
    with pytest.raises(KeyboardInterrupt):
        quick(streams="spatial", early_stopping=True, epochs=2, patience=1).fit(*table)
