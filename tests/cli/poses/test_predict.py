"""`pose predict` with no model."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from sk_egoheight import read_frames, read_motion
from sk_egoheight.cli._poses import pose
from sk_egoheight.io._video.writer import write_video
from tests.figures import backdrop, keypoints_of, on_camera_axes, performance


def predict(*arguments, status=0):
    result = CliRunner().invoke(pose, ["predict", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture
def walk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video("a&b.mp4", backdrop(60).source, 20)
    np.save("keypoints.npy", keypoints_of(on_camera_axes(performance()[1])))
    return "a&b.mp4", "--keypoints", "keypoints.npy"


def test_it_writes_the_motion_the_video_and_the_report(walk, tmp_path):
    printed = predict(
        *walk, "-o", "walk.mot", "--video", "drawn.mp4", "--report", "walk.html"
    ).stdout
    assert "a person in 60 of 60 frames" in printed
    assert "length m" in printed
    assert "knee_angle_l" in read_motion("walk.mot").target_names
    frames = read_frames("drawn.mp4", color=True)[0].astype(int)
    assert len(frames) == 60
    assert (np.ptp(frames, axis=3) > 80).any(axis=(1, 2)).all()  # Colour, over a grey scene.
    page = (tmp_path / "walk.html").read_text()
    assert "a&amp;b.mp4" in page
    assert (page.count("data:image/jpeg"), page.count("data:image/png")) == (6, 2)


@pytest.mark.parametrize("name", ["walk.csv", "walk.xlsx", "walk.trc", "walk.mot", "walk.bvh"])
def test_a_second_run_replaces_its_own_results(walk, name):
    for stature in (150, 190):
        predict(*walk, "-o", name, "--video", "drawn.mp4", "--stature", stature)
    assert len(read_motion(name).times) == 60


def test_json_holds_the_frames_and_the_steps(walk):
    [record] = json.loads(predict(*walk, "--json").stdout)["videos"]
    assert record["fixed_camera"]
    assert len(record["poses"]) == 60
    assert record["steps"][0]["duration_s"] is None


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["-o", "walk.fbx"], 2, "-o writes .csv"),
        (["other.mp4", "-o", "walk.trc"], 2, "one VIDEO"),
        (["--person", "left"], 2, "X,Y"),
        (["--stature", "1.8"], 1, "in cm"),
    ],
)
def test_bad_options_write_nothing(walk, tmp_path, arguments, status, cause):
    assert cause in predict(*walk, *arguments, status=status).stderr
    assert len(list(tmp_path.iterdir())) == 2


def test_missing_weights_are_one_message(walk, monkeypatch):
    monkeypatch.setenv("EGOHEIGHT_MODELS", "nowhere")
    assert predict(walk[0], walk[0], status=1).stderr.count("pose_detection.tflite: no such") == 1


def test_a_video_with_nobody_costs_only_its_own_rows(walk, real_data):
    real = real_data / "people" / "walk.mp4"
    result = predict(walk[0], real, "missing.mp4", "-o", "all.csv", status=1)
    assert "Refused: a&b.mp4: no person" in result.stderr
    statuses = pd.read_csv("all.csv").status.value_counts()
    assert (statuses["ok"], statuses["no person"], len(statuses)) == (75, 60, 3)


def test_it_says_why_someone_who_lies_has_no_lean(walk, tmp_path):
    lying = np.load("keypoints.npy")[[0] * 60]
    lying[..., :2] = lying[..., 1::-1] * (1, -1) + (60, 250)
    np.save("keypoints.npy", lying)
    assert "plays sideways" in predict(*walk, "--report", "walk.html").stdout
    assert "plays sideways" in (tmp_path / "walk.html").read_text()


def test_it_imports_nothing_that_only_training_needs(walk):
    command = [sys.executable, "-X", "importtime", "-m", "sk_egoheight", "pose", "predict", *walk]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "sklearn.pipeline" in imported
    assert not {"numba", "sklearn.cluster", "sklearn.linear_model"}.intersection(imported)
