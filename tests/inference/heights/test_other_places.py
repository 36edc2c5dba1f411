"""Models that learned from pixels answer only in their own place, with their own camera."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import Bunch

import sk_egoheight as sk
from sk_egoheight._core.rows import ragged
from sk_egoheight.cli import main
from sk_egoheight.preprocessing._familiarity.lens import lens_refusal
from sk_egoheight.preprocessing._familiarity.place import place_novelty
from tests.footage import panning
from tests.persistence.store_models import MODELS

SMALL = {"backgrounds": ["static"], "duration": 5, "size": (160, 90)}


@pytest.fixture(scope="module")
def data(small_walks):
    return sk.load_egoheights(small_walks)


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory):
    folder = tmp_path_factory.mktemp("elsewhere")
    return sk.make_egoheights(folder, n_people=1, place="outdoors", **SMALL)


@pytest.fixture(scope="module")
def lenses(tmp_path_factory):
    """One person's walks by field of view, in frames that are large enough to show it."""
    design = {"n_people": 1, **SMALL, "size": (320, 180)}
    return {
        fov: sk.make_egoheights(tmp_path_factory.mktemp("lens"), fov=fov, **design)
        for fov in (64, 90)
    }


def fitted(method, data):
    """Fit on the first two people at most."""
    clips = make_pipeline(sk.OpticalFlowStacker(), DummyRegressor())
    model = clips if method == "clips" else sk.make_height_pipeline(method)
    return model.fit(data.videos[:6], data.heights[:6])


@pytest.mark.parametrize("method", ["hog", "clips"])
def test_another_place_is_refused_and_a_new_person_is_not(method, data, elsewhere, tmp_path):
    sk.save_model(fitted(method, data), tmp_path / "model")
    table = sk.predict_heights([*data.videos[6:], *elsewhere.videos], tmp_path / "model")
    assert table.height_cm.notna().tolist() == [True] * 3 + [False] * 3
    assert table.refused[3:].str.contains("does not look like the training videos").all()


def later_steps():
    ridge = sk.VideoRegressor(Ridge())
    network = sk.TwoStreamRegressor(streams="spatial", epochs=1, random_state=0)
    own = FunctionTransformer(lambda rows: ragged(row[:, 0, 0, :2, 0] - row.mean() for row in rows))
    words = sk.SIFTTransformer(size=None), sk.BagOfVisualWords(3, random_state=0)
    return {
        "hog": sk.make_height_pipeline("hog"),
        "pandas": sk.make_height_pipeline("hog").set_output(transform="pandas"),
        "words": make_pipeline(sk.FrameSampler(), *words, ridge),
        "network": make_pipeline(sk.OpticalFlowStacker(), network),
        "its layer": make_pipeline(sk.OpticalFlowStacker(), network, ridge),
        "own step": make_pipeline(sk.OpticalFlowStacker(), own, ridge),
    }


@pytest.mark.parametrize("kind", later_steps())
def test_predict_gives_nan_with_a_reason_until_the_check_is_off(kind, data, elsewhere):
    model = later_steps()[kind].fit(data.videos[:6], data.heights[:6])
    black = sk.Video(np.zeros((75, 160, 90), np.uint8), fps=15)
    videos = [data.videos[7], elsewhere.videos[0], replace(data.videos[7], fov=100), black]
    found = model.predict(videos)
    assert np.isnan(found).tolist() == [False, True, True, True]
    features = pickle.loads(pickle.dumps(model[:-1].transform(videos)))
    none, place, lens, dark = model[-1].refusals(features)
    assert none is None
    assert "does not look like" in place
    assert "against 64" in lens
    assert "black" in dark
    counted = np.nan_to_num(found, nan=data.heights[:6].mean())
    truth = np.array([120.0, 130, 140, 150])
    assert model.score(videos, truth) == pytest.approx(1 - ((truth - counted) ** 2).mean() / 125)
    model[0].set_params(check_scene=False)
    assert np.isfinite(model.predict(videos)).all()
    assert model.predict(videos)[0] == pytest.approx(found[0])


@pytest.mark.parametrize("network", [False, True])
@pytest.mark.parametrize(
    ("labels", "none"), [(np.uint8([0, 1, 2]), -1), ([-1, 1, 1], -2), (["a", "b", "c"], "refused")]
)
def test_a_classifier_gives_a_label_that_is_no_class(network, labels, none, data, elsewhere):
    steps = sk.FrameSampler(), sk.PixelTransformer(size=4), sk.VideoClassifier(LogisticRegression())
    if network:
        steps = sk.OpticalFlowStacker(), sk.TwoStreamClassifier(streams="spatial", epochs=1)
    model = make_pipeline(*steps).fit(data.videos[:6], np.tile(labels, 2))
    videos = [data.videos[7], elsewhere.videos[0]]
    known, other = model.predict(videos)
    assert (known in labels, other) == (True, none)
    assert np.isnan(model.predict_proba(videos)).all(axis=1).tolist() == [False, True]
    each = model[-1].predict_clips if network else model[-1].predict_frames
    assert set(each(model[:-1].transform(videos))[1]) == {none}
    assert model.score(videos, [known, known]) == 0.5


@pytest.mark.parametrize("n_videos", [6, 9])
def test_leaving_a_person_out_of_a_small_set_refuses_nobody(n_videos, data):
    X, y, groups = (data[name][:n_videos] for name in ("videos", "heights", "groups"))
    by_person = {"cv": LeaveOneGroupOut(), "scoring": "neg_mean_absolute_error"}
    for model in map(later_steps().get, ("hog", "own step")):
        assert np.isfinite(cross_val_score(model, X, y, groups=groups, **by_person)).all()


