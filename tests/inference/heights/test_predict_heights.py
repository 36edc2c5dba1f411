import cv2
import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_validate

import sk_egoheight as sk
from sk_egoheight._core.cache import clear_memory_cache
from sk_egoheight.inference._heights import footage
from sk_egoheight.inference._heights.inputs import list_requests
from sk_egoheight.inference._heights.predict import answer_heights

PLAIN = {"priors": None, "insist": False, "n_jobs": None, "memory": None}


@pytest.fixture(scope="module")
def data(small_walks):
    return sk.load_egoheights(small_walks)


@pytest.fixture(scope="module")
def models(data):
    fit = {m: sk.make_height_pipeline(m).fit(data.videos, data.heights) for m in ("auto", "hog")}
    return {"none": None, **fit}


@pytest.fixture(scope="module")
def no_walks(data):
    """Footage of the training set's own hallway, so that its appearance is familiar."""
    low, high = (sk.read_frames(data.videos[row])[0] for row in (0, 2))
    zooms = (cv2.getRotationMatrix2D((45, 80), 0, 1 + step / 150) for step in range(150))
    clips = {
        "black": 0 * low,
        "tripod": (low[0] * np.random.default_rng(0).uniform(0.95, 1, low.shape)).astype(np.uint8),
        "zoom": np.stack([cv2.warpAffine(low[0], zoom, (90, 160)) for zoom in zooms]),
        "joined": np.concatenate([low, high]),
    }
    videos = {name: sk.Video(frames, fps=30) for name, frames in clips.items()}
    return videos | {"contradicted": sk.Video(data.videos[0], speed=2.5)}


@pytest.mark.parametrize("method", ["none", "auto", "hog"])
def test_no_method_answers_without_a_single_walk(models, method, no_walks, data):
    table = sk.predict_heights([*no_walks.values(), data.videos[1]], models[method])
    assert table.height_cm.isna().tolist() == [True] * len(no_walks) + [False]
    assert table.refused[:-1].tolist() == sk.predict_heights(no_walks.values()).refused.tolist()
    assert table.error.isna().all()


def test_the_default_pipeline_gives_nan_without_a_single_walk(models, no_walks):
    found = models["auto"].predict(list(no_walks.values()), return_interval=True)
    assert np.isnan(np.column_stack(found)).all()


def test_insisting_leaves_the_callers_model_alone(models, no_walks):
    table = sk.predict_heights(no_walks["contradicted"], models["auto"], insist=True)
    assert table.height_cm.notna().all()
    assert not models["auto"][-1].insist


def test_a_model_answers_a_walk_too_coarse_for_geometry(models, data):
    coarse = sk.Video(sk.read_frames(data.videos[1], size=(64, 36))[0], fps=30)
    assert sk.predict_heights(coarse).height_cm.isna().all()
    found = sk.predict_heights(coarse, models["hog"])
    assert found.height_cm.tolist() == pytest.approx(models["hog"].predict([coarse]))


@pytest.mark.parametrize("method", ["auto", "hog"])
def test_a_models_answer_carries_what_the_report_draws(models, method, data, no_walks):
    requests = list_requests([data.videos[1], no_walks["joined"]])
    answer, refusal = answer_heights(requests, models[method], **PLAIN)
    assert answer.estimate.height_cm == pytest.approx(models[method].predict(data.videos[1:2])[0])
    assert answer.estimate.cues == sk.estimate_height(data.videos[1]).cues
    assert len(answer.estimate.walk.path)
    assert "cuts between" in refusal.walk.refusal


def test_the_check_and_the_default_model_share_one_decoding(models, data, decoded):
    clear_memory_cache()
    sk.predict_heights(data.videos[:2], models["auto"])
    assert len(decoded()) == 2


@pytest.mark.parametrize("method", ["none", "auto", "hog"])
def test_start_and_end_pick_one_walk_of_two(models, method, no_walks, data):
    rows = pd.DataFrame(
        {"video": [no_walks["joined"]] * 3, "start": [0, 5, 60], "end": [5, 10, 70]}
    )
    table = sk.predict_heights(rows, models[method])
    assert table.height_cm[:2].tolist() == pytest.approx(data.heights[[0, 2]], rel=0.15)
    assert "no frame in that span" in table.error[2]


def test_answers_come_before_later_videos_are_opened(data, decoded):
    clear_memory_cache()
    assert next(answer_heights(list_requests(data.videos), None, **PLAIN)).answered
    assert len(decoded()) == 1


def test_even_an_unforeseen_fault_costs_one_row(data, monkeypatch):
    def estimate(video, **options):
        return [][0] if video.name == str(data.videos[0]) else sk.estimate_height(video, **options)

    monkeypatch.setattr(footage, "estimate_height", estimate)
    table = sk.predict_heights(data.videos[:2])
    assert "IndexError" in table.error[0]
    assert table.height_cm.notna().tolist() == [False, True]


def test_a_mistake_in_the_call_is_raised_once(models):
    with pytest.raises(ValueError, match="ceiling works only without a model"):
        sk.predict_heights(["a.mp4"], models["hog"], ceiling=250)
    with pytest.raises(NotFittedError):
        sk.predict_heights(["a.mp4"], sk.make_height_pipeline())
    assert sk.predict_heights([], models["hog"]).empty


def test_searches_and_evaluations_count_a_refused_video_and_go_on(data, no_walks):
    videos = data.videos.copy()
    videos[0] = no_walks["tripod"]
    by_person = {"cv": LeaveOneGroupOut(), "error_score": "raise"}
    scoring = {"error": sk.height_error_scorer, "answered": sk.answer_rate_scorer}
    scoring["coverage"] = sk.interval_coverage_scorer
    model = sk.make_height_pipeline()
    scores = cross_validate(
        model, videos, data.heights, groups=data.groups, scoring=scoring, **by_person
    )
    assert scores["test_answered"] == pytest.approx([2 / 3, 1, 1])
    assert scores["test_error"][0] < -50 / 3 < scores["test_error"][1:].min()
    assert scores["test_coverage"][0] <= 2 / 3
    grid = {"geometry__appearance": [False, True]}
    search = GridSearchCV(model, grid, scoring=sk.height_error_scorer, **by_person)
    assert np.isfinite(search.fit(videos, data.heights, groups=data.groups).best_score_)
    assert sk.predict_heights(videos[:2], search).height_cm.isna().tolist() == [True, False]
    summary = sk.evaluate_heights(
        type(data)(**data | {"videos": videos}), ["auto", "hog"]
    ).summary()
    assert [method["refused"] for method in summary["methods"].values()] == [1, 1]
