import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from sk_egoheight import (
    Frame,
    PersonCropper,
    Video,
    evaluate_poses,
    load_model,
    load_poses,
    make_pose_pipeline,
    make_poses,
    read_frames,
    save_model,
)
from sk_egoheight.cli._poses import pose
from sk_egoheight.inference._poses.novelty import novelty_score
from sk_egoheight.io._video.writer import write_video
from sk_egoheight.preprocessing._person import window

STORED = Path(__file__).parents[2] / "persistence" / "models"
WALKS = {"actions": ["walk"], "n_trials": 1, "duration": 5, "fps": 8, "size": (120, 160)}


def run(*arguments):
    return CliRunner().invoke(pose, [*map(str, arguments), "-j", "1"], catch_exceptions=False)


def refusal(video, model):
    result = run("predict", video, "--model", model, "--json")
    (record,) = json.loads(result.stdout)["videos"]
    assert record["error"] is None
    assert result.exit_code == bool(record["refused"])
    assert ("poses" in record) == (record["refused"] is None)
    return record["refused"]


def fit(video, model, *options):
    motion = video.with_name("S1_walk_1.angles.csv")
    assert run("fit", video, motion, "-o", model, "--json", *options).exit_code == 0
    return model


@pytest.fixture(scope="module")
def rooms(tmp_path_factory):
    lab, other = tmp_path_factory.mktemp("lab"), tmp_path_factory.mktemp("other")
    make_poses(lab, n_subjects=2, **WALKS)
    make_poses(other, n_subjects=1, random_state=1, **WALKS)
    return lab, other


@pytest.mark.parametrize("method", ["auto", "bow"])
def test_a_new_person_is_answered_and_another_camera_refused(rooms, tmp_path, method):
    lab, other = rooms
    model = fit(lab / "S1_walk_1.mp4", tmp_path / "lab.model", "--method", method)
    assert refusal(lab / "S2_walk_1.mp4", model) is None
    assert "S1_walk_1.mp4: the scene behind" in refusal(other / "S1_walk_1.mp4", model)


