from functools import partial

import numpy as np
import pytest
from sklearn import config_context, get_config
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import RFECV
from sklearn.linear_model import (
    LassoCV,
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeClassifierCV,
    RidgeCV,
)
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneGroupOut, cross_val_predict
from sklearn.multiclass import OutputCodeClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from sk_egoheight import VideoClassifier, VideoRegressor

MAE = "neg_mean_absolute_error"
LEVELS = np.tile([0, 1, 2], 4)
PEOPLE = np.repeat(list("abcd"), 3)
_noise = np.random.default_rng(0)
VIDEOS = [
    np.eye(3)[level] + _noise.normal(0, 0.1, (3 + number, 3)) for number, level in enumerate(LEVELS)
]


class Spy(GroupKFold):
    groups = set()  # noqa: RUF012

    def split(self, X, y=None, groups=None):
        self.groups.add("".join(sorted(set(groups))))
        return super().split(X, y, groups)


def test_a_videos_estimate_is_the_mean_of_its_frames():
    model = VideoRegressor(LinearRegression()).fit(VIDEOS, LEVELS)
    per_frame = model.predict_frames(VIDEOS)
    assert list(map(len, per_frame)) == list(map(len, VIDEOS))
    np.testing.assert_allclose(model.predict(VIDEOS), [frames.mean() for frames in per_frame])
    np.testing.assert_allclose(model.predict(VIDEOS), LEVELS, atol=0.25)


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        LinearSVC(),
        SVC(decision_function_shape="ovo"),
        OutputCodeClassifier(LinearSVC(), code_size=6, random_state=0),
    ],
)
def test_classifiers_of_every_kind_pool_their_frames(estimator):
    names = np.array(["waist", "chest", "head"])[LEVELS]
    found = cross_val_predict(
        VideoClassifier(estimator), VIDEOS, names, groups=PEOPLE, cv=LeaveOneGroupOut()
    )
    assert found.tolist() == names.tolist()


def test_a_class_missing_from_training_is_never_predicted():
    known = [video for video, level in zip(VIDEOS, LEVELS, strict=True) if level != 1]
    model = VideoClassifier(LinearSVC()).fit(known, LEVELS[LEVELS != 1])
    assert set(model.predict(VIDEOS)) == {0, 2}


def test_training_on_a_few_frames_a_video():
    model = VideoRegressor(KNeighborsRegressor(), frames_per_video=4, random_state=0)
    first = model.fit(VIDEOS, LEVELS).predict(VIDEOS)
    assert model.estimator_.n_samples_fit_ == 3 + 4 * 11
    np.testing.assert_array_equal(model.fit(VIDEOS, LEVELS).predict(VIDEOS), first)


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_an_inner_search(routing):
    search = GridSearchCV(Ridge(), {"alpha": [0.1, 1]}, cv=LeaveOneGroupOut())
    pipeline = make_pipeline(VideoRegressor(search))
    with config_context(enable_metadata_routing=routing):
        pipeline.fit(VIDEOS, LEVELS, **{"groups" if routing else "videoregressor__groups": PEOPLE})
        assert pipeline[0].estimator_.n_splits_ == 4
        assert pipeline.fit(VIDEOS, LEVELS)[0].estimator_.n_splits_ == len(VIDEOS)


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (["a.mp4", "b.mp4"], "FrameSampler"),
        ([np.ones((2, 3)), np.ones((2, 4))], "size="),
        ([np.ones((2, 3)), np.ones((0, 3))], "row 1 of X holds no frames"),
    ],
)
def test_bad_rows_say_why(X, cause):
    with pytest.raises(ValueError, match=cause):
        VideoRegressor(Ridge()).fit(X, [1, 2])


def test_an_estimator_with_an_array_parameter_predicts():
    model = VideoClassifier(RidgeClassifierCV(alphas=np.array([0.1, 1]))).fit(VIDEOS, LEVELS)
    assert model.predict(VIDEOS).tolist() == LEVELS.tolist()


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_a_search_inside_a_pipeline(routing):
    search = GridSearchCV(Ridge(), {"alpha": [1]}, cv=LeaveOneGroupOut())
    with config_context(enable_metadata_routing=routing):
        model = VideoRegressor(make_pipeline(search)).fit(VIDEOS, LEVELS, groups=PEOPLE)
    assert model.estimator_[-1].n_splits_ == 4


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("tuned", [RidgeCV, LassoCV, partial(RFECV, Ridge())])
def test_groups_reach_an_estimator_that_tunes_itself(tuned, routing):
    Spy.groups.clear()
    with config_context(enable_metadata_routing=routing):
        model = VideoRegressor(tuned(cv=Spy(2))).fit(VIDEOS, LEVELS, groups=PEOPLE)
    assert Spy.groups == {"abcd"}
    np.testing.assert_allclose(model.predict(VIDEOS), LEVELS, atol=0.25)


@pytest.mark.parametrize(
    "estimator",
    [
        Ridge(),
        make_pipeline(StandardScaler(), Ridge()),
        TransformedTargetRegressor(Ridge()),
        GridSearchCV(Ridge(), {"alpha": [1]}, cv=LeaveOneGroupOut(), scoring=MAE),
        GridSearchCV(TransformedTargetRegressor(Ridge()), {}, cv=LeaveOneGroupOut()),
        RidgeCV([1.0], cv=GroupKFold(2), scoring=MAE),
    ],
)
def test_a_weight_counts_as_repeats_of_the_video(estimator):
    counts = np.arange(len(VIDEOS)) % 4 + 1
    rows = np.repeat(np.arange(len(VIDEOS)), counts)
    repeated = VideoRegressor(estimator).fit([VIDEOS[i] for i in rows], LEVELS[rows], PEOPLE[rows])
    weighted = VideoRegressor(estimator).fit(VIDEOS, LEVELS, PEOPLE, sample_weight=counts)
    np.testing.assert_allclose(weighted.predict(VIDEOS), repeated.predict(VIDEOS))
    assert not get_config()["enable_metadata_routing"]


def test_weights_follow_the_users_requests_with_routing_on():
    weights = (LEVELS != 1) * 1.0
    with config_context(enable_metadata_routing=True):
        inner = make_pipeline(LogisticRegression().set_fit_request(sample_weight=False))
        with pytest.raises(TypeError, match="not routed to any object"):
            VideoClassifier(inner).fit(VIDEOS, LEVELS, sample_weight=weights)
        inner[0].set_fit_request(sample_weight=True)
        pipeline = make_pipeline(VideoClassifier(inner).set_fit_request(sample_weight=True))
        assert set(pipeline.fit(VIDEOS, LEVELS, sample_weight=weights).predict(VIDEOS)) == {0, 2}


def test_weights_that_the_estimator_cannot_take_are_refused():
    model = VideoRegressor(make_pipeline(StandardScaler(), KNeighborsRegressor()))
    with pytest.raises(ValueError, match="KNeighborsRegressor takes no sample_weight"):
        model.fit(VIDEOS, LEVELS, sample_weight=np.ones(len(VIDEOS)))
