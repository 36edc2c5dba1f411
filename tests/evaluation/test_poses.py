import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sk_egoheight import Frame, PersonCropper, UnsupportedFootageError, Video, evaluate_poses
from sk_egoheight.datasets._poses.bunch import Recording, gather
from sk_egoheight.evaluation._poses.splits import pose_folds

N = 40


class Constant(RegressorMixin, BaseEstimator):
    """Always says 0, give or take 10, and logs the groups that it was given."""

    log = []  # noqa: RUF012

    def fit(self, X, y, groups=None):
        self.log.append(set(groups))
        self.n_outputs_ = y.shape[1]
        return self

    def predict(self, X, return_std=False):
        mean = np.zeros((len(X), self.n_outputs_))
        return (mean, mean + 10) if return_std else mean


def crossing(empty=()):
    video = np.zeros((N, 60, 100), np.uint8)
    for index in set(range(N)) - set(empty):
        video[index, 10:50, 2 * index : 2 * index + 12] = 200
    return video


def recording(name, person="Ann", poses=(0, 0), video=None, action="walk", take=""):
    video = Video(crossing() if video is None else video)
    frames = [Frame(video, index) for index in range(N)]
    poses = np.broadcast_to(poses, (N, np.shape(poses)[-1])).astype(float)
    return Recording(name, person, action, frames, np.arange(N) / 10, poses, take=take)


def angles(*recordings):
    return gather(recordings, ["a", "b"], angular=True)


@pytest.mark.parametrize("routing", [False, True])
def test_people_are_left_out_and_passed_as_groups(routing):
    data = angles(*(recording(n, n, (v, 0)) for n, v in (("A", 170), ("B", -170), ("C", 180))))
    Constant.log.clear()
    with config_context(enable_metadata_routing=routing):
        summary = evaluate_poses(data, {"zero": Constant()}).summary()
    assert Constant.log == [{"B", "C"}, {"A", "C"}, {"A", "B"}]
    assert summary["error_per_person"] == {"A": 85, "B": 85, "C": 90}
    baseline = summary["baselines"]["mean pose"]["error_per_person"]
    assert baseline == pytest.approx({"A": 7.5, "B": 7.5, "C": 0})
    assert list(summary["methods"]) == ["zero", "zero, smoothed"]


def test_views_of_one_take_stay_together_and_repeats_fall_apart():
    takes = [(f"{action}{trial}", action) for trial in "12" for action in ("a", "b", "c", "d", "e")]
    data = angles(*(recording(t + view, action=a, take=t) for t, a in takes for view in "LR"))
    folds, words = pose_folds(data, "auto")
    assert (len(folds), words) == (5, "whole recordings left out")
    for train, test in folds:
        assert set(data.takes[train]).isdisjoint(data.takes[test])
        assert set(data.actions[test]) <= set(data.actions[train])


def test_stretches_are_guarded_in_every_view():
    data = angles(recording("left", take="one"), recording("right", take="one"))
    folds, _ = pose_folds(data, "auto")
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(2 * N))
    for train, test in folds:
        assert np.abs(data.times[train][:, None] - data.times[test]).min() > 0.25
    with pytest.raises(ValueError, match="at least two"):
        pose_folds(data, "sequence")


