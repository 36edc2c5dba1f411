import json
import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.dummy import DummyClassifier

from sk_egoheight import (
    clear_cache,
    load_egoheights,
    load_model,
    make_egoheights,
    probe_video,
    save_model,
)
from sk_egoheight.cli import main
from tests.footage import encode, panning
from tests.geometry.corridor import film


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def model(small_walks, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "hall.model"
    result = run("fit", small_walks, "-o", path, "--method", "hog", "--json")
    assert json.loads(result.stdout)["people"] == 3
    return path


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    data = make_egoheights(
        tmp_path_factory.mktemp("walk"),
        n_people=1,
        mounts=["chest"],
        backgrounds=["static"],
        duration=6,
    )
    return data.frame.iloc[0]


def test_evaluate_prints_json_and_writes_its_files(small_walks, tmp_path):
    table, report = tmp_path / "held-out.csv", tmp_path / "report.html"
    result = run(
        "evaluate",
        small_walks,
        "--method=hog",
        "--json",
        "--predictions",
        table,
        "--report",
        report,
    )
    summary = json.loads(result.stdout)
    rows = pd.read_csv(table).query("method == 'hog'")
    assert summary["mae_cm"] == pytest.approx(
        (rows.predicted_cm - rows.height_cm).abs().mean(), abs=0.01
    )
    assert summary["mae_cm"] < summary["baselines"]["mean"]["mae_cm"]
    assert f"{summary['mae_cm']:.1f} cm" in report.read_text(encoding="utf-8")


def test_evaluate_can_skip_the_check_of_the_footage(small_walks, decoded):
    clear_cache()
    result = run("evaluate", small_walks, "--method=hog", "--json", "--no-check-footage")
    assert json.loads(result.stdout)["videos"] == len(decoded()) == 9


def test_a_tables_speed_is_used_only_on_request(small_walks):
    plain, told = (
        run("evaluate", small_walks, "--method=geometry", "--json", *use)
        for use in ([], ["--use=speed"])
    )
    assert ("not using speed" in plain.stderr, "not using" in told.stderr) == (True, False)
    assert json.loads(told.stdout)["mae_cm"] != json.loads(plain.stdout)["mae_cm"]


def test_evaluate_compares_methods_in_text(small_walks):
    text = run("evaluate", small_walks, "--method=hog", "--method=geometry").stdout
    for words in ("one person left out", "mean of the mount", "hog less geometry", "p03", "waist"):
        assert words in text


def test_all_faults_come_before_the_work(small_walks, tmp_path, decoded):
    encode(tmp_path / "short.mp4", panning(1), 15)
    good = load_egoheights(small_walks).videos[0]
    (tmp_path / "labels.csv").write_text(
        f"video,height_cm,person\n{good},100,a\nshort.mp4,100,a\ngone.mp4,100,b"
    )
    result = run("evaluate", tmp_path / "labels.csv", "--method=two-stream")
    assert result.exit_code == 1
    assert "short.mp4: too short" in result.stderr
    assert "gone.mp4: no such file" in result.stderr
    assert not decoded()


def test_a_bad_file_costs_only_its_own_row(model, small_walks, tmp_path):
    good = load_egoheights(small_walks).videos[:2]
    wide = encode(tmp_path / "wide.mp4", film(), 10)
    result = run("predict", good[0], "gone\x1b[2J.mp4", wide, good[1], "--model", model, "--json")
    rows = json.loads(result.stdout)
    assert result.exit_code == 1
    assert [rows[0]["height_cm"], rows[3]["height_cm"]] == pytest.approx(
        load_model(model).predict(good)
    )
    assert rows[1]["height_cm"] is rows[2]["height_cm"] is None
    assert "no such file" in rows[1]["error"]
    assert "landscape" in rows[2]["refused"]
    assert "\x1b" not in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_no_command_overwrites_its_input(model, small_walks, tmp_path):
    video = load_egoheights(small_walks).frame.video[0]
    (tmp_path / "link.csv").symlink_to(small_walks)
    for arguments in [
        ("fit", small_walks, "-o", small_walks),
        ("fit", small_walks, "-o", video),
        ("evaluate", small_walks, "--predictions", tmp_path / "link.csv"),
        ("predict", video, "--report", video),
        ("predict", video, "--model", model, "--report", model),
    ]:
        result = run(*arguments)
        assert (result.exit_code, "would be overwritten" in result.stderr) == (1, True)


def test_an_output_that_cannot_be_written_fails_first(small_walks, tmp_path, decoded):
    assert "folder does not exist" in run("fit", small_walks, "-o", tmp_path / "no" / "m").stderr
    assert not decoded()


def test_a_pose_model_is_not_taken_for_a_height_model(model, tmp_path):
    save_model(load_model(model), tmp_path / "m", notes={"task": "pose"})
    assert "not a height model" in run("predict", "a.mp4", "--model", tmp_path / "m").stderr


def test_predict_needs_no_model(walk, tmp_path):
    named = shutil.copy(walk.video, tmp_path / "a&<b>.mp4")
    still = encode(tmp_path / "still.mp4", panning(velocity=(0, 0)), 15)
    known = ["--fov", walk.fov, "--speed", walk.speed, "--mount=chest"]
    result = run("predict", named, still, *known, "--json", "--report", tmp_path / "r.html")
    found, refused = json.loads(result.stdout)
    assert found["height_cm"] == pytest.approx(walk.height_cm, rel=0.05)
    assert found["low_cm"] < found["height_cm"] < found["high_cm"] < found["stature_high_cm"]
    assert (result.exit_code, refused["height_cm"]) == (1, None)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "a&amp;&lt;b&gt;.mp4" in page
    assert "no travel" in page


def test_predict_with_no_model_loads_no_heavy_library(walk):
    code = (
        "import sys; from sk_egoheight.cli import main; main(sys.argv[1:], standalone_mode=False);"
        "print({'torch', 'sklearn', 'pandas', 'matplotlib'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, "predict", walk.video]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert " cm (90 %: " in printed
    assert printed.endswith("set()\n")


def test_a_missing_extra_gives_the_line_that_installs_it(small_walks, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    result = run("evaluate", small_walks, "--scheduler", "tcp://127.0.0.1:8786")
    assert "pip install '.[dask]'" in result.stderr


def test_a_network_from_a_simulated_hallway_refuses_a_real_walk(real_data, tmp_path):
    small = {
        "backgrounds": ["static"],
        "mounts": ["waist", "head"],
        "duration": 4,
        "size": (54, 96),
    }
    make_egoheights(tmp_path / "wide", n_people=2, **small)
    run("fit", tmp_path / "wide/labels.csv", "-o", tmp_path / "m", "--method=two-stream")
    walk = real_data / "walks/max-heromode.mp4"
    [row] = json.loads(run("predict", walk, "--model", tmp_path / "m", "--json").stdout)
    assert row["height_cm"] is None
    assert "does not look like the training videos" in row["refused"]
    network = load_model(tmp_path / "m")
    assert pd.isna(network.predict([walk])[0])
    assert 20 < network.set_params(opticalflowstacker__check_scene=False).predict([walk])[0] < 260


def test_a_class_is_never_printed_as_a_height(small_walks, tmp_path):
    save_model(DummyClassifier().fit([[0], [1]], [3, 4]), tmp_path / "classes.model")
    video = load_egoheights(small_walks).videos[0]
    result = run("predict", video, "--model", tmp_path / "classes.model")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "gives classes" in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="no pipes, and links need a privilege")
def test_an_output_replaces_neither_a_pipe_nor_a_link(small_walks, tmp_path):
    pipe, link = tmp_path / "pipe", tmp_path / "latest.model"
    os.mkfifo(pipe)
    assert "regular file" in run("fit", small_walks, "--method=hog", "-o", pipe).stderr
    assert pipe.is_fifo()
    link.symlink_to(tmp_path / "first.model")
    run("fit", small_walks, "--method=hog", "-o", link)
    assert link.is_symlink()
    assert hasattr(load_model(tmp_path / "first.model"), "predict")


def test_a_folder_gives_a_table_in_which_names_stay_text(small_walks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("=clips")
    shutil.copy(load_egoheights(small_walks).frame.video[0], "=clips/a.mp4")
    (tmp_path / "=clips/b.mp4").write_text("broken")
    result = run("predict", "=clips", "-o", "heights.csv")
    table = pd.read_csv("heights.csv")
    assert result.exit_code == 1
    assert [name[:2] for name in table.video] == ["'=", "'="]
    assert f"{table.height_cm[0]:.0f} cm" in result.stdout
    assert table.rests_on[0] in result.stdout
    assert table.error.notna().tolist() == [False, True]


def test_an_imu_table_that_was_not_used_is_named(walk, tmp_path):
    still = pd.DataFrame({"time": [i / 100 for i in range(800)], "ax": 0.0, "ay": 0.0, "az": 9.81})
    still.to_csv(tmp_path / "imu.csv", index=False)
    result = run("predict", walk.video, "--imu", tmp_path / "imu.csv")
    assert result.exit_code == 0
    assert "the IMU table does not match the picture" in result.stderr


def test_an_output_replaces_no_file_of_another_kind(model, small_walks, tmp_path, decoded):
    source = load_egoheights(small_walks).frame.video[0]
    first, second = (shutil.copy(source, tmp_path / f"walk{n}.mp4") for n in (1, 2))
    imu, table = tmp_path / "imu.csv", tmp_path / "walks.csv"
    imu.write_text("time,x,y,z")
    table.write_text("video,imu\nwalk2.mp4,imu.csv")
    for arguments in [
        *(("predict", option, first, second) for option in ("--report", "-o", "--video")),
        ("predict", table, "-o", imu),
        ("predict", table, "--video", second, "--overwrite"),
        ("track", "-o", first, second),
        ("fit", small_walks, "-o", first),
        ("evaluate", small_walks, "--report", model),
    ]:
        result = run(*arguments)
        assert (result.exit_code, "would be overwritten" in result.stderr) == (1, True)
    assert not decoded()
    earlier = shutil.copy(model, tmp_path / "earlier")
    assert run("fit", small_walks, "--method=hog", "-o", earlier).exit_code == 0


def test_priors_reach_the_estimate(walk):
    def height(*options):
        return json.loads(run("predict", walk.video, "--json", *options).stdout)[0]["height_cm"]

    small = ["--prior=stature_cm=120", "--prior=door_cm=147", "--prior=ceiling_cm=193"]
    assert height(*small) == pytest.approx(0.7 * height(), rel=0.03)
    assert "stature_cm, stature_spread" in run("predict", walk.video, "--prior=doors=2").stderr


def test_the_drawn_video_is_for_one_input(walk, tmp_path):
    drawn = tmp_path / "drawn.mp4"
    assert run("predict", walk.video, walk.video, "--video", drawn).exit_code == 2
    assert run("predict", walk.video, "--video", drawn).exit_code == 0
    assert probe_video(drawn).n_frames == probe_video(walk.video).n_frames


def test_track_prints_and_writes_its_segments(walk, tmp_path):
    known = ["--fov", walk.fov, "--speed", walk.speed, "--start", 1]
    result = run("track", walk.video, *known, "-o", tmp_path / "segments.csv")
    [written] = pd.read_csv(tmp_path / "segments.csv").itertuples()
    [listed] = json.loads(run("track", walk.video, *known, "--json").stdout)
    assert (written.start, written.activity, listed["refused"]) == (1, "walking", None)
    assert written.height_cm == pytest.approx(walk.height_cm, rel=0.05)
    assert f" {listed['height_cm']:.0f} " in result.stdout
