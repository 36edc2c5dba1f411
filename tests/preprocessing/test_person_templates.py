import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sk_egoheight import Frame, PersonCropper, Video, load_model, save_model
from tests.stage import backdrop, film, rows_of

WALK, STANDING = np.linspace(20, 120, 16), {"tall": 60, "feet": 72}
ARMS = np.linspace(10, 50, 16)


def stills_of(frames):
    return [Frame(frame[None], 0) for frame in frames]


@pytest.fixture(scope="module")
def plain():
    return film(WALK, ARMS, **STANDING)


@pytest.fixture(scope="module")
def reflected():
    """The walker's legs show again below the feet, in their own colour."""
    frames, boxes = film(WALK[::-1], ARMS, seed=1, **STANDING)
    is_body = np.abs(frames - backdrop().astype(int)).max(axis=3, keepdims=True) > 10
    mirrored, below = np.s_[:, 74:48:-1], np.s_[:, 75:101]
    frames[below] = np.where(is_body[mirrored], frames[mirrored], frames[below])
    return frames, boxes


@pytest.mark.parametrize("as_rows", [rows_of, stills_of])
def test_a_fitted_cropper_ends_the_box_at_the_feet(plain, reflected, as_rows):
    frames, boxes = reflected
    assert (PersonCropper().locate(rows_of(frames))[:, 3] > boxes[:, 3] + 20).all()
    cropper = PersonCropper().fit(as_rows(plain[0]))
    assert_allclose(cropper.locate(as_rows(frames)), boxes, atol=4)


@pytest.mark.parametrize("isolate", [False, True])
def test_the_window_is_that_of_the_person_alone(plain, reflected, isolate):
    cropper = PersonCropper(isolate=isolate)
    wanted = cropper.transform(rows_of(film(WALK[::-1], ARMS, seed=1, **STANDING)[0])).astype(int)
    before = cropper.transform(rows_of(reflected[0]))
    after = cropper.fit(rows_of(plain[0])).transform(rows_of(reflected[0]))
    assert np.abs(after - wanted).mean() < np.abs(before - wanted).mean() / 2
    assert after[:, -5:].any() != isolate


def test_a_new_pose_or_size_is_left_whole(plain):
    rows = rows_of(film(WALK, np.linspace(60, 170, 16), tall=85, feet=110)[0])
    fitted = PersonCropper().fit(rows_of(plain[0]))
    assert_array_equal(fitted.transform(rows), PersonCropper().transform(rows))


def test_whole_videos_teach_what_their_frames_do(plain):
    by_video, by_frame = (PersonCropper().fit(X) for X in ([Video(plain[0])], rows_of(plain[0])))
    assert_array_equal(by_video.templates_, by_frame.templates_)
    assert_array_equal(by_video.scenes_, by_frame.scenes_)


def test_a_few_training_frames_with_no_legs_cost_nobody_theirs(plain):
    other = film(np.linspace(20, 120, 80), np.full(80, 160), **STANDING)[0]
    legless = film(WALK, ARMS, tall=60, feet=138)[0]
    rows, whole = rows_of(plain[0]), plain[1]
    assert not np.allclose(PersonCropper().fit(rows_of(legless)).locate(rows), whole, atol=2)
    cropper = PersonCropper().fit(rows_of(other) + rows_of(legless)[4:6])
    assert_allclose(cropper.locate(rows), whole, atol=2)


def test_a_given_box_is_left_whole(plain, reflected):
    rows = rows_of(reflected[0], [(0, 0, 160, 120)] * len(WALK))
    fitted = PersonCropper(isolate=True).fit(rows_of(plain[0]))
    assert_array_equal(fitted.locate(rows), PersonCropper(isolate=True).locate(rows))


def test_a_second_fit_forgets_the_first_and_a_saved_cropper_does_not(plain, reflected, tmp_path):
    cropper, rows = PersonCropper().fit(rows_of(plain[0])), rows_of(reflected[0])
    save_model(cropper, tmp_path / "cropper.model")
    loaded = load_model(tmp_path / "cropper.model")
    assert_array_equal(loaded.transform(rows), cropper.transform(rows))
    assert_array_equal(cropper.fit(rows).locate(rows), PersonCropper().locate(rows))
