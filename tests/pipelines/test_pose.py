import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from sk_egoheight import (
    Frame,
    PersonCropper,
    Video,
    angular_error,
    angular_error_scorer,
    load_model,
    make_pose_pipeline,
    make_poses,
    save_model,
)
from sk_egoheight.inference._poses.frames import predict_frames
from tests.stage import film

both_methods = pytest.mark.parametrize("method", ["auto", "bow"])


def waving(count, seed):
    """Frames whose first is empty, and the arm's angle beside a constant one."""
    rng = np.random.default_rng(seed)
    arms = rng.uniform(20, 160, count)
    video = Video(film([None, *rng.uniform(30, 120, count - 1)], arms, seed=seed)[0])
    return [Frame(video, i) for i in range(count)], np.column_stack([arms, np.full(count, 7.0)])


@pytest.fixture(scope="module")
def train():
    return waving(80, seed=1)


@pytest.fixture(scope="module")
def test():
    return waving(25, seed=2)


@both_methods
def test_an_empty_frame_gets_no_pose(method, train, test, tmp_path):
    model = make_pose_pipeline(method, random_state=0).fit(*train)
    mean, std = model.predict(test[0], return_std=True)
    assert np.isnan([mean[0], std[0]]).all()
    assert np.isfinite([mean[1:], std[1:]]).all()
    assert angular_error_scorer(model, *test) < angular_error_scorer(
        model, test[0][1:], test[1][1:]
    )
    np.testing.assert_allclose(mean[1:, 1], 7)
    save_model(model, tmp_path / "model")
    np.testing.assert_allclose(load_model(tmp_path / "model").predict(test[0]), mean)


@both_methods
def test_repeated_frames_change_little(method, train, test):
    frames, poses = train
    once = make_pose_pipeline(method, random_state=0).fit(frames, poses)
    twice = clone(once).fit(frames * 2, np.tile(poses, (2, 1)))
    errors = [angular_error(test[1][1:], model.predict(test[0][1:])) for model in (once, twice)]
    assert errors[1] < 1.5 * errors[0]


@both_methods
def test_unequal_lengths_and_gaps_are_refused(method, train):
    frames, poses = train
    with pytest.raises(ValueError, match=r"\[80, 79\]"):
        make_pose_pipeline(method).fit(frames, poses[1:])
    with pytest.raises(ValueError, match="first in row 3"):
        make_pose_pipeline(method).fit(frames, np.where(np.arange(80)[:, None] == 3, np.nan, poses))


@both_methods
def test_footage_with_nobody_cannot_be_fitted(method):
    video = Video(film([None] * 8)[0])
    with pytest.raises(ValueError, match=r"no person|fewer descriptors"):
        make_pose_pipeline(method).fit([Frame(video, i) for i in range(8)], np.arange(8.0))


def test_ready_windows_and_positions(train, test):
    windows, new_windows = (
        PersonCropper((64, 64)).transform(rows[1:]) for rows, _ in (train, test)
    )
    hands, new_hands = (500 * np.cos(np.radians(poses[1:, 0])) for _, poses in (train, test))
    model = make_pose_pipeline(crop=False, angular=False).fit(windows, hands)
    assert model.score(new_windows, new_hands) > 0.85


def test_auto_beats_the_papers_method_on_a_new_trial(tmp_path):
    data = make_poses(tmp_path, n_subjects=1, actions=["walk"], n_trials=3, fps=12, size=(180, 240))
    new = data.sequences == data.sequences[-1]
    errors = {}
    for method in ("auto", "bow"):
        model = make_pose_pipeline(method, random_state=0).fit(data.frames[~new], data.poses[~new])
        errors[method] = angular_error(data.poses[new], model.predict(data.frames[new]))
    assert errors["auto"] < 0.8 * errors["bow"]


def test_an_unknown_method_lists_the_choices():
    with pytest.raises(ValueError, match="auto, bow"):
        make_pose_pipeline("hog")


@both_methods
def test_pandas_output_names_the_features_and_keeps_the_predictions(method, train, test):
    plain = make_pose_pipeline(method, random_state=0).fit(*train)
    framed = clone(plain).set_output(transform="pandas").fit(*train)
    features = framed[:-1].transform(test[0])
    assert features.columns.tolist() == framed[-2].get_feature_names_out().tolist()
    assert len(framed[:2].get_feature_names_out()) == framed[:2].transform(test[0]).shape[1]
    np.testing.assert_allclose(framed.predict(test[0]), plain.predict(test[0]), atol=1e-2)


def test_a_whole_video_as_a_row_is_refused(train, test):
    with pytest.raises(ValueError, match=r"Frame\(video, index\)"):
        make_pose_pipeline().fit(*train).predict([test[0][0].video])


@both_methods
@pytest.mark.parametrize("crop", [True, False])
def test_a_search_gives_no_number_for_an_empty_frame(method, crop, train, test):
    rows, new_rows = (
        frames if crop else PersonCropper().transform(frames) for frames, _ in (train, test)
    )
    model = make_pose_pipeline(method, crop=crop, random_state=0)
    search = GridSearchCV(model, {"regressor__shared": [True]}, cv=2).fit(rows, train[1])
    found = predict_frames(search, new_rows)
    assert found.answered.tolist() == [False] + [True] * 24
    assert np.isfinite(found.boxes[1:]).all() == crop
