"""Models that learned from pixels answer only in their own place, with their own camera."""

import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import make_pipeline
from sklearn.utils import Bunch

import sk_egoheight as sk
from sk_egoheight.cli import main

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


def test_the_exposure_does_not_make_another_place(data):
    darker = sk.Video((0.6 * sk.read_frames(data.videos[7])[0]).astype(np.uint8), fps=30)
    assert sk.predict_heights(darker, fitted("clips", data)).height_cm.notna().all()


def test_an_evaluation_still_scores_another_place(data, elsewhere):
    both = Bunch(**{k: np.r_[data[k], elsewhere[k]] for k in ("videos", "heights", "groups")})
    both.backgrounds = ["static"] * 9 + ["dynamic"] * 3
    summary = sk.evaluate_heights(both, "hog", split="static-to-dynamic").summary()
    assert (summary["videos"], summary["refused"]) == (3, 0)


@pytest.mark.parametrize("fov", [90, None])
def test_another_lens_is_refused_whether_stated_or_measured(fov, lenses):
    table = sk.predict_heights(replace(lenses[90].videos[2], fov=fov), fitted("hog", lenses[64]))
    assert "against 64 in the training videos" in table.refused[0]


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
