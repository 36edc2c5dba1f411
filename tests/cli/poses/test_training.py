import json
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from benchmarks import humaneva
from sk_egoheight import ANGLE_NAMES, angular_error, load_poses, make_poses, read_frames
from sk_egoheight.cli._poses import pose
from sk_egoheight.io._video.writer import write_video
from tests.humaneva_tree import write_subject


def run(*arguments, status=0, command=pose):
    result = CliRunner().invoke(command, [*map(str, arguments), "-j", "1"], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("poses")
    make_poses(folder, n_subjects=1, actions=["walk"], duration=5, fps=6, size=(96, 128))
    run("fit", folder / "recordings.csv", "-o", folder / "walk.model", "--method", "bow")
    return folder


def test_evaluate_keeps_names_as_text(folder, tmp_path):
    listing = pd.read_csv(folder / "recordings.csv").assign(person=["<b>Ann", "=Bo"])
    listing.to_csv(folder / "named.csv", index=False)
    report, table = tmp_path / "report.html", tmp_path / "held.csv"
    outputs = "--report", report, "--predictions", table
    summary = json.loads(run("evaluate", folder / "named.csv", "--json", *outputs).stdout)
    assert summary["split"] == "one person left out"
    assert summary["error"] < summary["baselines"]["mean pose"]["error"]
    assert "&lt;b&gt;Ann" in report.read_text()
    assert report.read_text().count("data:image/png") == 2
    assert set(pd.read_csv(table).person) == {"<b>Ann", "'=Bo"}


def test_predict_gives_no_number_without_a_person(folder, tmp_path):
    frames, _ = read_frames(folder / "S1_walk_1.mp4", color=True)
    frames[7] = np.median(frames, axis=0)
    clip, table, drawn = (tmp_path / name for name in ("clip.mp4", "poses.csv", "drawn.mp4"))
    write_video(clip, frames, 6, crf=12)
    output = run("predict", clip, "--model", folder / "walk.model", "-o", table, "--video", drawn)
    assert "a person in 29 of 30 frames" in output.stdout
    rows = pd.read_csv(table)
    assert rows.status[7] == "no person"
    assert rows.loc[7, "left":].isna().all()
    assert (rows.torso_yaw_std.drop(7) > 0).all()
    change = np.abs(read_frames(drawn, color=True)[0].astype(int) - frames).max(axis=(1, 2, 3))
    assert change[7] < np.delete(change, 7).min()

    truth = np.delete(load_poses(clip, folder / "S1_walk_1.angles.csv").poses, 7, axis=0)
    again = load_poses(clip, table)
    assert again.target_names == list(ANGLE_NAMES)
    assert angular_error(truth, again.poses) < angular_error(truth, truth[::-1])


def test_one_bad_file_costs_only_its_own_rows(folder, tmp_path):
    (tmp_path / "bad.mp4").write_text("not a video")
    write_video(tmp_path / "wall.mp4", np.full((9, 96, 128), 90, np.uint8), 6)
    videos = tmp_path / "bad.mp4", folder / "S1_walk_2.mp4", tmp_path / "wall.mp4"
    result = run("predict", *videos, "--model", folder / "walk.model", "--json", status=1)
    bad, good, wall = json.loads(result.stdout)["videos"]
    assert "bad.mp4" in bad["error"]
    assert (good["error"], len(good["poses"])) == (None, 30)
    assert (wall["frames_with_a_person"], wall["poses"][0]["torso_yaw"]) == (0, None)


@pytest.mark.parametrize("name", ["recordings.csv", "S1_walk_1.angles.csv", "S1_walk_2.mp4"])
def test_no_input_is_overwritten(folder, name):
    result = run("fit", folder / "recordings.csv", "-o", folder / name, status=1)
    assert "would be overwritten" in result.stderr


def test_demo(tmp_path):
    result = run("demo", "--folder", tmp_path, "--people", 1, "--seconds", 0.5)
    assert "mean pose" in result.stdout
    assert "Simulated people" in (tmp_path / "pose-report.html").read_text()


def test_table_1_on_a_miniature_humaneva(tmp_path):
    write_subject(tmp_path, "S1", ["Walking_1", "Jog_1", "Box_1"], 640, matlab=True)
    for subject in ("S2", "S3"):
        shutil.copytree(tmp_path / "S1", tmp_path / subject)
        (tmp_path / subject / "Mocap_Data/S1.mp").rename(
            tmp_path / subject / f"Mocap_Data/{subject}.mp"
        )
    result = run(tmp_path, "--method", "bow", "--step", 40, "--json", command=humaneva.main)
    table = json.loads(result.stdout)
    assert list(table) == ["Walking", "Jog", "Box"]
    assert (table["Jog"]["frames"], table["Jog"]["train_frames"]) == (30, 19)
    assert all(0 < scores["error"] < 5 for scores in table.values())


def test_person_chooses_whom_the_keypoints_method_follows(folder, real_data, tmp_path):
    arguments = real_data / "people" / "walk.mp4", folder / "S1_walk_1.angles.csv", "--person", 3
    refused = run("fit", *arguments, "-o", tmp_path / "a.model", "--method", "keypoints", status=1)
    assert "there is no person 3" in refused.stderr
    assert "--method keypoints" in run("evaluate", *arguments, status=2).stderr
