import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.pipeline import make_pipeline
from sklearn.utils import Bunch

from sk_egoheight import (
    FrameSampler,
    OpticalFlowStacker,
    Video,
    evaluate_heights,
    write_height_report,
)
from tests.footage import panning


@pytest.fixture
def data():
    heights = np.array([100.0, 160, 104, 170, 108, 180] * 2)
    return Bunch(
        videos=[np.full((1, 4, 6), height, np.uint8) for height in heights],
        heights=heights,
        groups=np.array(list("aabbcc") * 2, object),
        mounts=np.array(["waist", "head"] * 6, object),
        backgrounds=np.repeat(["static", "dynamic"], 6),
    )


class ReadsBrightness(RegressorMixin, BaseEstimator):
    fits = []  # noqa: RUF012

    def __init__(self, offset=0, refuse=None):
        self.offset = offset
        self.refuse = refuse

    def fit(self, X, y, groups=None):
        self.fits.append((len(X), "".join(sorted(set(groups)))))
        self.fitted_ = True
        return self

    def predict(self, X, return_interval=False):
        heights = np.array([row.mean() + self.offset for row in X])
        return (heights, heights[:, None] + [-3, 3]) if return_interval else heights

    def refusals(self, X):
        return ["no <b>floor</b>" if row.mean() == self.refuse else None for row in X]


def reader(**params):
    ReadsBrightness.fits.clear()
    return make_pipeline(FrameSampler(), ReadsBrightness(**params))


def test_pooled_scores_and_baselines(data):
    summary = evaluate_heights(data, {"near": reader(offset=2), "far": reader(offset=-5)}).summary()
    json.dumps(summary, allow_nan=False)
    assert (summary["mae_cm"], summary["mse_cm2"], summary["coverage"]) == (2, 4, 1)
    assert summary["r2"] == pytest.approx(1 - 4 / data.heights.var())
    assert summary["methods"]["far"]["mae_cm_per_mount"] == {"waist": 5, "head": 5}
    assert summary["differences"] == [
        {"first": "near", "second": "far", "difference_cm": -3, "interval_cm": [-3, -3]}
    ]
    by_mount = summary["baselines"]["mean of the mount"]
    assert by_mount["mae_cm_per_person"] == {"a": 10.5, "b": 0, "c": 10.5}
    assert by_mount["mae_interval_cm"] == pytest.approx([0, 7 + 4.303 * 3.5], abs=0.01)
    dummy = evaluate_heights(data, {"dummy": DummyRegressor()}).summary()
    assert dummy["mae_cm"] == pytest.approx(summary["baselines"]["mean"]["mae_cm"])


@pytest.mark.parametrize(
    ("options", "fits", "tested"),
    [
        ({}, [(8, "bc"), (8, "ac"), (8, "ab")], 12),
        ({"split": "static-to-dynamic"}, [(4, "bc"), (4, "ac"), (4, "ab")], 6),
        ({"split": "dynamic-to-static", "same_people": True}, [(6, "abc")], 6),
    ],
)
def test_who_trains_in_each_split(data, options, fits, tested):
    assert evaluate_heights(data, {"mine": reader()}, **options).summary()["videos"] == tested
    assert ReadsBrightness.fits == fits


def test_hard_videos_are_counted_and_get_no_number(data):
    data.videos[0] = np.full((1, 6, 4), 100, np.uint8)  # The only portrait one.
    evaluation = evaluate_heights(data, {"mine": reader(refuse=180)})
    assert (evaluation.summary()["refused"], evaluation.summary()["mae_cm"]) == (3, 0)
    refused = evaluation.predictions.query("refused != ''")
    assert refused.predicted_cm.isna().all()
    assert "portrait" in refused.refused.iloc[0]


def test_an_unreadable_file_stops_the_run_before_training(data):
    data.videos[3] = "nowhere.mp4"
    with pytest.raises(FileNotFoundError, match=r"nowhere\.mp4"):
        evaluate_heights(data, {"mine": reader()})
    assert not ReadsBrightness.fits


