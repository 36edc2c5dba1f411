import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from sk_egoheight import (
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