def test_one_video_is_enough_to_know_a_place(data, elsewhere):
    model = sk.make_height_pipeline("hog").fit(data.videos[:1], data.heights[:1])
    assert np.isfinite(model.predict(data.videos)).all()
    assert np.isnan(model.predict(elsewhere.videos)).all()


def test_footage_with_no_steps_is_refused_unless_the_model_learned_from_such(data):
    gliding = [sk.Video(panning(velocity=(0, 0), seed=seed), fps=15) for seed in range(3)]
    model = later_steps()["own step"]
    assert np.isfinite(model.fit(gliding, [100, 130, 160]).predict(gliding)).all()
    still = sk.Video(np.repeat(sk.read_frames(data.videos[0])[0][:1], 75, axis=0), fps=15)
    model.fit(data.videos, data.heights)
    assert model[-1].refusals(model[:-1].transform([still])).tolist() == ["the camera stays still"]


@pytest.mark.parametrize("name", ["hog", "two-stream"])
def test_a_stored_model_of_format_3_still_knows_its_place(name, elsewhere):
    model = sk.load_model(MODELS / "format-3" / f"{name}.model")
    found = model.predict([MODELS / "format-3" / "walk.mp4", elsewhere.videos[0]])
    assert np.isnan(found).tolist() == [False, True]


def test_a_place_that_was_saved_for_all_frames_is_still_judged_by_all():
    place = {"centre": np.zeros(1), "cholesky": np.eye(1), "reach": 1.0}
    video = np.repeat([-0.5, 2.0], [80, 20]).reshape(1, -1, 1)
    assert place_novelty(place, video) <= 0
    assert place_novelty(place | {"share": 0.5}, video) == pytest.approx(0.5)


def test_the_exposure_does_not_make_another_place(data):
    darker = sk.Video((0.6 * sk.read_frames(data.videos[7])[0]).astype(np.uint8), fps=30)
    assert sk.predict_heights(darker, fitted("clips", data)).height_cm.notna().all()


def test_an_evaluation_still_scores_another_place(data, elsewhere):
    both = Bunch(**{k: np.r_[data[k], elsewhere[k]] for k in ("videos", "heights", "groups")})
    both.backgrounds = ["static"] * 9 + ["dynamic"] * 3
    summary = sk.evaluate_heights(both, "hog", split="static-to-dynamic").summary()
    assert (summary["videos"], summary["refused"]) == (3, 0)
    options = {"split": "static-to-dynamic", "check_footage": False}
    wrapped = {"mine": TransformedTargetRegressor(sk.make_height_pipeline("hog"))}
    assert sk.evaluate_heights(both, wrapped, **options).summary()["refused"] == 0


@pytest.mark.parametrize("fov", [90, None])
def test_another_lens_is_refused_whether_stated_or_measured(fov, lenses):
    table = sk.predict_heights(replace(lenses[90].videos[2], fov=fov), fitted("hog", lenses[64]))
    assert "against 64 in the training videos" in table.refused[0]


def test_a_model_fitted_in_python_finds_its_lens(lenses, tmp_path):
    frames = [sk.Video(sk.read_frames(video)[0], fps=30) for video in lenses[64].videos]
    model = sk.make_height_pipeline("hog").fit(frames, lenses[64].heights)
    assert len(pickle.dumps(model)) < frames[0].source.nbytes / 4
    wide = lenses[90].videos[2]
    table = sk.predict_heights([frames[2], replace(wide, fov=None)], model)
    assert table.refused.str.contains("the lens spans about", na=False).tolist() == [False, True]
    sk.save_model(model, tmp_path / "model")
    found = sk.load_model(tmp_path / "model").predict([lenses[64].videos[2], wide])
    assert np.isnan(found).tolist() == [False, True]
    model[0].set_params(check_scene=False)
    assert sk.predict_heights([wide, replace(wide, fov=None)], model).height_cm.notna().all()


def test_a_model_is_saved_without_the_paths_of_its_videos_even_if_they_are_gone(data, tmp_path):
    path = tmp_path / "private.mp4"
    path.write_bytes(Path(data.videos[0]).read_bytes())
    model = sk.make_height_pipeline("hog").fit([path], [100])
    path.unlink()
    sk.save_model(model, tmp_path / "model")
    assert b"private" not in (tmp_path / "model").read_bytes()


def test_the_command_measures_a_lens_that_the_labels_leave_out(lenses, tmp_path):
    labels, model = str(tmp_path / "labels.csv"), str(tmp_path / "hog.model")
    lenses[64].frame[["video", "height_cm", "person"]].to_csv(labels, index=False)
    CliRunner().invoke(main, ["fit", labels, "--method=hog", "-o", model])
    videos = [lenses[64].frame.video[2], lenses[90].frame.video[2]]
    result = CliRunner().invoke(main, ["predict", *videos, "--model", model, "--json"])
    same, wide = json.loads(result.stdout)
    assert same["refused"] is None
    assert "the lens spans about" in wide["refused"]


def test_only_a_model_of_motion_refuses_half_speed(data):
    slow = [replace(video, fps=15) for video in data.videos[6:]]
    assert sk.predict_heights(slow, fitted("clips", data)).refused.str.contains("slow motion").all()
    assert sk.predict_heights(slow, fitted("hog", data)).height_cm.notna().all()


def test_a_model_of_motion_refuses_double_speed(data):
    fast = [replace(video, fps=60) for video in data.videos[6:]]
    model = make_pipeline(sk.OpticalFlowStacker(clip_seconds=2), DummyRegressor())
    assert sk.predict_heights(fast, model.fit(data.videos, data.heights)).refused.notna().all()


def test_a_measured_lens_wider_than_a_half_turn_is_another_lens():
    assert "about 200 degrees" in lens_refusal([64.0], 200.0, 0.05)
    assert lens_refusal([64.0], float("nan"), float("inf")) is None