def test_impossible_splits_say_why(data):
    with pytest.raises(ValueError, match="background is outdoor"):
        evaluate_heights(data, "hog", split="static-to-outdoor")
    data.groups[:] = "a"
    with pytest.raises(ValueError, match="two people"):
        evaluate_heights(data, "hog")


def test_the_report_is_self_contained_and_keeps_text_as_text(data, tmp_path):
    data.groups[data.groups == "a"] = "<script>alert(1)</script>"
    data.mounts[data.mounts == "head"] = r"$\notmath$"
    evaluation = evaluate_heights(data, {"mine": reader(refuse=180)})
    write_height_report(evaluation, tmp_path / "report.html", source="<i>x")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert not any(markup in page for markup in ("<script", "<i>x", "<b>floor", "http:", "https:"))
    assert 'src="data:image/png;base64,' in page


def test_a_search_gets_the_people_and_keeps_its_intervals(data):
    search = GridSearchCV(reader(), {"readsbrightness__offset": [9, 1]}, cv=LeaveOneGroupOut())
    summary = evaluate_heights(data, {"search": search}).summary()
    assert (summary["mae_cm"], summary["coverage"]) == (1, 1)
    assert {people for _, people in ReadsBrightness.fits} == {"a", "b", "c", "ab", "ac", "bc"}


def test_backgrounds_may_be_a_list(data):
    data.backgrounds = data.backgrounds.tolist()
    assert (
        evaluate_heights(data, {"m": reader()}, split="static-to-dynamic").summary()["videos"] == 6
    )


@pytest.mark.parametrize(
    ("step", "still"), [(FrameSampler(), ""), (OpticalFlowStacker(), "the camera stays still")]
)
def test_footage_that_shows_no_walk_gets_no_height(step, still, tmp_path):
    frames = [panning(nod=0.01), panning(velocity=(0, 0)), panning() // 64]
    data = Bunch(
        videos=[Video(f, fps=15) for f in frames], heights=[90, 120, 150], groups=[1, 2, 3]
    )
    evaluation = evaluate_heights(data, {"m": make_pipeline(step, DummyRegressor())})
    rows = evaluation.predictions[:3]
    assert rows.refused.tolist() == ["", still, "the video is black throughout"]
    assert rows.predicted_cm.isna().tolist() == [False, bool(still), True]
    write_height_report(evaluation, tmp_path / "report.html")
    assert "frames in memory" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_networks_input_is_refused_in_slow_motion_and_time_lapse():
    frames = panning(12, 30, velocity=(0.03, 0), nod=0.02)
    videos = [Video(frames, fps=30), Video(frames[:60], fps=7.5), Video(frames, fps=90)]
    data = Bunch(videos=videos, heights=[90, 120, 150], groups=[1, 2, 3])
    model = make_pipeline(OpticalFlowStacker(), DummyRegressor())
    refused = evaluate_heights(data, {"net": model}).predictions.refused[:3]
    assert ["slow motion, time-lapse" in reason for reason in refused] == [False, True, True]


@pytest.mark.parametrize(
    "options", [{"splt": "static-to-dynamic"}, {"n_jobs": 2}, {"device": "cpu", "check_footage": 1}]
)
def test_options_that_would_have_no_effect_are_refused(data, options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} cannot be applied"):
        evaluate_heights(data, {"mine": reader()}, **options)


def test_the_check_of_the_footage_takes_its_options_beside_own_estimators(data, tmp_path):
    data.videos = [Video(np.zeros((50, 40, 60), np.uint8), fps=10)] * len(data.heights)
    options = {"check_footage": True, "n_jobs": 1, "memory": tmp_path}
    assert evaluate_heights(data, {"mine": reader()}, **options).summary()["refused"] == 12


def test_videos_may_be_a_table_with_their_facts(data):
    data.videos = pd.DataFrame({"video": data.videos, "fps": 10})
    assert evaluate_heights(data, {"mine": reader(offset=2)}).summary()["mae_cm"] == 2