def test_constant_targets_do_not_flatter_the_coverage():
    poses = np.column_stack([np.tile([16, 17], N // 2), np.zeros(N)])
    summary = evaluate_poses(angles(recording("a", poses=poses)), {"zero": Constant()}).summary()
    assert (summary["coverage"], summary["constant_targets"]) == (0.5, 1)


def test_points_are_scored_as_distances_on_a_separate_set():
    train, test = (
        gather([recording("a", poses=point)], ["p_x", "p_y", "p_z"], angular=False)
        for point in ((0, 0, 0), (300, 400, 0))
    )
    evaluation = evaluate_poses(train, {"mean": DummyRegressor()}, test=test)
    assert (evaluation.summary()["error"], evaluation.summary()["frames"]) == (500, N)
    assert evaluation.to_frame().groupby("method").p_x.mean().to_dict() == {
        "truth": 300,
        "mean": 0,
        "mean pose": 0,
    }


def test_empty_frames_and_a_moving_camera_are_counted_and_not_scored():
    poses = np.ones((N, 2))
    poses[[3, 4]] = 100
    scene = np.random.default_rng(0).integers(0, 255, (6, 50), np.uint8).repeat(10, 0).repeat(10, 1)
    panning = np.stack([scene[:, 9 * i : 9 * i + 100] for i in range(N)])
    moving = recording("c", video=panning)
    data = angles(
        recording("a", poses=poses, video=crossing([3, 4])), recording("b", poses=(1, 1)), moving
    )
    methods = {"zero": make_pipeline(PersonCropper(), Constant())}
    summary = evaluate_poses(data, methods).summary()
    assert (summary["error"], summary["refused"], len(summary["refusals"])) == (1, N + 2, 1)
    assert summary["methods"]["zero, smoothed"]["refused"] == N + 2
    for names in (["zero", "uncropped"], ["uncropped", "zero"]):
        both = {name: methods.get(name, Constant()) for name in names}
        scores = evaluate_poses(data, both).summary()["methods"]
        assert (scores["zero"]["refused"], scores["uncropped"]["refused"]) == (N + 2, 0)
    with pytest.raises(UnsupportedFootageError):
        evaluate_poses(angles(moving), methods)


def test_options_that_would_have_no_effect_are_refused():
    with pytest.raises(ValueError, match="splt cannot be applied"):
        evaluate_poses(angles(recording("a")), {"zero": Constant()}, splt="stretch")


@pytest.mark.parametrize("people", ["AB", "AA"])
def test_intervals_are_over_people_or_else_recordings(people):
    data = angles(recording("a", people[0], (2, 2)), recording("b", people[1], (6, 6)))
    ten = DummyRegressor(strategy="constant", constant=[10, 10])
    summary = evaluate_poses(data, {"zero": Constant(), "ten": ten}).summary()
    assert (summary["error"], summary["error_interval"]) == (4, pytest.approx([0, 29.41], abs=0.01))
    interval = pytest.approx([-52.82, 48.82], abs=0.01)  # With two groups, t is 12.706.
    assert summary["differences"] == [
        {"first": "zero", "second": "ten", "difference": -2, "interval": interval}
    ]


def test_a_single_recording_has_no_interval():
    summary = evaluate_poses(angles(recording("a")), {"zero": Constant()}).summary()
    assert summary["error_interval"] is None


def test_a_model_without_a_cropper_may_give_no_estimate():
    class Seeing(Constant):
        def predict(self, X, return_std=False):
            return [np.where(X > 0, each, np.nan) for each in super().predict(X, True)]

    def brightest(frames):
        return np.array([[frame.video.source[frame.index].max()] for frame in frames])

    nobody = crossing(range(N))
    videos = {"A": crossing([3, 4]), "B": crossing(), "C": nobody}
    data = angles(*(recording(name, name, (1, 1), video) for name, video in videos.items()))
    model = make_pipeline(FunctionTransformer(brightest), Seeing())
    summary = evaluate_poses(data, {"seeing": model}).summary()
    assert (summary["error"], summary["error_interval"], summary["refused"]) == (1, [1, 1], N + 2)
    assert summary["baselines"]["mean pose"]["refused"] == N + 2


def test_the_interval_is_over_what_was_left_out():
    data = angles(*(recording(f"{p}{v}", p, (v, v)) for p in "AB" for v in (2, 6)))
    by_person, by_take = (
        evaluate_poses(data, {"zero": Constant()}, split=split).summary()["error_interval"]
        for split in ("person", "sequence")
    )
    assert (by_person, by_take) == ([4, 4], pytest.approx([0.325, 7.675], abs=0.01))