def test_a_nudge_dim_light_and_another_size_are_the_same_camera(rooms, tmp_path):
    model = fit(rooms[0] / "S1_walk_1.mp4", tmp_path / "lab.model")
    frames = read_frames(rooms[0] / "S2_walk_1.mp4", color=True)[0]
    changed = [cv2.resize(frame[4:, 6:] // 2, (320, 240)) for frame in frames]
    write_video(tmp_path / "later.mp4", np.array(changed), 8)
    assert refusal(tmp_path / "later.mp4", model) is None


def test_before_a_plain_backdrop_the_features_decide(rooms, tmp_path):
    def film(name, shape):
        frames = np.full((40, 120, 160, 3), 200, np.uint8)
        for index, frame in enumerate(frames):
            cv2.ellipse(frame, (25 + 3 * index, 60), shape, index % 10, 0, 360, (30, 30, 30), -1)
        write_video(rooms[0] / name, frames, 8)
        return rooms[0] / name

    model = fit(film("plain.mp4", (9, 40)), tmp_path / "plain.model")
    assert refusal(film("alike.mp4", (9, 40)), model) is None
    assert "images are unlike" in refusal(film("unlike.mp4", (22, 25)), model)
    assert "the scene behind" in refusal(rooms[0] / "S1_walk_1.mp4", model)


@pytest.mark.parametrize("path", sorted(STORED.glob("*/pose-*.model")))
def test_stored_models_refuse_a_real_clip(real_data, path):
    assert refusal(path.with_name("person.mp4"), path) is None
    assert "images are unlike" in refusal(real_data / "pose2sim" / "cam01.mp4", path)


def test_a_model_without_scenes_answers_a_new_person(rooms, tmp_path):
    model = load_model(fit(rooms[0] / "S1_walk_1.mp4", tmp_path / "lab.model"))
    del model["cropper"].scenes_
    save_model(model, tmp_path / "bare.model")
    assert refusal(rooms[0] / "S2_walk_1.mp4", tmp_path / "bare.model") is None
    assert 0.5 < novelty_score(model, load_poses(rooms[0] / "recordings.csv").frames[40:]) < 1


@pytest.mark.parametrize("in_notes", [False, True])
def test_a_pipeline_fitted_in_python_notices_another_camera(rooms, tmp_path, in_notes):
    lab, other = rooms
    data = load_poses(lab / "S1_walk_1.mp4", lab / "S1_walk_1.angles.csv")
    model = make_pose_pipeline(random_state=0).fit(data.frames, data.poses)
    notes = {"scenes": vars(model["cropper"]).pop("scenes_")} if in_notes else {}
    save_model(model, path := tmp_path / "python.model", notes=notes)
    assert refusal(lab / "S2_walk_1.mp4", path) is None
    assert "the scene behind" in refusal(other / "S1_walk_1.mp4", path)


def rows_as(kind, data):
    """Return the frames as rows of a video, with boxes, or as single images."""
    if kind == "video":
        return data.frames
    boxes = PersonCropper().locate(data.frames)
    if kind == "boxes":
        return [
            Frame(row.video, row.index, box) for row, box in zip(data.frames, boxes, strict=True)
        ]
    images = read_frames(data.frames[0].video, color=True)[0]
    given = boxes if kind == "boxed images" else [None] * len(images)
    return [Frame(image[None], 0, box) for image, box in zip(images, given, strict=True)]


def recording(folder, person=1):
    return load_poses(folder / f"S{person}_walk_1.mp4", folder / f"S{person}_walk_1.angles.csv")


@pytest.mark.parametrize("kind", ["video", "boxes", "images", "boxed images"])
def test_predict_gives_nan_and_a_reason_for_another_camera(rooms, tmp_path, kind):
    lab, other = rooms
    model = make_pose_pipeline().fit(rows_as(kind, recording(lab)), recording(lab).poses)
    own, foreign = rows_as(kind, recording(lab, 2)), rows_as(kind, recording(other))
    mixed = [*own, *foreign]
    is_foreign = np.arange(len(mixed)) >= len(own)
    np.testing.assert_array_equal(np.isnan(model.predict(mixed)).any(axis=1), is_foreign)
    reasons = model["cropper"].refusals(mixed)
    assert not reasons[~is_foreign].any()
    assert all("the scene behind" in reason for reason in reasons[is_foreign])

    save_model(model, path := tmp_path / "lab.model")
    assert refusal(lab / "S2_walk_1.mp4", path) is None
    assert "the scene behind" in refusal(other / "S1_walk_1.mp4", path)
    if kind != "images":  # Their background is that of training.
        assert np.isfinite(model.set_params(cropper__check_scene=False).predict(foreign)).all()


def test_a_model_with_a_detector_notices_another_camera(rooms, tmp_path, monkeypatch):
    monkeypatch.setattr(window, "detect_subject", lambda *_: (50.0, 20.0, 110.0, 110.0))
    lab, other = rooms
    model = fit(lab / "S1_walk_1.mp4", tmp_path / "lab.model", "--detector", "fixed-box")
    assert refusal(lab / "S2_walk_1.mp4", model) is None
    assert "the scene behind" in refusal(other / "S1_walk_1.mp4", model)


def panned(data, with_boxes):
    images = read_frames(data.frames[0].video, color=True)[0]
    video = Video(np.array([np.roll(image, 7 * i, axis=1) for i, image in enumerate(images)]))
    return [Frame(video, i, (40, 10, 120, 110) if with_boxes else None) for i in range(len(images))]


def test_a_moving_camera_costs_only_its_own_rows(rooms):
    data = recording(rooms[0])
    model = make_pose_pipeline().fit(data.frames, data.poses)
    rows = [data.frames[0], panned(data, with_boxes=False)[0]]
    assert np.isnan(model.predict(rows)).any(axis=1).tolist() == [False, True]
    assert "does not hold still" in model["cropper"].refusals(rows)[1]


def test_a_model_trained_on_a_moving_camera_is_tied_to_no_scene(rooms):
    data = recording(rooms[0])
    model = make_pose_pipeline().fit(panned(data, with_boxes=True), data.poses)
    assert np.isfinite(model.predict(rows_as("boxes", recording(rooms[1])))).all()


def test_single_images_may_come_from_two_cameras(rooms):
    first, second = (rows_as("boxed images", recording(room)) for room in rooms)
    cropper = PersonCropper().fit(first + second[:3])
    assert not cropper.refusals(first + second).any()
    assert cropper.refusals([Frame(first[0].video.source[:, ::-1], 0, first[0].box)]).all()


def test_an_evaluation_scores_another_camera(rooms):
    train, test = map(recording, rooms)
    assert evaluate_poses(train, test=test).summary()["refused"] == 0
